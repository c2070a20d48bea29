"""Tests of complete runs of `tcnjax.train` without a run directory."""

import dataclasses

import jax
import numpy as np
import pytest

import tcnjax
from tcnjax import Examples, Splits, TrainSettings
from tests.helpers import assert_close, get_devices, iterate_equations
from tests.unit.training.helpers import SMALL_TCN, make_padded_examples

TOKENS = np.random.default_rng(0).integers(5, size=(32, 7))
PREVIOUS_TOKEN_EXAMPLES = Examples(TOKENS, np.pad(TOKENS[:, :-1], [(0, 0), (1, 0)]))
"""The target at each step is the token of the previous step."""


def train_on_previous_token(head):
    """Trains `head` for long enough to learn `PREVIOUS_TOKEN_EXAMPLES`."""
    settings = TrainSettings(epochs=30, batch_size=8, learning_rate=0.03)
    return tcnjax.train(head, Splits(PREVIOUS_TOKEN_EXAMPLES, PREVIOUS_TOKEN_EXAMPLES), settings)


@pytest.mark.slow
def test_result_is_independent_of_device_count():
    head = tcnjax.ClassHead(SMALL_TCN.clone(dropout=0.2), 2)
    data = Splits(make_padded_examples(head, 23), make_padded_examples(head, 5, seed=1))
    settings = TrainSettings(epochs=3, batch_size=7)
    expected = tcnjax.train(head, data, settings, devices=get_devices(1))
    result = tcnjax.train(head, data, settings, devices=get_devices(4))
    assert_close(result.variables, expected.variables, 1e-4)


@pytest.mark.slow
def test_test_set_is_scored_with_weights_of_best_validation_epoch():
    head = tcnjax.ClassHead(tcnjax.GRU(8, forget_bias=3.0), 2)
    examples = make_padded_examples(head, 64)
    # Training increases the loss on inverted labels, so the last epoch is not the best.
    inverted = dataclasses.replace(examples, y=1 - examples.y)
    settings = TrainSettings(epochs=20, batch_size=8, learning_rate=0.05, select="loss")
    result = tcnjax.train(head, Splits(examples, inverted, inverted), settings)
    valid_losses = [row["valid_loss"] for row in result.history]
    assert result.history[-1]["train_accuracy"] > 0.9
    assert result.summary["best_epoch"] == 1 + np.argmin(valid_losses) < 20
    assert result.summary["test_loss"] == min(valid_losses)


@pytest.mark.slow
def test_token_head_learns_previous_token():
    head = tcnjax.TokenHead(tcnjax.TCN((8,), 2), 5, tied=True)
    assert train_on_previous_token(head).summary["valid"] > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("model_name", ["tcn", "gru"])
def test_mixed_precision_uses_bfloat16_products_and_float32_weights(model_name):
    model = tcnjax.create(model_name, 8, 1, dtype="bfloat16")
    head = tcnjax.TokenHead(model, 5, tied=model_name == "tcn")
    result = train_on_previous_token(head)
    assert result.summary["valid"] > 0.95
    assert {leaf.dtype.name for leaf in jax.tree.leaves(result.variables)} == {"float32"}
    jaxpr = jax.make_jaxpr(head.apply)(result.variables, TOKENS)
    operand_dtypes = {
        operand.aval.dtype.name
        for equation in iterate_equations(jaxpr)
        if equation.primitive.name in ("dot_general", "conv_general_dilated")
        for operand in equation.invars
    }
    assert operand_dtypes == {"bfloat16"}
    assert jaxpr.out_avals[0].dtype == np.float32
