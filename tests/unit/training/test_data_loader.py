"""Tests of the batching and augmentation of training examples."""

import pytest

import tcnjax
from tests.helpers import assert_close, make_random_variables
from tests.unit.training.helpers import (
    CONSTANT_TARGET_EXAMPLES,
    CONSTANT_TARGET_HEAD,
    FULL_BATCH_SGD,
    SMALL_TCN,
    compute_reference_loss,
    make_padded_examples,
    train_on_constant_target,
)


@pytest.mark.slow
def test_epoch_includes_every_example_once():
    head = tcnjax.ClassHead(SMALL_TCN, 2)
    examples, variables = make_padded_examples(head, 23), make_random_variables(head, 2)
    # A negligible learning rate keeps the weights, and so each example's loss, constant.
    settings = tcnjax.TrainSettings(epochs=1, batch_size=7, optimizer="sgd", learning_rate=1e-20)
    (row,) = tcnjax.train(head, (examples, examples), settings, variables=variables).history
    expected_loss, _ = compute_reference_loss(head, variables, examples)
    assert row["train_loss"] == pytest.approx(float(expected_loss), rel=1e-5)


def test_augment_applies_only_to_training_batches():
    examples = CONSTANT_TARGET_EXAMPLES
    result = train_on_constant_target(
        FULL_BATCH_SGD, valid=examples, augment=lambda x, y, rng: (2 * x, -y)
    )
    augmented = tcnjax.Examples(2 * examples.x, -examples.y)
    expected = tcnjax.train(CONSTANT_TARGET_HEAD, (augmented, examples), FULL_BATCH_SGD, quiet=True)
    assert_close(result.variables, expected.variables, 0)
    assert result.summary["valid"] == expected.summary["valid"]


def test_augment_that_changes_shape_is_rejected():
    with pytest.raises(tcnjax.DataError, match="augment must return x and y of shapes"):
        train_on_constant_target(FULL_BATCH_SGD, augment=lambda x, y, rng: (x[:, :1], y))
