"""Tests for the limit on the size of input files."""

import pytest

from tcnjax import DataError, read_series
from tcnjax.io import files


def test_oversized_file_is_rejected_before_reading(write_file, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    binary_path = write_file(b"\0" * 11)  # Reading it would raise a different error.
    with pytest.raises(DataError, match="limit is 10"):
        read_series(binary_path)
