"""Tests for the adding problem and its augmentation."""

import numpy as np
import pytest

from tcnjax import datasets


def test_adding_target_is_sum_of_two_marked_values():
    splits = datasets.adding(length=20, examples=4000)
    values, marks = splits.train.x[..., 0], splits.train.x[..., 1]
    assert (marks.sum(1) == 2).all()
    assert marks.mean(0).min() > 0.08  # Every step is marked in about 2 of 20 examples.
    np.testing.assert_allclose(splits.train.y, values[marks == 1].reshape(-1, 2).sum(1), rtol=1e-6)
    assert splits.train.y.var() == pytest.approx(1 / 6, rel=0.1)
    assert len({split.x[0].tobytes() for split in splits}) == 3


def test_move_marks_preserves_sum_and_moves_marks_toward_end():
    train = datasets.adding(length=100, examples=2000).train
    x, y = datasets.move_marks(train.x, train.y, np.random.default_rng(0))
    np.testing.assert_allclose(x.prod(2).sum(1), y, rtol=1e-6)
    assert x[:, -10:, 1].sum() > 1.3 * train.x[:, -10:, 1].sum()
