"""Tests for the validation of examples and for batch indices."""

import numpy as np
import pytest

from tcnjax import DataError, Examples
from tcnjax.data.batching import make_batch_indices


def test_make_batch_indices_pads_for_shards_without_moving_examples():
    batches = make_batch_indices(np.arange(5), batch_size=3, shard_count=2)
    assert batches.tolist() == [[0, 1, 2, -1], [3, 4, -1, -1]]


@pytest.mark.parametrize(
    ("x", "y", "lengths", "error_pattern"),
    [
        (np.zeros(3), [0] * 3, None, r"\[example, time, features\]"),
        (np.zeros((0, 2, 1)), [], None, "no empty axis"),
        (np.zeros((3, 2, 1)), [0] * 2, None, "for 3 examples"),
        (np.zeros((1, 2, 1)), ["cat"], None, "must be a numeric array"),
        (np.zeros((1, 2, 1)), [0], [3], "from 0 to 2"),
        ([[[0.0], [np.nan]]], [0], None, "example 0, step 1"),
        ([np.zeros((2, 1)), np.zeros((3, 1))], [0, 1], None, "pad"),
    ],
    ids=["no-time-axis", "empty", "target-count", "text-target", "length", "nan", "ragged"],
)
def test_examples_rejects_invalid_arrays(x, y, lengths, error_pattern):
    with pytest.raises(DataError, match=error_pattern):
        Examples(x, y, lengths)
