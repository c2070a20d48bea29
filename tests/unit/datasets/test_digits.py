"""Tests for the 8x8 digits dataset."""

import numpy as np
from sklearn.datasets import load_digits

from tcnjax import datasets


def test_digits_seed_changes_validation_split_but_not_test_split():
    seed_0_splits, seed_1_splits = datasets.digits(seed=0), datasets.digits(seed=1)
    np.testing.assert_array_equal(seed_0_splits.test.x, seed_1_splits.test.x)
    assert not np.array_equal(seed_0_splits.valid.x, seed_1_splits.valid.x)


def test_digits_splits_partition_scikit_learn_dataset():
    splits = datasets.digits(seed=1)
    assert [len(split) for split in splits] == [1293, 144, 360]
    actual = {(x.tobytes(), y) for split in splits for x, y in zip(split.x, split.y, strict=True)}
    images, labels = load_digits(return_X_y=True)
    expected = {(x.tobytes(), y) for x, y in zip(np.float32(images / 16), labels, strict=True)}
    assert actual == expected
    assert len(actual) == 1797
