"""Tests of the detection of corrupt checkpoints, and of the fallback to the previous one."""

import shutil

import orbax.checkpoint as ocp
import pytest

import tcnjax
from tcnjax.training.checkpoints import CheckpointStore
from tests.helpers import read_metrics
from tests.unit.training.reference_run import (
    REFERENCE_RUN_GROUP,
    assert_runs_equal,
    train_in_directory,
    truncate_files,
)

pytestmark = REFERENCE_RUN_GROUP


def modify_weight(checkpoint_path):
    """Changes one weight, but not the stored checksum. Orbax itself detects no error."""
    checkpointer = CheckpointStore(checkpoint_path.parent).checkpointer
    stored = checkpointer.restore(checkpoint_path)
    stored["arrays"]["state"]["variables"]["params"]["readout"]["bias"] += 1
    items = ocp.args.Composite(
        arrays=ocp.args.StandardSave(stored["arrays"]), record=ocp.args.JsonSave(stored["record"])
    )
    checkpointer.save(checkpoint_path, args=items, force=True)


def delete_record(checkpoint_path):
    """Deletes the JSON part of a checkpoint."""
    shutil.rmtree(checkpoint_path / "record")


@pytest.mark.parametrize("corrupt_checkpoint", [truncate_files, modify_weight, delete_record])
def test_corrupt_checkpoint_falls_back_to_previous_one(
    corrupt_checkpoint, interrupted_directory, expected_result
):
    checkpoints_directory = interrupted_directory / "checkpoints"
    corrupt_checkpoint(checkpoints_directory / "21")
    with pytest.warns(tcnjax.DataWarning, match=r"checkpoints/21 is corrupt.*of step 18"):
        result = train_in_directory(interrupted_directory)
    assert_runs_equal(result, expected_result, interrupted_directory)
    assert sorted(path.name for path in checkpoints_directory.iterdir()) == ["30", "33"]


def test_run_without_valid_checkpoint_raises_and_overwrites_nothing(interrupted_directory):
    truncate_files(interrupted_directory / "checkpoints")
    expected_message = r"21 is corrupt.*18 is corrupt.*restart training"
    with pytest.raises(tcnjax.RunFolderError, match=expected_message):
        train_in_directory(interrupted_directory)
    assert len(read_metrics(interrupted_directory)) == 2
