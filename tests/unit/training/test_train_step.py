"""Tests of the gradients, microbatches and constraints of the train step."""

import dataclasses

import jax
import numpy as np
import optax
import pytest

import tcnjax
from tcnjax import Examples, Splits, TrainSettings
from tests.helpers import (
    assert_close,
    get_devices,
    make_normal_array,
    make_random_variables,
)
from tests.unit.training.helpers import SMALL_TCN, compute_reference_loss, make_padded_examples

DEVICE_LAYOUTS = [("jit", 1), ("jit", 4), ("pmap", 4)]


@pytest.mark.parametrize(
    "head",
    [
        pytest.param(tcnjax.ClassHead(SMALL_TCN, 2), id="tcn"),
        pytest.param(
            tcnjax.StepHead(tcnjax.LTRNNSFM(3, 2, frequencies=2), 1),
            id="ltrnn_sfm-per-step",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            tcnjax.ClassHead(tcnjax.GRU(3, norm="batch"), 2),
            id="batch-norm",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_gradients_match_reference_on_every_device_layout(head):
    # With 10 rows, the fourth device gets one example and two padding rows.
    examples, variables = make_padded_examples(head, 10), make_random_variables(head, 2)

    def compute_loss(params):
        return compute_reference_loss(head, variables | {"params": params}, examples, train=True)

    compute_gradients = jax.jit(jax.grad(compute_loss, has_aux=True))
    expected_gradients, expected_batch_stats = compute_gradients(variables["params"])
    # One SGD step reveals the gradient's magnitude, which Adam would normalize.
    settings = TrainSettings(epochs=1, optimizer="sgd", learning_rate=0.05, schedule="constant")
    for parallel, device_count in DEVICE_LAYOUTS:
        trained_variables = tcnjax.train(
            head,
            Splits(examples, examples),
            settings,
            variables=variables,
            parallel=parallel,
            devices=get_devices(device_count),
        ).variables
        gradients = jax.tree.map(
            lambda initial, trained: (initial - trained) / settings.learning_rate,
            variables["params"],
            trained_variables.pop("params"),
        )
        assert_close(gradients, expected_gradients)
        assert_close(trained_variables, expected_batch_stats)


@pytest.mark.parametrize(
    ("parallel", "device_count"),
    [
        ("jit", 1),
        pytest.param("jit", 4, marks=pytest.mark.slow),
        pytest.param("pmap", 4, marks=pytest.mark.slow),
    ],
)
def test_microbatch_updates_equal_full_batch_updates(parallel, device_count):
    # Rows have different numbers of predictions, and the last batch has an empty microbatch.
    head = tcnjax.StepHead(SMALL_TCN, 1)
    data = Splits(make_padded_examples(head, 22), make_padded_examples(head, 5, seed=1))
    settings = TrainSettings(epochs=2, batch_size=10, optimizer="sgd", learning_rate=0.1, clip=3)
    expected = tcnjax.train(head, data, settings, devices=get_devices(1))
    result = tcnjax.train(
        head,
        data,
        dataclasses.replace(settings, microbatches=3),
        parallel=parallel,
        devices=get_devices(device_count),
    )
    assert_close(result.variables, expected.variables)
    expected_loss = expected.history[-1]["train_loss"]
    assert result.history[-1]["train_loss"] == pytest.approx(expected_loss, rel=1e-5)


@pytest.mark.slow
def test_batch_statistics_update_once_per_microbatch():
    head = tcnjax.ValueHead(tcnjax.RNN(2, norm="batch"))
    # Identical rows give every microbatch the statistics of the full batch.
    examples = Examples(np.tile(make_normal_array(0, 1, 5, 2), (4, 1, 1)), np.ones(4))

    def train_and_get_batch_stats(**options):
        settings = TrainSettings(optimizer="sgd", learning_rate=1e-20, **options)
        return tcnjax.train(head, Splits(examples, None), settings).variables["batch_stats"]

    assert_close(
        train_and_get_batch_stats(epochs=1, microbatches=2), train_and_get_batch_stats(epochs=2)
    )


@pytest.mark.slow
def test_label_smoothing_applies_only_to_training_loss():
    head = tcnjax.ClassHead(SMALL_TCN, 2)
    examples, variables = make_padded_examples(head, 9), make_random_variables(head, 2)
    settings = TrainSettings(epochs=1, optimizer="sgd", learning_rate=1e-20, label_smoothing=0.2)
    (row,) = tcnjax.train(head, Splits(examples, examples), settings, variables=variables).history
    logits = head.apply(variables, examples.x, examples.lengths)
    for split, distributions in (("train", np.eye(2) * 0.8 + 0.1), ("valid", np.eye(2))):
        expected = optax.softmax_cross_entropy(logits, distributions[examples.y]).mean()
        assert row[f"{split}_loss"] == pytest.approx(float(expected), rel=1e-5)


@pytest.mark.slow
def test_recurrent_weights_are_clipped_to_recurrent_bound():
    head = tcnjax.ValueHead(tcnjax.IndRNN(4, recurrent_bound=0.5))
    examples = Examples(np.ones((8, 5, 1), np.float32), np.full(8, 100.0))
    settings = TrainSettings(epochs=20, learning_rate=0.1)
    result = tcnjax.train(head, Splits(examples, examples), settings)
    assert np.abs(result.variables["params"]["model"]["layer_0"]["u"]).max() == 0.5
