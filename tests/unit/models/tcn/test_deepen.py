"""Tests of `tcnjax.deepen`."""

import jax
import jax.numpy as jnp
import optax
import pytest

import tcnjax
from tcnjax import TCN
from tests.helpers import assert_close, make_normal_array, make_random_variables


@pytest.mark.parametrize(
    "settings",
    [
        {},
        pytest.param(
            {"norm": "none", "activation": "sigmoid", "residual": False, "stacks": 2},
            marks=pytest.mark.slow,
        ),
        pytest.param({"norm": "batch", "gated": True, "sum_skips": True}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_deepen_preserves_outputs(settings):
    head, x = tcnjax.StepHead(TCN((3, 4), 2, **settings), 2), make_normal_array(0, 2, 30, 1)
    variables = make_random_variables(head, 1)
    deeper_head, deeper_variables = tcnjax.deepen(head, variables, jax.random.key(0))
    deeper_head, deeper_variables = tcnjax.deepen(deeper_head, deeper_variables, jax.random.key(1))
    # Each added level has two convolutions, with dilation 4 and then 8.
    assert deeper_head.model.receptive_field == head.model.receptive_field + 2 * (4 + 8)
    assert_close(deeper_head.apply(deeper_variables, x), head.apply(variables, x), 1e-6)
    regular_head = deeper_head.clone(model=deeper_head.model.clone(added_levels=0))
    with pytest.raises(tcnjax.DataError, match="do not match"):
        regular_head.apply(deeper_variables, x)


@pytest.mark.slow
def test_added_levels_learn_dependency_beyond_original_receptive_field():
    x = make_normal_array(0, 256, 16, 1)
    head = tcnjax.ValueHead(TCN((8, 8), 2))
    initial_variables = head.init(jax.random.key(0), x)
    deeper_head, variables = tcnjax.deepen(head, initial_variables, jax.random.key(1), levels=2)
    optimizer = optax.adam(1e-2)

    def compute_loss(variables, x):
        # The target is 12 steps before the last; the original receptive field is 7 steps.
        return jnp.mean((deeper_head.apply(variables, x) - x[:, 3]) ** 2)

    def run_train_step(carry, _):
        variables, optimizer_state = carry
        gradients = jax.grad(compute_loss)(variables, x)
        updates, optimizer_state = optimizer.update(gradients, optimizer_state)
        return (optax.apply_updates(variables, updates), optimizer_state), None

    carry = variables, optimizer.init(variables)
    (variables, _), _ = jax.lax.scan(run_train_step, carry, length=300)
    test_x = make_normal_array(1, 256, 16, 1)
    assert compute_loss(variables, test_x) < 0.1
