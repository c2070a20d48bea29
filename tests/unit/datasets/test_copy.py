"""Tests for the copy memory problem."""

from tcnjax import datasets


def test_copy_target_repeats_initial_digits_after_delay():
    train = datasets.copy(length=5, examples=200).train
    x, y = train.x[..., 0], train.y
    assert set(x[:, :10].flat) == set(range(1, 9))
    assert (x[:, 10:] == [0] * 4 + [9] * 11).all()
    assert not y[:, :15].any()
    assert (y[:, 15:] == x[:, :10]).all()
