"""The location of the data directory, and downloads of missing files into it."""

import os
from collections.abc import Mapping
from pathlib import Path

import pooch
import requests
from platformdirs import user_cache_path

from tcnjax.errors import DataError
from tcnjax.version import VERSION

USER_AGENT = f"tcnjax/{VERSION}"
"""The header value for every download. Zenodo rejects the default value of `requests`."""


def get_data_directory(data_dir: str | Path | None = None) -> Path:
    """Returns `data_dir`, or else `TCNJAX_DATA`, or else a directory in the user's cache."""
    directory = data_dir or os.environ.get("TCNJAX_DATA") or user_cache_path("tcnjax") / "data"
    return Path(directory).expanduser()


def download_missing_files(
    directory: Path, base_url: str, checksums: Mapping[str, str | None]
) -> None:
    """Downloads the files that `directory` does not contain.

    An existing file is neither verified nor replaced: it may be the user's own copy, which has
    another checksum if it was compressed again.

    Args:
        directory: The destination directory, which is created if necessary.
        base_url: The URL to which each file name is appended.
        checksums: The SHA-256 digest by file name. A digest of None skips the verification.

    Raises:
        DataError: A download fails or has the wrong checksum. No partial file is left.
    """
    missing_names = [name for name in checksums if not (directory / name).is_file()]
    downloader = pooch.HTTPDownloader(headers={"User-Agent": USER_AGENT})
    for index, name in enumerate(missing_names):
        try:
            pooch.retrieve(base_url + name, checksums[name], name, directory, downloader=downloader)
        except (OSError, ValueError) as error:
            raise DataError(
                f"could not download {name} ({_describe_download_error(error)}); copy "
                f"{', '.join(missing_names[index:])} from {base_url} to {directory}, or select "
                "another data directory with `data_dir` or TCNJAX_DATA"
            ) from error


def _describe_download_error(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code} {error.response.reason}"
    # pooch reports a checksum mismatch as a plain `ValueError`.
    return "wrong checksum" if type(error) is ValueError else type(error).__name__
