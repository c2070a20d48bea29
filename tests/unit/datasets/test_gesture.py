"""Tests for the gesture phase dataset."""

import numpy as np

from tcnjax import datasets


def test_gesture_has_published_segment_count_and_lengths(data_dir):
    splits = datasets.gesture(data_dir, seed=1)
    lengths = np.concatenate([split.lengths for split in splits])
    assert (len(lengths), lengths.max(), np.median(lengths)) == (396, 214, 16)
    assert len(splits.test) == 79


def test_gesture_pad_omits_lengths_and_pads_with_zeros(data_dir):
    test = datasets.gesture(data_dir, seed=1).test
    padded_test = datasets.gesture(data_dir, seed=1, pad=True).test
    assert padded_test.lengths is None
    assert not padded_test.x[~test.step_mask].any()


def test_gesture_seed_changes_test_split(data_dir):
    seed_1_test, seed_2_test = (datasets.gesture(data_dir, seed).test for seed in (1, 2))
    assert not np.array_equal(seed_1_test.y, seed_2_test.y)
