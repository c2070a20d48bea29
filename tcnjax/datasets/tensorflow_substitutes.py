"""Substitutes for the TensorFlow functions with which tensorflow-datasets prepares data.

tensorflow-datasets reads `array_record` files without TensorFlow, but it extracts archives through
`tf.io.gfile` and encodes images with `tf.image`, and most builders open their files the same way.
"""

import glob
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import IO, NoReturn
from unittest import mock

import numpy as np
from jaxtyping import UInt8
from PIL import Image
from tensorflow_datasets.core.utils import lazy_imports_utils


class _PartialModule(SimpleNamespace):
    """A subset of a TensorFlow module. Other attributes raise as if the import had failed."""

    def __getattr__(self, name: str) -> NoReturn:
        raise ModuleNotFoundError(f"{name} needs TensorFlow", name="tensorflow")


@contextmanager
def substitute_tensorflow() -> Iterator[None]:
    """Gives tensorflow-datasets local file access and PNG encoding if TensorFlow is missing.

    Only that library's lazy reference to TensorFlow is patched, and only within the context.
    """
    gfile = _PartialModule(
        GFile=_open_file,
        exists=os.path.exists,
        glob=lambda pattern: glob.glob(os.fspath(pattern)),  # noqa: PTH207
        isdir=os.path.isdir,
        listdir=os.listdir,
        remove=os.remove,
    )
    substitutes = {
        "compat": _PartialModule(as_text=os.fsdecode),
        "executing_eagerly": lambda: True,
        "image": _PartialModule(encode_png=_encode_png),
        "io": _PartialModule(gfile=gfile),
    }
    lazy_tensorflow = lazy_imports_utils.tensorflow
    # Patch `vars`, because setting an attribute of the lazy module would import TensorFlow.
    with mock.patch.dict(vars(lazy_tensorflow), {} if find_spec("tensorflow") else substitutes):
        yield


def _open_file(name: str | Path, mode: str = "r") -> IO[str] | IO[bytes]:
    """Opens a file as `tf.io.gfile.GFile` does: text is UTF-8, and line ends are not translated."""
    if "b" in mode:
        return Path(name).open(mode)
    return Path(name).open(mode, encoding="utf-8", newline="\n")


def _encode_png(image: UInt8[np.ndarray, "height width channels"]) -> SimpleNamespace:
    """Encodes `image` as `tf.image.encode_png` does. The result's `numpy()` returns the bytes."""
    if image.dtype != np.uint8:
        raise ModuleNotFoundError(f"{image.dtype} images need TensorFlow", name="tensorflow")
    buffer = io.BytesIO()
    Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image).save(buffer, "png")
    return SimpleNamespace(numpy=buffer.getvalue)
