"""End-to-end tests of training with `python -m experiments.run`."""

import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest

from tests.helpers import REPOSITORY_ROOT
from tests.unit.experiments.helpers import SMALL_RUN_FLAGS, run_experiment_command


def run_with_terminal_stderr(command, environment):
    """Runs `command` with a pseudo-terminal as stderr, and returns its exit status and stderr."""
    reader_fd, terminal_fd = pty.openpty()
    with subprocess.Popen(
        command, cwd=REPOSITORY_ROOT, stderr=terminal_fd, env=environment
    ) as process:
        os.close(terminal_fd)
        stderr = b""
        with contextlib.suppress(OSError):  # On Linux, reading a closed terminal raises EIO.
            while chunk := os.read(reader_fd, 4096):
                stderr += chunk
    os.close(reader_fd)
    return process.returncode, stderr


@pytest.mark.slow
def test_run_on_terminal_shows_progress_bar_and_writes_result(tmp_path, tmp_path_factory):
    cache_directory = tmp_path_factory.mktemp("cache")
    arguments = f"-m experiments.run --task digits --model ltrnn_sfm --epochs 5 --out {tmp_path}"
    environment = {"TERM": "xterm", "COLUMNS": "120", "XDG_CACHE_HOME": str(cache_directory)}
    exit_status, stderr = run_with_terminal_stderr(
        [sys.executable, *arguments.split()], os.environ | environment
    )
    assert exit_status == 0
    assert b"100%" in stderr and b"0:00:00" in stderr and b"step " not in stderr
    result = json.loads((tmp_path / "result.json").read_text())
    expected = {
        "task": "digits",
        "model": "ltrnn_sfm",
        "preset": "paper",
        "seed": 0,
        "metric": "accuracy",
    }
    assert result.items() >= expected.items()
    assert 0.8 < result["valid"] <= 1 and 0.8 < result["test"] <= 1
    assert result["parameters"] > 0 and result["seconds"] > 0
    if sys.platform == "linux":
        assert list(cache_directory.glob("tcnjax/compiled/jit__train_batches*"))


def test_run_applies_overrides_and_reuses_default_directory(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    overrides = "--no-residual --gated first --clip 0.5 --dilations none --dtype none"
    flags = f"{SMALL_RUN_FLAGS} --no-test {overrides}"
    run_experiment_command(flags)
    stdout, stderr = capsys.readouterr()
    assert "test not scored" in stdout and "step 6/6" in stderr and "\x1b" not in stderr
    (run_directory,) = (tmp_path / "runs").iterdir()
    settings = json.loads((run_directory / "settings.json").read_text())["settings"]
    expected = {"length": 12, "channels": [4, 4], "residual": False, "gated": "first", "clip": 0.5}
    assert settings.items() >= expected.items()

    # These flags do not change the run's directory, so the finished run is only reported again.
    run_experiment_command(f"{flags} --parallel pmap --data-dir elsewhere")
    assert capsys.readouterr() == (stdout, "")
