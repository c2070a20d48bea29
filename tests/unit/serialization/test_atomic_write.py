"""Tests of atomic file writes."""

import errno
from unittest.mock import patch

import pytest

from tcnjax.serialization.atomic_write import write_atomically


def test_write_creates_parent_directories_and_replaces_content(tmp_path):
    path = tmp_path / "parent/file"
    write_atomically(path, b"previous")
    write_atomically(path, b"new")
    assert path.read_bytes() == b"new"
    assert list(path.parent.iterdir()) == [path]


def test_failed_write_keeps_previous_content_and_removes_temporary_file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"previous")
    error = OSError(errno.ENOSPC, "No space left on device")
    with patch("os.fsync", side_effect=error), pytest.raises(OSError, match="No space"):
        write_atomically(path, b"new")
    assert path.read_bytes() == b"previous"
    assert list(tmp_path.iterdir()) == [path]
