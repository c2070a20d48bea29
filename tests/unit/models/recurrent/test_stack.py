"""Tests of dropout in the recurrent stack."""

import functools

import jax
import pytest

import tcnjax
from tests.helpers import assert_close, make_normal_array, make_random_variables


@pytest.mark.parametrize("name", ["gru", pytest.param("ltrnn_sfm", marks=pytest.mark.slow)])
def test_dropout_uses_one_mask_for_all_steps_and_chunks(name):
    model, x = tcnjax.create(name, 16, 1, dropout=0.25), make_normal_array(0, 16, 40, 3)
    apply_model = functools.partial(
        model.apply, make_random_variables(model, 3), x, rngs={"dropout": jax.random.key(0)}
    )
    eval_y, train_y = apply_model(), apply_model(train=True)
    is_kept = (train_y != 0).any(axis=1, keepdims=True)
    is_active = (eval_y != 0).any(axis=1, keepdims=True)
    assert_close(train_y, eval_y * is_kept / 0.75)
    assert 0.65 < is_kept[is_active].mean() < 0.85
    assert_close(apply_model(train=True, method="last"), train_y[:, -1])
