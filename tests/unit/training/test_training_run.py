"""Tests of the checkpoint interval and the divergence check of the training loop."""

import dataclasses

import chex
import numpy as np
import pytest

import tcnjax
from tcnjax.training.checkpoints import CheckpointStore
from tcnjax.training.run_directory import RunDirectory
from tests.unit.training.reference_run import REFERENCE_RUN_GROUP, SETTINGS, train_in_directory

pytestmark = REFERENCE_RUN_GROUP


@pytest.mark.slow
def test_checkpoint_interval_is_at_most_one_tenth_of_run(tmp_path, monkeypatch):
    checkpoint_steps = [0]

    def record_step(directory, step, arrays, record):
        checkpoint_steps.append(step)

    monkeypatch.setattr(RunDirectory, "save_checkpoint", record_step)
    train_in_directory(tmp_path, settings=dataclasses.replace(SETTINGS, epochs=2))
    assert checkpoint_steps[-1] == 22
    assert np.diff(checkpoint_steps).max() <= 2.2  # One tenth of the 22 steps.


def test_divergence_raises_and_keeps_last_finite_checkpoint(tmp_path):
    settings = tcnjax.TrainSettings(
        epochs=3, batch_size=4, optimizer="sgd", learning_rate=30, schedule="constant"
    )
    for _ in range(2):  # The second call resumes from the checkpoint.
        with pytest.raises(tcnjax.DivergedError, match=r"at step \d+\. Likely causes: .*is kept"):
            train_in_directory(tmp_path, settings=settings)
    arrays, _ = CheckpointStore(tmp_path / "checkpoints").restore(template=None)
    chex.assert_tree_all_finite(arrays)
    assert not (tmp_path / "result.json").exists()
