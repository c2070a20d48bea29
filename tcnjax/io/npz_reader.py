"""Reader for NumPy's .npz files."""

import zipfile
from pathlib import Path

import numpy as np

from tcnjax.data.columns import format_names
from tcnjax.errors import DataError
from tcnjax.io.files import check_byte_count


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """Reads the arrays of the .npz file at `path`, without unpickling any.

    Returns:
        The arrays by lower-case name. If there is only one array, its name is "x".

    Raises:
        DataError: The file is corrupt, is too large when decompressed, contains pickled objects,
            or has several arrays of which none is named "x".
    """
    try:
        with zipfile.ZipFile(path) as archive:
            check_byte_count(path, sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as npz_file:
            arrays = {name.lower(): np.asarray(npz_file[name]) for name in npz_file.files}
    except DataError:
        raise
    except Exception as error:  # zipfile and NumPy raise many exception types for corrupt files.
        raise DataError(f"cannot read {path} as plain NumPy arrays: {error}") from None
    if len(arrays) == 1:
        return {"x": next(iter(arrays.values()))}
    if "x" not in arrays:
        raise DataError(f"{path} must have an array named 'x'; it has {format_names(arrays)}")
    return arrays
