"""Tests for the piano roll datasets and their augmentation."""

import numpy as np
import pytest

from tcnjax import DataError, datasets


@pytest.mark.parametrize(
    ("load_splits", "expected_sizes"),
    [(datasets.jsb, [229, 76, 77]), (datasets.nottingham, [694, 173, 170])],
)
def test_piano_roll_target_is_next_frame(data_dir, load_splits, expected_sizes):
    splits = load_splits(data_dir)
    assert [len(split) for split in splits] == expected_sizes
    batch = splits.valid.gather(np.array([3]))
    (x,), (y,), (length,) = batch.x, batch.y, batch.lengths
    assert x.shape[1] == 88
    assert (x[1:length] == y[: length - 1]).all()
    assert y[length - 1].any()
    assert not y[length:].any()


def test_jsb_reports_corrupt_file(tmp_path):
    relative_path = "poly_music/JSB_Chorales.mat"
    (tmp_path / relative_path).parent.mkdir()
    (tmp_path / relative_path).write_bytes(b"<html>" * 99)
    with pytest.raises(DataError, match=f"{relative_path}.*delete it"):
        datasets.jsb(tmp_path)


def test_transpose_keeps_notes_on_keyboard():
    # Keys 2 and 84 of 88 allow shifts from -2 to 3.
    x, y = np.zeros((2, 300, 1, 88), np.uint8)
    x[..., 2], y[..., 84] = 1, 1
    x, y = datasets.transpose(x, y, np.random.default_rng(0))
    assert set(x.argmax(2).flat) == set(range(6))
    assert (y.argmax(2) - x.argmax(2) == 82).all()
