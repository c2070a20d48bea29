"""Tests of the `stream` method and of `tcnjax.reset`, for every registered model."""

import chex
import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

import tcnjax
from tests import reference_equations
from tests.helpers import assert_close, to_float64
from tests.unit.models.cases import (
    BATCH_SIZE,
    CAUSAL_MODELS,
    FULL_LENGTHS,
    INPUT_FEATURES,
    REGISTERED_MODELS,
    STEP_COUNT,
    X,
    compute_vjp,
    get_variables,
    make_initial_state,
    parametrize_models,
    stream_chunk,
)
from tests.unit.models.checks import assert_stream_gradients_match_reference


@parametrize_models(CAUSAL_MODELS, fast=["tcn", "lstm"])
@given(chunk_sizes=st.lists(st.sampled_from([1, 6]), min_size=STEP_COUNT, max_size=STEP_COUNT))
@example(chunk_sizes=[1] * STEP_COUNT)
def test_stream_matches_full_pass_for_any_chunking(model, chunk_sizes):
    state = initial_state = make_initial_state(model)
    chunk_outputs, start = [], 0
    while start < STEP_COUNT:
        chunk_size = chunk_sizes[start] if start + 6 <= STEP_COUNT else 1
        y, state = stream_chunk(model, X[:, start : start + chunk_size], state)
        chunk_outputs.append(y)
        start += chunk_size
    chex.assert_trees_all_equal_shapes_and_dtypes(state, initial_state)
    expected, _ = compute_vjp(model, "__call__", X, FULL_LENGTHS)
    assert_close(np.concatenate(chunk_outputs, axis=1), expected)


@parametrize_models(CAUSAL_MODELS, fast=["tcn", "ltrnn_sfm", "clockwork"])
@given(seed=st.integers(0, 1000))
def test_rows_advance_and_reset_independently(model, seed):
    rng, chunk_size = np.random.default_rng(seed), 4
    variables = to_float64(get_variables(model))
    reference_y = reference_equations.compute_outputs(model, variables, X, FULL_LENGTHS)
    state, positions = make_initial_state(model), np.zeros(BATCH_SIZE, int)
    for chunk_index in range(9):
        if chunk_index == 3:
            reset_mask = np.arange(BATCH_SIZE) == seed % BATCH_SIZE
            state, positions = tcnjax.reset(state, reset_mask), np.where(reset_mask, 0, positions)
        lengths = np.minimum(rng.integers(0, chunk_size + 1, BATCH_SIZE), STEP_COUNT - positions)
        chunk = np.full((BATCH_SIZE, chunk_size, INPUT_FEATURES), np.nan, np.float32)
        expected = np.zeros((BATCH_SIZE, chunk_size, model.output_features))
        for row, (start, length) in enumerate(zip(positions, lengths, strict=True)):
            chunk[row, :length] = X[row, start : start + length]
            expected[row, :length] = reference_y[row, start : start + length]
        y, state = stream_chunk(model, chunk, state, lengths)
        assert_close(y, expected, 5e-5)
        positions += lengths


@parametrize_models(REGISTERED_MODELS, fast=["rnn"])
def test_gradients_propagate_through_stream_state(model):
    assert_stream_gradients_match_reference(model)
