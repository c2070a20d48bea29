"""The 8x8 handwritten digits of Alpaydin and Kaynak, which ship with scikit-learn."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from tcnjax.data.examples import Examples
from tcnjax.data.splits import Splits

_MAX_PIXEL_VALUE = 16
_VALIDATION_EXAMPLE_COUNT = 144
_TEST_EXAMPLE_COUNT = 360


def digits(seed: int = 0) -> Splits:
    """Loads the 8x8 handwritten digits of Alpaydin and Kaynak, with one image row per time step.

    The data ships with scikit-learn, so nothing is downloaded.

    Args:
        seed: The seed that selects the validation examples. The test examples are the same for
            every seed, so that tuning with one seed never uses the test examples of another.

    Returns:
        1,293 training, 144 validation and 360 (20%) test examples. `x` has shape
        `[examples, 8, 8]` with values from 0 to 1, and `y` holds labels from 0 to 9.

    Example:
        >>> import tcnjax
        >>> [len(split) for split in tcnjax.datasets.digits()]
        [1293, 144, 360]
    """
    rows = np.loadtxt(_find_digits_file(), delimiter=",")
    images = (rows[:, :-1].reshape(-1, 8, 8) / _MAX_PIXEL_VALUE).astype(np.float32)
    labels = rows[:, -1].astype(int)
    train_and_valid, test = Examples(images, labels).split(_TEST_EXAMPLE_COUNT)
    train, valid = train_and_valid.split(_VALIDATION_EXAMPLE_COUNT, seed)
    return Splits(train, valid, test)


def _find_digits_file() -> Path:
    """Locates the file of `sklearn.datasets.load_digits`, whose import takes over a second."""
    spec = find_spec("sklearn")
    assert spec is not None and spec.origin is not None, "scikit-learn is not installed"
    return Path(spec.origin).parent / "datasets/data/digits.csv.gz"
