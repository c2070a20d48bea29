"""File access for the readers: path validation, size limits and text decoding."""

import unicodedata
from pathlib import Path

from bs4.dammit import UnicodeDammit

from tcnjax.errors import DataError

MAX_BYTES = 2_000_000_000
MAX_CELLS = 500_000_000


def validate_input_path(path: str | Path) -> Path:
    """Returns `path` with "~" expanded.

    Raises:
        DataError: `path` does not exist, is a directory, or is larger than `MAX_BYTES`.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise DataError(f"{path} does not exist")
    if path.is_dir():
        raise DataError(f"{path} is a directory, not a file")
    check_byte_count(path, path.stat().st_size)
    return path


def check_byte_count(path: Path, byte_count: int) -> None:
    """Raises a `DataError` that names `path` if `byte_count` exceeds `MAX_BYTES`."""
    _check_limit(path, byte_count, MAX_BYTES, "bytes")


def check_cell_count(path: Path, cell_count: int) -> None:
    """Raises a `DataError` that names `path` if `cell_count` exceeds `MAX_CELLS`."""
    _check_limit(path, cell_count, MAX_CELLS, "cells")


def read_text(path: Path) -> str:
    """Returns the NFC-normalized text of the file at `path`.

    A byte-order mark determines the encoding. Otherwise UTF-8 is tried, and then Windows-1252.

    Raises:
        DataError: The file is unreadable or binary.
    """
    try:
        text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    if text is None or "\0" in text:
        raise DataError(f"{path} is not a text file; save it as uncompressed CSV or as Parquet")
    return unicodedata.normalize("NFC", text)


def _check_limit(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(
            f"{path} has {size:,} {unit}, but the limit is {limit:,}; use a subset of the data"
        )
