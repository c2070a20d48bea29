"""Tests of the unitarity of EURNN."""

import jax
import numpy as np
import pytest

import tcnjax
from tests.helpers import make_normal_array


@pytest.mark.slow
def test_state_norm_is_preserved_without_input():
    model = tcnjax.EURNN(6, capacity=4)
    impulse = np.pad(make_normal_array(0, 2, 11, 3)[:, :1], [(0, 0), (0, 500), (0, 0)])
    norms = np.linalg.norm(model.apply(model.init(jax.random.key(0), impulse), impulse), axis=2)
    np.testing.assert_allclose(norms[:, -1], norms[:, 0], rtol=1e-3)
