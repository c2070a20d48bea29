"""Tests of the errors and warnings that `tcnjax.train` issues before it trains."""

import dataclasses

import numpy as np
import pytest

import tcnjax
from tcnjax import Examples, Splits, TrainSettings
from tests.helpers import make_normal_array
from tests.unit.training.helpers import SMALL_TCN, make_padded_examples, train_on_constant_target

CLASS_HEAD = tcnjax.ClassHead(SMALL_TCN, 2)
VALUE_HEAD = tcnjax.ValueHead(SMALL_TCN)
EXAMPLES = make_padded_examples(CLASS_HEAD, 3)


@pytest.mark.slow
def test_short_receptive_field_warns():
    head = tcnjax.ClassHead(tcnjax.TCN((2,), 2), 2)
    examples = make_padded_examples(head, 30)
    with pytest.warns(UserWarning, match="receptive field is 3 steps but the task needs 9"):
        tcnjax.train(head, Splits(examples, examples), TrainSettings(epochs=1))


def test_model_without_head_is_rejected():
    with pytest.raises(tcnjax.SettingsError, match=r"ClassHead\(TCN"):
        tcnjax.train(SMALL_TCN, (EXAMPLES, EXAMPLES))


def test_inputs_without_feature_axis_are_rejected():
    examples = Examples(make_normal_array(0, 3, 9), [0, 1, 0])
    with pytest.raises(tcnjax.DataError, match=r"shape \(3, 9\); x\[..., None\]"):
        tcnjax.train(CLASS_HEAD, (examples, examples))


def test_tuple_as_validation_set_is_rejected():
    with pytest.raises(tcnjax.DataError, match="validation examples must be"):
        tcnjax.train(CLASS_HEAD, (EXAMPLES, (EXAMPLES.x, EXAMPLES.y)))


def test_fraction_as_split_size_is_rejected():
    with pytest.raises(tcnjax.SettingsError, match="an integer"):
        EXAMPLES.split(0.2)


def test_batch_norm_with_per_step_head_is_rejected():
    head = tcnjax.StepHead(tcnjax.GRU(3, norm="batch"), 1)
    examples = make_padded_examples(head, 4)
    with pytest.raises(tcnjax.SettingsError, match="future"):
        tcnjax.train(head, Splits(examples, examples))


def test_plateau_schedule_without_validation_set_is_rejected():
    with pytest.raises(tcnjax.SettingsError, match="validation loss"):
        train_on_constant_target(TrainSettings(schedule="plateau"), valid=None)


@pytest.mark.parametrize(
    ("head", "y", "expected_message"),
    [
        (CLASS_HEAD, [0, 1, 2], "test examples, labels must be integers from 0 to 1, got 2"),
        (CLASS_HEAD, [0, 1, -1], "got -1"),
        (CLASS_HEAD, [0.0, 1.0, 0.5], "dtype float64"),
        (VALUE_HEAD, [0, 1, np.nan], "NaN"),
        (VALUE_HEAD, np.zeros((3, 2)), r"shape \(3, 1\)"),
    ],
)
def test_invalid_test_targets_are_rejected_before_training(head, y, expected_message):
    with pytest.raises(tcnjax.DataError, match=expected_message):
        tcnjax.train(head, Splits(EXAMPLES, EXAMPLES, dataclasses.replace(EXAMPLES, y=y)))
