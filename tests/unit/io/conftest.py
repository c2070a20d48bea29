"""Fixtures for the file reader tests."""

import warnings

import pytest

from tcnjax import DataWarning


@pytest.fixture(autouse=True)
def ignore_data_warnings():
    """Silences the warnings about skipped rows and columns. `pytest.warns` still records them."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        yield


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a temporary file, and returns its path."""

    def write_content(content, file_name="data.csv"):
        path = tmp_path / file_name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content
