"""Tests of resuming a run from its directory."""

import chex
import pytest

import tcnjax
from tcnjax.training.progress import Progress
from tests.helpers import assert_close, drop_timings, get_devices
from tests.unit.training.helpers import OPPOSITE_TARGET_EXAMPLES, train_on_constant_target
from tests.unit.training.reference_run import (
    REFERENCE_RUN_GROUP,
    assert_runs_equal,
    call_at_step,
    raise_keyboard_interrupt,
    train_in_directory,
    truncate_files,
)

pytestmark = REFERENCE_RUN_GROUP


def test_moved_directory_resumes_to_identical_result(
    interrupted_directory, expected_result, capsys
):
    result = train_in_directory(interrupted_directory)
    assert "resuming at step 21" in capsys.readouterr().err
    assert_runs_equal(result, expected_result, interrupted_directory)


def test_finished_run_is_restored_without_checkpoints(finished_directory, expected_result, capsys):
    truncate_files(finished_directory / "checkpoints")
    result = train_in_directory(finished_directory)
    assert not capsys.readouterr().err
    assert result.summary == expected_result.summary
    assert result.history == expected_result.history
    chex.assert_trees_all_equal(result.variables, expected_result.variables)


def test_missing_weights_are_recovered_from_last_checkpoint(finished_directory, expected_result):
    (finished_directory / "weights.safetensors").unlink()
    with pytest.raises(tcnjax.RunFolderError, match=r"delete result\.json"):
        train_in_directory(finished_directory)
    (finished_directory / "result.json").unlink()
    assert_runs_equal(train_in_directory(finished_directory), expected_result, finished_directory)


@pytest.mark.slow
def test_run_resumes_on_more_devices(interrupted_directory, expected_result):
    result = train_in_directory(interrupted_directory, devices=get_devices(3))
    assert_close(result.variables, expected_result.variables)


@pytest.mark.slow
def test_run_with_plateau_average_and_augment_resumes_to_identical_history(tmp_path, monkeypatch):
    settings = tcnjax.TrainSettings(epochs=8, batch_size=3, schedule="plateau", average=0.9)

    def add_noise(x, y, rng):
        return x + rng.normal(size=x.shape), y

    def train_model(**options):
        return train_on_constant_target(settings, valid=OPPOSITE_TARGET_EXAMPLES, **options)

    expected = train_model(augment=add_noise)
    with call_at_step(16, raise_keyboard_interrupt), pytest.raises(KeyboardInterrupt):
        train_model(folder=tmp_path, augment=add_noise)

    reported_steps = []
    monkeypatch.setattr(
        Progress, "report_step", lambda self, step, status: reported_steps.append(step)
    )
    result = train_model(folder=tmp_path, augment=add_noise)
    assert reported_steps[0] == 17
    assert drop_timings(result.history) == drop_timings(expected.history)
    with pytest.raises(tcnjax.RunFolderError, match="augmented was True"):
        train_model(folder=tmp_path)
