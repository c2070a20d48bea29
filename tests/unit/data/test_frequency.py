"""Tests of frequency inference, and of the conversion between times and grid positions."""

import numpy as np
import pytest

from tcnjax.data.frequency_inference import infer_frequency
from tests.unit.data.time_indexes import REGULAR_INDEXES


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("index", REGULAR_INDEXES.values(), ids=REGULAR_INDEXES)
def test_later_times_map_to_consecutive_positions_and_back(index):
    frequency = infer_frequency([index[:-20]])
    positions, offset = frequency.to_positions(index)
    np.testing.assert_array_equal(np.diff(positions), 1)
    assert frequency.to_index(positions, offset).tolist() == index.tolist()
