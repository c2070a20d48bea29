"""Flax variables in the safetensors format, which loads without executing code."""

from pathlib import Path

import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from tcnjax.errors import DataError
from tcnjax.serialization.atomic_write import write_atomically
from tcnjax.typing import Params

_KEY_SEPARATOR = "/"


def serialize_weights(variables: Params) -> bytes:
    """Returns `variables` as the content of a safetensors file, with nested keys joined by "/"."""
    flat_variables = flatten_dict(variables, sep=_KEY_SEPARATOR)
    # safetensors writes the elements of a non-contiguous array in the wrong order, with no error.
    arrays = {name: np.asarray(array, order="C") for name, array in flat_variables.items()}
    return safetensors.numpy.save(arrays)


def deserialize_weights(content: bytes, path: str | Path) -> Params:
    """Inverts `serialize_weights`.

    Args:
        content: The content of a safetensors file.
        path: The file's path, for the error message.

    Returns:
        A nested dictionary of NumPy arrays.

    Raises:
        DataError: `content` is not in the safetensors format.
    """
    try:
        return unflatten_dict(safetensors.numpy.load(content), sep=_KEY_SEPARATOR)
    except safetensors.SafetensorError as error:
        raise DataError(f"cannot read weights from {path}: {error}") from error


def save_weights(path: str | Path, variables: Params) -> None:
    """Writes a module's variables to a safetensors file, atomically.

    Args:
        path: The file to create or replace. `~` is expanded, and missing parent directories are
            created.
        variables: A nested dictionary of arrays, such as the result of `module.init` or
            `TrainResult.variables`.

    Raises:
        OSError: The file cannot be written.

    Example:
        >>> import tempfile
        >>> import numpy as np
        >>> import tcnjax
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = f"{directory}/weights.safetensors"
        ...     tcnjax.save_weights(path, {"params": {"bias": np.zeros(2)}})
        ...     tcnjax.load_weights(path)
        {'params': {'bias': array([0., 0.])}}
    """
    write_atomically(Path(path).expanduser(), serialize_weights(variables))


def load_weights(path: str | Path) -> Params:
    """Reads a module's variables from a safetensors file.

    Args:
        path: A file written by `save_weights`, or the `weights.safetensors` of a run directory.
            `~` is expanded.

    Returns:
        A nested dictionary of NumPy arrays, to pass to `module.apply`.

    Raises:
        DataError: The file is missing, unreadable or not in the safetensors format.
    """
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise DataError(f"cannot read weights from {path}: {error}") from error
    return deserialize_weights(content, path)
