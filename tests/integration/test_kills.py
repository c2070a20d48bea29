"""Tests that a run recovers from SIGKILL at random times. TCNJAX_KILLS sets the number of kills."""

import itertools
import os
import random
import re
import signal
import time

import pytest

from tests.helpers import drop_timings, read_metrics, start_process

EXPERIMENT_COMMAND = (
    "experiments.run --task adding --model tcn --length 12 --examples 200 --epochs 20 --features 4 "
    "--layers 2 --kernel-size 3 --dropout 0.1 --schedule plateau --learning-rate 0.03 "
    "--average 0.9 --augment"
)
TOTAL_STEPS = 140
TEMPORARY_CHECKPOINT_PATTERN = "checkpoints/*-tmp*"


def start_experiment(run_directory):
    """Starts or resumes the experiment in a subprocess."""
    return start_process(f"{EXPERIMENT_COMMAND} --out {run_directory}")


def finish_experiment(run_directory):
    """Runs the experiment to completion, and returns the bytes of its weights and its metrics."""
    checkpoint_step = get_last_checkpoint_step(run_directory)
    with start_experiment(run_directory) as process:
        output = process.communicate()[0]
    assert process.returncode == 0, output
    has_resumed = f"resuming at step {checkpoint_step}\n" in output
    assert has_resumed == (0 < checkpoint_step < TOTAL_STEPS)
    weights = (run_directory / "weights.safetensors").read_bytes()
    return weights, drop_timings(read_metrics(run_directory))


def get_last_checkpoint_step(run_directory):
    """Returns the step of the newest complete checkpoint, or 0 if there is none."""
    names = [path.name for path in run_directory.glob("checkpoints/*")]
    return max((int(name) for name in names if name.isdecimal()), default=0)


def wait_for_checkpoint_write(process, run_directory, rng):
    """Returns up to 30 ms after `process` starts to write a checkpoint, or exits."""
    existing_paths = set(run_directory.glob("checkpoints/*"))
    while process.poll() is None:
        if set(run_directory.glob(TEMPORARY_CHECKPOINT_PATTERN)) - existing_paths:
            break
        time.sleep(0.001)
    time.sleep(rng.uniform(0, 0.03))


def wait_for_first_output(process, run_directory, rng):
    """Returns up to 1.5 seconds after `process` prints its first line."""
    process.stdout.readline()
    time.sleep(rng.uniform(0, 1.5))


def wait_for_random_delay(process, run_directory, rng):
    """Returns after up to 8 seconds."""
    time.sleep(rng.uniform(0, 8))


@pytest.mark.slow
def test_killed_runs_finish_with_identical_weights_and_metrics(tmp_path):
    expected = finish_experiment(tmp_path / "uninterrupted")
    _, expected_metrics = expected
    assert [row["epoch"] for row in expected_metrics] == list(range(1, 21))

    rng = random.Random(0)
    wait_functions = itertools.cycle(
        [wait_for_first_output, wait_for_checkpoint_write, wait_for_random_delay]
    )
    kill_count = interrupted_write_count = run_index = 0
    while kill_count < int(os.environ.get("TCNJAX_KILLS", 3)):
        run_directory = tmp_path / str(run_index)
        checkpoint_step = get_last_checkpoint_step(run_directory)
        wait_before_kill = next(wait_functions)
        with start_experiment(run_directory) as process:
            wait_before_kill(process, run_directory, rng)
            process.kill()
            output = process.communicate()[0]
        assert process.returncode in (0, -signal.SIGKILL), output
        assert "corrupt" not in output
        assert get_last_checkpoint_step(run_directory) >= checkpoint_step
        assert all(int(step) > checkpoint_step for step in re.findall(r"step (\d+)/", output))
        kill_count += process.returncode != 0
        interrupted_write_count += any(run_directory.glob(TEMPORARY_CHECKPOINT_PATTERN))
        if (run_directory / "result.json").exists():
            assert finish_experiment(run_directory) == expected
            run_index += 1
    assert finish_experiment(tmp_path / str(run_index)) == expected
    # With few kills, each may arrive after the checkpoint is complete.
    assert interrupted_write_count or kill_count < 20
    print(
        f"{kill_count} kills over {run_index + 1} runs; "
        f"{interrupted_write_count} interrupted the writing of a checkpoint"
    )
