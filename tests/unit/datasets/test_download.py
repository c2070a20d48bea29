"""Tests for the data directory, and for downloads from a loopback server."""

import hashlib

import pytest
import requests

from tcnjax import DataError
from tcnjax.datasets import download
from tcnjax.datasets.download import download_missing_files, get_data_directory
from tests.unit.datasets.http_server import DISCONNECT_FILE_NAME

CONTENT = b"valid"
CHECKSUMS = {"a.gz": hashlib.sha256(CONTENT).hexdigest()}


def test_data_dir_argument_overrides_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("TCNJAX_DATA", str(tmp_path))
    assert get_data_directory() == tmp_path
    assert get_data_directory(tmp_path / "x") == tmp_path / "x"


def test_download_sends_user_agent(server, tmp_path):
    (server.directory / "a.gz").write_bytes(CONTENT)
    assert requests.get(f"{server.url}a.gz", timeout=10).status_code == 403
    download_missing_files(tmp_path / "data", server.url, CHECKSUMS)
    assert (tmp_path / "data/a.gz").read_bytes() == CONTENT


def test_rejected_download_reports_http_status(server, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "USER_AGENT", "other")
    with pytest.raises(DataError, match=r"a\.gz \(HTTP 403 Forbidden\)"):
        download_missing_files(tmp_path / "data", server.url, CHECKSUMS)


def test_file_is_downloaded_only_once(server, tmp_path):
    (server.directory / "a.gz").write_bytes(CONTENT)
    download_missing_files(tmp_path / "data", server.url, CHECKSUMS)
    (server.directory / "a.gz").unlink()
    download_missing_files(tmp_path / "data", server.url, CHECKSUMS)
    assert (tmp_path / "data/a.gz").read_bytes() == CONTENT


def test_existing_file_is_not_replaced(server, tmp_path):
    (server.directory / "a.gz").write_bytes(CONTENT)
    (tmp_path / "a.gz").write_bytes(b"existing")
    download_missing_files(tmp_path, server.url, CHECKSUMS)
    assert (tmp_path / "a.gz").read_bytes() == b"existing"


@pytest.mark.parametrize(
    ("served_content", "cause"), [(b"corrupt", "wrong checksum"), (None, "HTTP 404")]
)
def test_failed_download_leaves_no_file_and_names_remedy(server, tmp_path, served_content, cause):
    if served_content:
        (server.directory / "a.gz").write_bytes(served_content)
    directory = tmp_path / "data"
    with pytest.raises(DataError, match=f"{cause}.*copy a.gz from {server.url} to {directory}"):
        download_missing_files(directory, server.url, CHECKSUMS)
    assert not list(directory.iterdir())


@pytest.mark.parametrize("checksum", [CHECKSUMS["a.gz"], None], ids=["checksum", "no-checksum"])
def test_interrupted_download_leaves_no_file_and_can_be_retried(server, tmp_path, checksum):
    directory = tmp_path / "data"
    (server.directory / "a.gz").write_bytes(CONTENT)
    (server.directory / DISCONNECT_FILE_NAME).touch()
    with pytest.raises(DataError, match="could not download"):
        download_missing_files(directory, server.url, {"a.gz": checksum})
    assert not list(directory.iterdir())

    (server.directory / DISCONNECT_FILE_NAME).unlink()
    download_missing_files(directory, server.url, {"a.gz": checksum})
    assert (directory / "a.gz").read_bytes() == CONTENT
