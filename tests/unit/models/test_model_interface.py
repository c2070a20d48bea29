"""Tests of the outputs and gradients of `__call__` and `last`, for every registered model."""

import functools

import chex
import jax
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tcnjax
from tests import reference_equations
from tests.helpers import assert_close, to_float64
from tests.unit.models.cases import (
    ALL_MODELS,
    BATCH_SIZE,
    CAUSAL_MODELS,
    FULL_LENGTHS,
    LENGTHS,
    MODEL_VARIANTS,
    REGISTERED_MODELS,
    STEP_COUNT,
    X,
    compute_vjp,
    get_compiled_vjp,
    get_variables,
    make_cotangent,
    parametrize_models,
    replace_padding,
)
from tests.unit.models.checks import assert_vjp_matches_reference

BATCH_NORM_MODELS = {name: model for name, model in MODEL_VARIANTS.items() if model.norm == "batch"}
CONTEXT_MODELS = {
    name: model for name, model in ALL_MODELS.items() if isinstance(model, tcnjax.TCN | tcnjax.RNN)
}
LENGTHS_STRATEGY = st.lists(
    st.integers(0, STEP_COUNT), min_size=BATCH_SIZE, max_size=BATCH_SIZE
).map(np.int32)


@parametrize_models(ALL_MODELS, fast=REGISTERED_MODELS)
@pytest.mark.parametrize("method", ["__call__", "last"])
def test_outputs_and_gradients_match_reference(model, method):
    y, gradients = compute_vjp(model, method, X, LENGTHS)
    assert np.abs(y).max() > 0.1
    assert_vjp_matches_reference(model, method, LENGTHS, y, gradients)


@parametrize_models(REGISTERED_MODELS, fast=["tcn"])
def test_last_without_lengths_matches_reference(model):
    y, gradients = compute_vjp(model, "last", X, None)
    assert_vjp_matches_reference(model, "last", FULL_LENGTHS, y, gradients)


@parametrize_models(BATCH_NORM_MODELS, fast=["gru-residual-batch"])
def test_batch_norm_in_training_excludes_padding(model):
    model = model.clone(dropout=0.0)
    x = replace_padding(X, LENGTHS, np.nan)
    y, gradients = compute_vjp(model, "last", x, LENGTHS, train=True)
    assert_vjp_matches_reference(model, "last", LENGTHS, y, gradients, train=True)


@parametrize_models(CAUSAL_MODELS, fast=REGISTERED_MODELS)
@given(step=st.integers(0, STEP_COUNT - 2))
def test_outputs_are_causal(model, step):
    # `train` affects only dropout, which must be causal, and batch normalization, which is not.
    train = bool(model.dropout) and model.norm != "batch"
    is_past = (np.arange(STEP_COUNT) <= step)[None, :, None]
    cotangent = make_cotangent(model, "__call__") * is_past
    y, (_, x_gradient) = compute_vjp(model, "__call__", X, FULL_LENGTHS, cotangent, train)
    assert not np.any(x_gradient[:, step + 1 :])
    assert step == 0 or np.any(x_gradient[:, : step + 1])
    perturbed_x = np.where(is_past, X, 3 - X)
    perturbed_y, _ = compute_vjp(model, "__call__", perturbed_x, FULL_LENGTHS, cotangent, train)
    np.testing.assert_array_equal(perturbed_y[:, : step + 1], y[:, : step + 1])


@parametrize_models(ALL_MODELS, fast=REGISTERED_MODELS)
@given(lengths=LENGTHS_STRATEGY)
def test_last_matches_full_pass(model, lengths):
    y, _ = compute_vjp(model, "__call__", X, lengths)
    last_y, _ = compute_vjp(model, "last", X, lengths)
    assert_close(last_y, reference_equations.take_last_outputs(np.asarray(y), lengths))


@parametrize_models(CONTEXT_MODELS, fast=["tcn", "rnn"])
def test_context_omits_leading_outputs(model):
    variables = get_variables(model)
    full_y, _ = compute_vjp(model, "__call__", X, LENGTHS)
    assert_close(model.apply(variables, X, LENGTHS, context=9), full_y[:, 9:])
    empty_y = jax.eval_shape(functools.partial(model.apply, context=STEP_COUNT), variables, X)
    assert empty_y.shape == (BATCH_SIZE, 0, model.output_features)


@parametrize_models(ALL_MODELS, fast=REGISTERED_MODELS)
@pytest.mark.parametrize("method", ["__call__", "last"])
@given(lengths=LENGTHS_STRATEGY, fill_value=st.sampled_from([np.nan, np.inf, -1e30]))
@example(lengths=LENGTHS, fill_value=np.nan)
def test_padding_does_not_affect_outputs_or_gradients(model, method, lengths, fill_value):
    result = compute_vjp(model, method, replace_padding(X, lengths, fill_value), lengths)
    chex.assert_tree_all_finite(result)
    chex.assert_trees_all_equal(result, compute_vjp(model, method, X, lengths))


@parametrize_models(ALL_MODELS, fast=["tcn", "ltrnn_sfm"])
@pytest.mark.parametrize("method", ["__call__", "last"])
def test_gradients_are_finite_at_zero_states_and_weights(model, method):
    # `init` sets many biases to zero, so zero inputs keep those states at exactly zero.
    compiled_vjp, cotangent = get_compiled_vjp(model, method, False), make_cotangent(model, method)
    initial_variables = jax.tree.map(np.asarray, model.init(jax.random.key(0), X[:1, :1]))
    for variables in (initial_variables, jax.tree.map(np.zeros_like, initial_variables)):
        for x, lengths in ((0 * X, FULL_LENGTHS), (X, np.ones(BATCH_SIZE, np.int32))):
            chex.assert_tree_all_finite(compiled_vjp(variables, x, lengths, cotangent))


@parametrize_models(REGISTERED_MODELS, fast=["rnn"])
def test_time_axis_may_have_one_or_zero_steps(model):
    variables, lengths = get_variables(model), np.ones(BATCH_SIZE, np.int32)
    y, gradients = compute_vjp(model, "last", X[:, :1], None)
    expected = reference_equations.compute_outputs(model, to_float64(variables), X, lengths)
    assert_close(y, expected[:, 0])
    chex.assert_tree_all_finite(gradients)
    apply_stream = functools.partial(model.apply, method="stream")
    empty_y, _ = jax.eval_shape(apply_stream, variables, X[:, :0])
    assert empty_y.shape == (BATCH_SIZE, 0, model.output_features)
