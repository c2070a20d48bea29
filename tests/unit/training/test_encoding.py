"""Tests of the conversion between the trainer's types and the stored format."""

import dataclasses

import chex
import jax
import numpy as np
import pytest

from tcnjax import TrainSettings
from tcnjax.training import encoding
from tcnjax.training.run_log import RunLog
from tcnjax.training.train_step import TrainState


def make_train_state(settings):
    """Returns the initial state of a model with a single parameter."""
    params = {"kernel": np.float32([2])}
    return TrainState(np.int32(0), {"params": params}, settings.make_optimizer(9).init(params))


def test_encode_settings_includes_every_field_except_microbatches():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class CustomSettings(TrainSettings):
        momentum: float = 0.9

    settings = CustomSettings(warmup=0.1, weight_decay=0.2, label_smoothing=0.3, average=0.4)
    expected = dataclasses.asdict(settings)
    del expected["microbatches"]
    assert encoding.encode_settings(settings) == expected


def test_encode_train_state_uses_stored_key_paths():
    stored = encoding.encode_train_state(make_train_state(TrainSettings(average=0.9)))
    key_paths = [
        jax.tree_util.keystr(path, simple=True, separator="/")
        for path, _ in jax.tree.leaves_with_path(stored)
    ]
    assert key_paths == [
        "step",
        "variables/params/kernel",
        "optimizer/0/steps",
        "optimizer/0/params/kernel",
        "optimizer/2/count",
        "optimizer/2/mu/kernel",
        "optimizer/2/nu/kernel",
        "optimizer/4/count",
    ]


@pytest.mark.parametrize("average", [0.0, 0.9])
def test_train_state_round_trips(average):
    state = make_train_state(TrainSettings(average=average))
    decoded = encoding.decode_train_state(encoding.encode_train_state(state), template=state)
    chex.assert_trees_all_equal(decoded, state)


def test_run_log_round_trips_through_stored_keys():
    log = RunLog(
        history=[{"epoch": 1}],
        epoch_totals={"count": 8.0},
        best_epoch=1,
        checkpoint_seconds=2.5,
        skipped_step_count=3,
    )
    record = encoding.encode_run_log(log)
    assert record == {
        "history": [{"epoch": 1}],
        "epoch_totals": {"count": 8.0},
        "best_epoch": 1,
        "seconds": 2.5,
        "skipped": 3,
    }
    assert encoding.decode_run_log(record) == log
