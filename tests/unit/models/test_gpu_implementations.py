"""Tests of the GPU implementations of the recurrent models, compiled for the test device."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tcnjax
from tests.helpers import assert_close
from tests.unit.models import checks
from tests.unit.models.cases import (
    LENGTHS,
    MODEL_VARIANTS,
    X,
    compute_vjp,
    get_variables,
    parametrize_models,
    replace_padding,
)

pytestmark = [
    pytest.mark.usefixtures("gpu_implementations"),
    pytest.mark.xdist_group("gpu_implementations"),
]

VARIANT_NAMES = ("sfm-adaptive", "ltrnn_sfm-learned", "gru-residual-batch")
MODELS = {name: tcnjax.create(name, 5, 1) for name in tcnjax.MODELS if name != "tcn"}
MODELS |= {name: MODEL_VARIANTS[name] for name in VARIANT_NAMES}
MODELS["indrnn-sequential"] = tcnjax.create("indrnn", 5, 2, scan="sequential")


def parametrize_gpu_models(*names, fast=()):
    """Parametrizes over `names` in `MODELS`, and keeps all cases in this module's xdist group."""
    return parametrize_models({name: MODELS[name] for name in names}, fast, group_by_name=False)


@parametrize_gpu_models(*MODELS, fast=["lstm", "indrnn"])
@pytest.mark.parametrize("method", ["__call__", pytest.param("last", marks=pytest.mark.slow)])
def test_outputs_and_gradients_match_reference_with_nan_padding(model, method):
    y, gradients = compute_vjp(model, method, replace_padding(X, LENGTHS, np.nan), LENGTHS)
    checks.assert_vjp_matches_reference(model, method, LENGTHS, y, gradients)


@parametrize_gpu_models("lstm", "sfm", "ltrnn_sfm")
def test_gradients_propagate_through_stream_state(model):
    checks.assert_stream_gradients_match_reference(model)


@parametrize_gpu_models("lstm", "ltrnn_sfm")
def test_first_and_second_derivatives_match_reference(model):
    checks.assert_derivatives_match_reference(model)


@parametrize_gpu_models("lstm", "ltrnn_sfm")
def test_vmap_pmap_and_sharding_preserve_results(model):
    checks.assert_vmap_and_pmap_match_batch(model)
    checks.assert_sharding_and_remat_preserve_gradients(model)


@parametrize_gpu_models("lstm", "gru", "sfm")
def test_bfloat16_keeps_float32_state_and_gradients(model):
    checks.assert_bfloat16_keeps_full_precision_state(model)


class MaskedRNN(tcnjax.Recurrent):
    """A custom cell whose prepared parameters include a Python number and a boolean array."""

    def init_cell(self, key, inputs, layer):
        return self.init_gates(key, inputs, self.features)

    def prepare(self, params):
        return params | {"mask": jnp.tri(self.features, dtype=bool), "power": 3}

    def step(self, params, state, drive, t):
        matrix = jnp.where(params["mask"], params["recurrent_kernel"], 0)
        return jnp.tanh(drive + state ** params["power"] @ matrix)


class DoubledInputGRU(tcnjax.GRU):
    """A subclass of a built-in cell that overrides `step`."""

    def step(self, params, state, x, t):
        return super().step(params, state, 2 * x, t)


class ScaledLSTM(tcnjax.LSTM):
    """A subclass of a built-in cell that overrides `prepare`."""

    def prepare(self, params):
        prepared_params = super().prepare(params)
        return prepared_params | {"gates": 0.5 * prepared_params["gates"]}


class RunningMeanCell(MaskedRNN):
    """A cell that divides by its input's norm and by `t`, so zero padding would produce NaN."""

    def step(self, params, state, drive, t):
        direction = drive / jnp.linalg.norm(drive, axis=1, keepdims=True)
        return state + (direction - state) / t[:, None]


class CountingRNN(MaskedRNN):
    """A cell whose state includes an integer counter."""

    def zero_cell_state(self, batch_size):
        return super().zero_cell_state(batch_size), jnp.zeros((batch_size, 1), jnp.int32)

    def output(self, state):
        return state[0]

    def step(self, params, state, drive, t):
        hidden, counter = state
        return super().step(params, hidden, drive / (1 + counter), t), counter + 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell_class", [MaskedRNN, DoubledInputGRU, ScaledLSTM, RunningMeanCell, CountingRNN]
)
def test_custom_cell_in_padded_blocks_matches_single_steps(cell_class):
    model = cell_class(4)
    step_count = 17  # Two unrolled blocks of 9 steps, of which the last step is padding.

    def compute_loss(variables, chunk_size):
        state, loss = None, 0
        for chunk in np.split(X[:, :step_count], step_count // chunk_size, axis=1):
            y, state = model.apply(variables, chunk, state, method="stream")
            loss += (y**2).sum()
        return loss

    compute_loss_and_gradient = jax.jit(jax.value_and_grad(compute_loss), static_argnums=1)
    variables = get_variables(model)
    assert_close(
        compute_loss_and_gradient(variables, step_count), compute_loss_and_gradient(variables, 1)
    )
