"""Tests of the argument validation and the predefined studies of `experiments.sweep`."""

import jax
import pytest

import tcnjax
from experiments import sweep
from experiments.result_files import RESULTS_DIRECTORY, read_result
from experiments.studies import STUDIES
from tests.unit.experiments.helpers import SMALL_SWEEP_FLAGS


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--grid clip", "SETTING=A,B"),
        ("--grid clip=1,x", "expected a number"),
        ("--seed 3", "from 0"),
    ],
)
def test_invalid_flags_are_rejected_before_training(flags, expected_message, tmp_path):
    with pytest.raises(tcnjax.SettingsError, match=expected_message):
        sweep.main(f"{SMALL_SWEEP_FLAGS} {flags} --out {tmp_path}".split())
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_studies_produce_the_command_of_every_result_file(tmp_path, monkeypatch):
    recorded_results = [read_result(path) for path in RESULTS_DIRECTORY.glob("*.json")]
    study_commands = set()

    def record_command(config):
        study_commands.add(config.command)
        return recorded_results[0]

    monkeypatch.setattr(sweep, "run_sweep", record_command)
    monkeypatch.setattr(jax, "clear_caches", lambda: None)
    sweep.main(["--study", *STUDIES, "--out", str(tmp_path), "--results", str(tmp_path)])
    assert {result.command for result in recorded_results} <= study_commands


@pytest.mark.parametrize("flags", ["--seeds 3", "--epochs 2", "--preset best"])
def test_study_rejects_other_settings(flags):
    with pytest.raises(tcnjax.SettingsError, match="its own settings"):
        sweep.main(f"--study paper {flags}".split())
