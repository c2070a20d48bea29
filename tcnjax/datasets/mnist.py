"""Sequential MNIST: the images of LeCun and Cortes, with one pixel per time step."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int, UInt8

from tcnjax.data.examples import Examples
from tcnjax.data.splits import Splits
from tcnjax.datasets.download import download_missing_files, get_data_directory
from tcnjax.errors import DataError

BASE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": (
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"
    ),
    "train-labels-idx1-ubyte.gz": (
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"
    ),
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
IMAGE_SHAPE = (28, 28)
PIXEL_COUNT = math.prod(IMAGE_SHAPE)
PIXEL_MEAN, PIXEL_STD = 0.1307, 0.3081
"""The mean and standard deviation of the training pixels, after scaling them to [0, 1]."""

_VALIDATION_EXAMPLE_COUNT = 5000
_DISTORTION_MATRIX_STD = 0.08
_DISTORTION_SHIFT_STD = 0.8  # In pixels.
_IDX_UINT8_MAGIC_NUMBER = 0x0800
"""The first header field of an IDX file of bytes, to which the number of axes is added."""


def mnist(data_dir: str | Path | None = None, permuted: bool = False) -> Splits:
    """Loads MNIST (LeCun and Cortes) as sequences of standardized pixels.

    Args:
        data_dir: The data directory. Defaults to `TCNJAX_DATA`, or else the user's cache.
        permuted: Whether to shuffle the pixels, with one fixed permutation for all images and runs.

    Returns:
        55,000 training, 5,000 validation and 10,000 test images. `x` has shape
        `[examples, 784, 1]`, and `y` holds labels from 0 to 9.

    Raises:
        DataError: A download fails, or a file is corrupt.
    """
    directory = get_data_directory(data_dir) / "mnist"
    download_missing_files(directory, BASE_URL, CHECKSUMS)
    pixel_order = _get_pixel_order(permuted)

    def read_examples(prefix: str, image_count: int) -> Examples:
        images = read_idx(directory / f"{prefix}-images-idx3-ubyte.gz", (image_count, *IMAGE_SHAPE))
        labels = read_idx(directory / f"{prefix}-labels-idx1-ubyte.gz", (image_count,))
        pixels = images.reshape(image_count, PIXEL_COUNT).take(pixel_order, axis=1)
        x = (pixels[..., None].astype(np.float32) / 255 - PIXEL_MEAN) / PIXEL_STD
        return Examples(x, labels.astype(np.int32))

    train, valid = read_examples("train", 60_000).split(_VALIDATION_EXAMPLE_COUNT)
    return Splits(train, valid, read_examples("t10k", 10_000))


def distort_mnist(
    x: Float[np.ndarray, "batch 784 1"],
    y: Int[np.ndarray, " batch"],
    random: np.random.Generator,
    permuted: bool = False,
) -> tuple[Float[np.ndarray, "batch 784 1"], Int[np.ndarray, " batch"]]:
    """Augments a batch of MNIST, for `train(augment=...)`.

    Each image gets a small random affine transformation: a rotation, scaling, shear and shift.

    Args:
        x: The pixel sequences, of shape `[batch, 784, 1]`.
        y: The labels, of shape `[batch]`.
        random: The random number generator.
        permuted: The value that was passed to `mnist`. Images are distorted before the permutation.

    Returns:
        A distorted copy of `x`, and `y` unchanged.
    """
    from scipy.ndimage import affine_transform  # Deferred because SciPy is slow to import.

    pixel_order = _get_pixel_order(permuted)
    center = (np.array(IMAGE_SHAPE) - 1) / 2
    matrices = np.eye(2) + _DISTORTION_MATRIX_STD * random.standard_normal((len(x), 2, 2))
    shifts = _DISTORTION_SHIFT_STD * random.standard_normal((len(x), 2))
    offsets = center - matrices @ center + shifts
    images = x[:, pixel_order.argsort(), 0].reshape(-1, *IMAGE_SHAPE)
    background = -PIXEL_MEAN / PIXEL_STD
    distorted_images = [
        affine_transform(image, matrix, offset, order=1, mode="grid-constant", cval=background)
        for image, matrix, offset in zip(images, matrices, offsets, strict=True)
    ]
    return np.reshape(distorted_images, x.shape)[:, pixel_order], y


def read_idx(path: Path, shape: tuple[int, ...]) -> UInt8[np.ndarray, "..."]:
    """Reads an array of bytes with the expected `shape` from the gzipped IDX file at `path`.

    Raises:
        DataError: The file is corrupt, or its array has another type or shape.
    """
    header = struct.pack(f">{1 + len(shape)}I", _IDX_UINT8_MAGIC_NUMBER + len(shape), *shape)
    expected_size = len(header) + math.prod(shape)
    remedy = "delete it to download it again, or replace it with a valid copy"
    try:
        with gzip.open(path) as file:
            content = file.read(expected_size + 1)  # The extra byte detects an oversized file.
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"cannot read {path} ({error}); {remedy}") from error
    if not content.startswith(header) or len(content) != expected_size:
        raise DataError(f"{path} is not an IDX file of shape {shape}; {remedy}")
    return np.frombuffer(content, np.uint8, offset=len(header)).reshape(shape)


def _get_pixel_order(permuted: bool) -> Int[np.ndarray, " time"]:
    """Returns the row-major index of the pixel at each time step."""
    return np.random.RandomState(0).permutation(PIXEL_COUNT) if permuted else np.arange(PIXEL_COUNT)
