"""Tests that `fit` and the `tcnjax fit` command resume from a checkpoint directory."""

import signal

import chex
import numpy as np
import pytest
from sklearn.base import clone

import tcnjax
from tcnjax.cli.main import run_command
from tcnjax.training.progress import Progress
from tests.helpers import SMALL_ESTIMATOR_SETTINGS, make_tone_recordings

pytestmark = pytest.mark.xdist_group("resuming fits")
SETTINGS = SMALL_ESTIMATOR_SETTINGS | {"steps": 3, "ensemble": 2, "verbose": True}
SERIES = np.sin(np.arange(120) / 3) + np.random.default_rng(0).normal(0, 0.3, 120)


def interrupt_fit(estimator, fit_arguments, directory, report_count):
    """Sends SIGINT at progress report number `report_count`, and returns the step it reports."""
    reported_steps = []

    def record_report(self, step, text):
        reported_steps.append(step)
        if len(reported_steps) == report_count:
            signal.raise_signal(signal.SIGINT)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "report_step", record_report)
        estimator.fit(*fit_arguments, folder=directory)
    return reported_steps[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "fit_arguments", "report_count"),
    [
        (tcnjax.Classifier(**SETTINGS, class_weight={np.int64(0): 2}), make_tone_recordings(30), 4),
        (tcnjax.Forecaster(2, **SETTINGS | {"steps": 4}), (SERIES,), 6),
    ],
    ids=["classifier", "forecaster"],
)
@pytest.mark.usefixtures("default_signal_handlers")
def test_fit_interrupted_in_second_member_resumes_to_uninterrupted_result(
    estimator, fit_arguments, report_count, tmp_path, capsys
):
    interrupted_step = interrupt_fit(clone(estimator), fit_arguments, tmp_path, report_count)
    assert (tmp_path / "fit/member-0/result.json").exists()
    resumed = clone(estimator).fit(*fit_arguments, folder=tmp_path)
    assert f"resuming at step {interrupted_step}" in capsys.readouterr().err

    uninterrupted = clone(estimator).fit(*fit_arguments)
    chex.assert_trees_all_equal(resumed.members_, uninterrupted.members_)
    resumed_record = resumed._encode_model().record
    expected_record = uninterrupted._encode_model().record
    # The histories contain durations, which are not reproducible.
    resumed_record.training.histories = expected_record.training.histories
    assert resumed_record == expected_record

    with pytest.raises(tcnjax.RunFolderError, match="ensemble was 2, now 3"):
        clone(estimator).set_params(ensemble=3).fit(*fit_arguments, folder=tmp_path)
    with pytest.raises(tcnjax.RunFolderError, match="training data was"):
        clone(estimator).fit(*(array[::-1] for array in fit_arguments), folder=tmp_path)
    with pytest.raises(tcnjax.SettingsError, match="random_state"):
        clone(estimator).set_params(random_state=None).fit(*fit_arguments, folder=tmp_path)


@pytest.mark.slow
def test_command_reproduces_time_limited_fit_from_checkpoints(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savez("series.npz", SERIES)
    command_line = (
        "fit series.npz --task forecast --horizon 2 --features 8 --layers 2 --steps 4 "
        "--ensemble 3 --time-budget 0.001 --checkpoints checkpoints"
    )
    run_command(f"{command_line} --out original".split())
    assert "step " in capsys.readouterr().err
    run_command(f"{command_line} --out repeated".split())
    assert "step " not in capsys.readouterr().err

    original_members = tcnjax.load("original").members_
    assert len(original_members) == 1
    chex.assert_trees_all_equal(tcnjax.load("repeated").members_, original_members)
    with pytest.raises(tcnjax.SettingsError, match="outside --out"):
        run_command(f"{command_line} --out original --checkpoints original/checkpoints".split())
