"""Tests of the accuracy of `compute_phase_angles`."""

import jax.numpy as jnp
import numpy as np
import pytest

from tcnjax.ops.phase import compute_phase_angles
from tests.helpers import assert_close


@pytest.mark.parametrize("offsets", [None, np.float32([0.5, -0.013, 1e-7, -2.75])])
def test_phase_angles_are_accurate_at_large_step_numbers(offsets):
    times = np.uint32([1, 999_983, 2**24 + 1, 2**32 - 1])
    frequencies = np.array([0, 1 / 3, 1 / 168, 0.5])
    total_frequencies = frequencies + (0 if offsets is None else offsets.astype(np.float64))
    expected_angles = 2 * np.pi * (times[:, None] * total_frequencies % 1)
    angles = np.asarray(compute_phase_angles(jnp.asarray(times), frequencies, offsets))
    assert_close(np.exp(1j * angles), np.exp(1j * expected_angles), 1e-5)
