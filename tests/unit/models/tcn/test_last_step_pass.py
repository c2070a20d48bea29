"""Tests of the TCN's `last` method, which skips the steps that do not affect the last output."""

import functools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tcnjax
from tcnjax import TCN
from tests import reference_equations
from tests.helpers import assert_close, make_normal_array, make_random_variables, to_float64
from tests.unit.models.tcn.tracing import MNIST_TCN, find_convolutions, get_variable_shapes


@pytest.mark.parametrize("lengths", [None, np.array([500])])
def test_last_step_head_halves_step_count_at_each_level(lengths):
    head, x = tcnjax.ClassHead(MNIST_TCN, 10), make_normal_array(0, 1, 784, 1)
    convs = find_convolutions(
        lambda variables: head.apply(variables, x, lengths), get_variable_shapes(head, x)
    )
    step_counts = [conv.outvars[0].aval.shape[1] for conv in convs]
    assert step_counts == [784, 392, 392, 196, 196, 98, 98, 49, 49, 25, 25, 13, 13, 7, 7, 1]


@pytest.mark.slow
@settings(max_examples=30)
@given(
    dilations=st.lists(st.sampled_from([1, 2, 3, 4, 6, 9, 16]), min_size=1, max_size=3),
    kernel_size=st.integers(1, 4),
    step_count=st.integers(1, 45),
    is_padded=st.booleans(),
)
def test_last_matches_reference_for_any_dilations_and_length(
    dilations, kernel_size, step_count, is_padded
):
    model = TCN((2,) * len(dilations), kernel_size, dilations, activation="tanh")
    variables, x = make_random_variables(model, 1), make_normal_array(0, 2, step_count, 1)
    lengths = [step_count, step_count // 2 if is_padded else step_count]
    reference_y = reference_equations.compute_outputs(model, to_float64(variables), x, lengths)
    last_y = model.apply(variables, x, lengths if is_padded else None, method="last")
    assert_close(last_y, reference_equations.take_last_outputs(reference_y, lengths))


@pytest.mark.slow
def test_last_uses_same_channel_dropout_masks_as_full_pass():
    model, x = TCN((8, 8), dropout=0.5), make_normal_array(0, 3, 20, 2)
    variables, rngs = make_random_variables(model, 2), {"dropout": jax.random.key(1)}
    apply_model = functools.partial(model.apply, variables, x, train=True, rngs=rngs)
    assert_close(apply_model(method="last"), apply_model()[:, -1])
