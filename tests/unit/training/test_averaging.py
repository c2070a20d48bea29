"""Tests of the moving average of the weights."""

import dataclasses

import optax
import pytest

from tests.helpers import assert_close
from tests.unit.training.helpers import FULL_BATCH_SGD, train_on_constant_target

WARMUP_STEP_SIZES = [9 / 10, 9 / 11, 9 / 12]
"""The weight of the new parameters in the average, after each of the first three updates."""


def train_and_get_variables(**changes):
    """Returns the variables after training with `FULL_BATCH_SGD`, modified by `changes`."""
    return train_on_constant_target(dataclasses.replace(FULL_BATCH_SGD, **changes)).variables


@pytest.mark.parametrize("step_count", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_average_includes_every_update(step_count):
    expected = train_and_get_variables(learning_rate=1e-30)  # Equal to the initial variables.
    for step, step_size in enumerate(WARMUP_STEP_SIZES[:step_count], start=1):
        expected = optax.incremental_update(
            train_and_get_variables(epochs=step), expected, step_size
        )
    assert_close(train_and_get_variables(epochs=step_count, average=0.5), expected, 1e-6)
