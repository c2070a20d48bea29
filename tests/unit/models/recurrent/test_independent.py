"""Tests of the recurrent weight `u` of IndRNN and LTRNN-SFM: its bound and its initialization."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import tcnjax
from tests.helpers import make_normal_array, make_random_variables


def fill_recurrent_weights(variables, value):
    """Returns the variables of a one-layer model with every element of `u` set to `value`."""
    layer = variables["params"]["layer_0"]
    return {"params": {"layer_0": layer | {"u": jnp.full_like(layer["u"], value)}}}


@pytest.mark.parametrize("name", [pytest.param("ltrnn_sfm", marks=pytest.mark.slow), "indrnn"])
def test_out_of_bound_weight_is_clipped_and_still_trainable(name):
    model = tcnjax.create(name, 4, 1, recurrent_bound=0.9)
    x = np.abs(make_normal_array(0, 8, 12, 2))
    variables = jax.tree.map(np.abs, make_random_variables(model, 2))

    def apply_with_weight(u):
        return model.apply(fill_recurrent_weights(variables, u), x, method="last")

    for sign in (1, -1):
        np.testing.assert_array_equal(apply_with_weight(sign * 50), apply_with_weight(sign * 0.9))

    target, optimizer = apply_with_weight(0.5), optax.adam(0.02)

    def update_weight(carry, _):
        u, optimizer_state = carry
        gradient = jax.grad(lambda u: jnp.mean((apply_with_weight(u) - target) ** 2))(u)
        update, optimizer_state = optimizer.update(gradient, optimizer_state)
        return (u + update, optimizer_state), None

    initial_u = jnp.float32(1.5)
    (u, _), _ = jax.lax.scan(update_weight, (initial_u, optimizer.init(initial_u)), length=1000)
    assert abs(u - 0.5) < 0.02


@pytest.mark.slow
def test_memory_initializes_only_top_layer_near_bound():
    model = tcnjax.LTRNNSFM(layers=2, memory=100)
    params = model.init(jax.random.key(0), make_normal_array(0, 1, 1, 1))["params"]
    assert params["layer_0"]["u"].min() < 0.1
    assert 0.5 <= params["layer_1"]["u"].min() ** 100 < params["layer_1"]["u"].max() ** 100 <= 1


@pytest.mark.slow
def test_outputs_stay_finite_for_million_steps_with_weights_at_bound():
    model = tcnjax.LTRNNSFM(features=4, frequencies=3)
    variables = fill_recurrent_weights(jax.tree.map(np.abs, make_random_variables(model, 1)), 7.0)
    y = model.apply(variables, np.ones((1, 1_000_000, 1), np.float32), method="last")
    assert np.isfinite(y).all()
    assert y.max() > 1e4
