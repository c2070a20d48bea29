"""Tests of forward-mode and second-order derivatives, for every registered model."""

import functools

import chex
import jax
import numpy as np
import pytest

import tcnjax
from tests.helpers import assert_close, make_normal_array, make_random_variables
from tests.unit.models.cases import parametrize_models
from tests.unit.models.checks import DERIVATIVE_X, assert_derivatives_match_reference

MODELS = {name: tcnjax.create(name, 4, 2) for name in tcnjax.MODELS} | {
    "ltrnn_sfm-learned": tcnjax.create("ltrnn_sfm", 3, 1, frequencies=2, learn_frequencies=True),
    "ltrnn_sfm-parallel": tcnjax.create("ltrnn_sfm", 3, 1, frequencies=2, scan="parallel"),
}


@parametrize_models(MODELS, fast=["rnn"], group_by_name=False)
def test_first_and_second_derivatives_match_reference(model):
    assert_derivatives_match_reference(model)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["indrnn", "ltrnn_sfm"])
def test_jitted_hessians_agree_for_all_mode_combinations(name):
    model = MODELS[name]
    apply_last = functools.partial(model.apply, make_random_variables(model, 2), method="last")

    def compute_loss(x):
        return apply_last(x, np.array([6, 4])).sum() ** 2

    modes = jax.jacfwd, jax.jacrev
    expected, *other_hessians = (
        jax.jit(outer(inner(compute_loss)))(DERIVATIVE_X[:2, :6])
        for outer in modes
        for inner in modes
    )
    assert np.abs(expected).max() > 0.01
    assert_close(other_hessians, [expected] * 3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tcn", "ltrnn_sfm", "sfm", "eurnn"])
def test_gradient_penalty_is_finite_at_zero_and_decayed_states(name):
    model = tcnjax.create(name, 4, 1)
    impulses = make_normal_array(0, 2, 200, 2) * (np.arange(200) < 3)[:, None]

    @jax.jit
    @jax.grad
    def compute_penalty_gradient(variables, x):
        return (jax.grad(lambda x: 100 * model.apply(variables, x).sum())(x) ** 2).sum()

    initial_variables = model.init(jax.random.key(0), DERIVATIVE_X)
    for variables in (initial_variables, jax.tree.map(np.zeros_like, initial_variables)):
        for x in (impulses, 0 * impulses):
            chex.assert_tree_all_finite(compute_penalty_gradient(variables, x))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["indrnn", "ltrnn_sfm"])
def test_gradient_of_vmapped_model_sums_over_shared_weights(name):
    model = MODELS[name]
    variables = make_random_variables(model, 2)

    def compute_mapped_loss(variables, x):
        return jax.vmap(lambda row: model.apply(variables, row[None]), 1)(x.swapaxes(0, 1)).sum()

    def compute_loss(variables, x):
        return model.apply(variables, x).sum()

    actual = jax.jit(jax.grad(compute_mapped_loss, (0, 1)))(variables, DERIVATIVE_X)
    expected = jax.jit(jax.grad(compute_loss, (0, 1)))(variables, DERIVATIVE_X)
    assert_close(actual, expected)
