"""Tests of the validation and conversion of model inputs, for every registered model."""

import chex
import jax
import numpy as np
import pytest

import tcnjax
from tests.unit.models.cases import (
    ALL_MODELS,
    LENGTHS,
    REGISTERED_MODELS,
    X,
    compute_vjp,
    get_variables,
    make_initial_state,
    parametrize_models,
    stream_chunk,
)


@parametrize_models(ALL_MODELS, fast=["tcn", "lstm"])
@pytest.mark.parametrize(
    ("x", "lengths", "message"),
    [
        (X[0], None, r"\[batch, time, features\], got shape \(19, 3\)"),
        (X[..., :2], None, r"\[batch, time, features\] with features = 3.*got 2"),
        (X.astype(np.int32), None, r"floating-point .*\[batch, time, features\].*int32"),
        (X, LENGTHS[:2], r"\[batch\] = \[4\]"),
        (X, LENGTHS * 1.0, r"integers of shape \[batch\]"),
        (X, LENGTHS + 1, r"from 0 to 19.*\[batch, time, features\].*row 0 has 20"),
        (X, LENGTHS - 1, r"row 3 has -1"),
    ],
    ids=["rank", "features", "dtype", "lengths-shape", "lengths-dtype", "too-long", "negative"],
)
def test_invalid_input_error_names_expected_axes(model, x, lengths, message):
    for method in ("__call__", "last", "stream"):
        with pytest.raises(tcnjax.DataError, match=message):
            model.apply(get_variables(model), x, lengths=lengths, method=method)


@parametrize_models(REGISTERED_MODELS, fast=["tcn", "lstm"])
def test_traced_lengths_are_clamped_and_float64_is_cast(model):
    out_of_range_lengths = np.array([99, 11, 1, -5], np.int32)
    chex.assert_trees_all_equal(
        compute_vjp(model, "last", X, out_of_range_lengths), compute_vjp(model, "last", X, LENGTHS)
    )
    variables = get_variables(model)
    with jax.enable_x64():
        y = jax.eval_shape(model.apply, variables, X.astype(np.float64), LENGTHS.tolist())
    assert y.dtype == np.float32


@parametrize_models(REGISTERED_MODELS, fast=["tcn", "lstm"])
def test_mismatched_variables_state_and_reset_mask_are_rejected(model):
    (name,) = (name for name in REGISTERED_MODELS if REGISTERED_MODELS[name] is model)
    deeper_model = tcnjax.create(name, features=5, layers=3)
    with pytest.raises(tcnjax.DataError, match="variables do not match"):
        model.apply(get_variables(deeper_model), X)
    two_row_state = make_initial_state(model, X[:2])
    with pytest.raises(tcnjax.DataError, match="state does not match"):
        stream_chunk(model, X, two_row_state)
    with pytest.raises(tcnjax.DataError, match=r"booleans of shape \[batch\]"):
        tcnjax.reset(two_row_state, [0, 1])
