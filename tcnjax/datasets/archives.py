"""Extraction of dataset files from downloaded zip and tar archives."""

import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tcnjax.datasets.download import download_missing_files
from tcnjax.errors import DataError

ARCHIVE_ERRORS = (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError)
"""The exceptions that reading a corrupt or truncated archive raises."""


class Archive(NamedTuple):
    """A downloadable zip or tar file.

    Attributes:
        base_url: The URL to which `file_name` is appended.
        file_name: The name of the archive, on the server and in the data directory.
        checksum: The SHA-256 digest of the archive, or None if it is unknown.
        nested_archive_name: The name of an archive inside this one that is also extracted.
    """

    base_url: str
    file_name: str
    checksum: str | None
    nested_archive_name: str | None = None


def fetch_archive_members(directory: Path, archive: Archive, names: Sequence[str]) -> list[Path]:
    """Extracts the members of an archive that `directory` does not contain.

    Args:
        directory: The destination directory.
        archive: The archive, which is downloaded to `directory` only if it is needed.
        names: The names of files or directories, at any depth in the archive.

    Returns:
        The path `directory / name` for each of `names`.

    Raises:
        DataError: The download fails, or the archive is corrupt, unsafe or lacks a member.
    """
    if missing_names := [name for name in names if not (directory / name).exists()]:
        download_missing_files(directory, archive.base_url, {archive.file_name: archive.checksum})
        try:
            _extract_members(directory, archive, missing_names)
        except ARCHIVE_ERRORS as error:
            raise DataError(
                f"cannot extract {directory / archive.file_name} ({error}); delete it to download "
                f"it again, or copy {', '.join(missing_names)} to {directory}"
            ) from error
    return [directory / name for name in names]


def _extract_members(directory: Path, archive: Archive, names: Sequence[str]) -> None:
    """Extracts to a temporary directory first, so that each member appears atomically."""
    with tempfile.TemporaryDirectory(prefix=".", dir=directory) as temporary_name:
        temporary_directory = Path(temporary_name)
        _extract_all(directory / archive.file_name, temporary_directory)
        if archive.nested_archive_name:
            nested_path = _find_member(temporary_directory, archive.nested_archive_name)
            _extract_all(nested_path, temporary_directory)
        for name in names:
            _find_member(temporary_directory, name).rename(directory / name)


def _extract_all(archive_path: Path, directory: Path) -> None:
    """Extracts an archive without writing outside `directory`.

    zipfile sanitizes unsafe member paths, and tarfile's "data" filter rejects them. `pooch.Untar`
    is not a substitute, because it applies no filter on Python 3.11.
    """
    if archive_path.suffix == ".zip":
        with zipfile.ZipFile(archive_path) as zip_file:
            zip_file.extractall(directory)
    else:
        with tarfile.open(archive_path) as tar_file:
            tar_file.extractall(directory, filter="data")


def _find_member(directory: Path, name: str) -> Path:
    """Returns the least deeply nested file or directory called `name` under `directory`."""
    paths = list(directory.rglob(name))
    if not paths:
        raise FileNotFoundError(f"it does not contain {name}")
    return min(paths, key=lambda path: len(path.parts))
