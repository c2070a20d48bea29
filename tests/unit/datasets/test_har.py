"""Tests for the UCI-HAR dataset."""

import numpy as np
import pytest

from tcnjax import DataError, datasets


def test_har_has_official_split_sizes_and_is_standardized(data_dir):
    train, valid, test = datasets.har(data_dir)
    assert len(train) + len(valid) == 7352
    assert 1100 < len(valid) < 1700  # The windows of 4 of the 21 training subjects.
    assert test.x.shape == (2947, 128, 9)
    assert set(test.y) == set(range(6))
    np.testing.assert_allclose(train.x.std((0, 1), np.float64), 1, atol=1e-4)


def test_har_reports_corrupt_archive(tmp_path):
    relative_path = "uci_har/UCI HAR Dataset.zip"
    (tmp_path / relative_path).parent.mkdir()
    (tmp_path / relative_path).write_bytes(b"<html>" * 99)
    with pytest.raises(DataError, match=f"{relative_path}.*delete it"):
        datasets.har(tmp_path)
