"""Fixtures for the dataset tests."""

import pytest

from tests.unit.datasets.http_server import serve_directory


@pytest.fixture
def server(tmp_path):
    """A `FileServer` for an initially empty directory."""
    with serve_directory(tmp_path / "served") as file_server:
        yield file_server
