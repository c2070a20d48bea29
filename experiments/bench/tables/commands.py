"""The table "commands", which measures the overhead and the startup time of `experiments.run`."""

import contextlib
import io
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

from experiments import run
from experiments.bench.cases import StepFunction, make_adding_case
from experiments.bench.config import BenchmarkConfig
from experiments.bench.implementations.tcnjax_step import build_step
from experiments.bench.timing import measure_step_seconds
from experiments.bench.workers import start_worker
from experiments.markdown import TableRows

EXAMPLE_COUNTS = {"tcn": 16_000, "ltrnn_sfm": 6_400}
"""The size of the adding problem's training set for each model."""

REPETITION_COUNT = 3
BASELINE_ROUND_COUNT = 8
"""The number of timing rounds of the baseline, which is the training step without the trainer."""


def generate_table(config: BenchmarkConfig) -> TableRows:
    """Yields the duration of an epoch relative to its training steps, and the startup times."""
    yield "Measurement", "Seconds", "Ratio to the training steps alone (range)"
    for model_name, example_count in EXAMPLE_COUNTS.items():
        flags = f"--task adding --model {model_name} --examples {example_count}"
        with start_worker() as worker:
            measurements = [
                worker.submit(_measure_epoch, flags, model_name).result()
                for _ in range(REPETITION_COUNT)
            ]
        seconds, ratios = np.array(measurements).T
        yield (
            f"One epoch of `{flags}`",
            f"{np.median(seconds):.1f}",
            f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})",
        )
    startup_seconds: dict[str, list[float]] = {"empty": [], "warm": []}
    for _ in range(REPETITION_COUNT):
        with tempfile.TemporaryDirectory() as cache_directory:
            startup_seconds["empty"].append(_measure_startup_seconds(cache_directory))
            startup_seconds["warm"].append(_measure_startup_seconds(cache_directory))
    for cache_state, durations in startup_seconds.items():
        title = f"Time to the first steps on `digits`, {cache_state} cache"
        yield title, f"{np.median(durations):.1f}", ""


@cache
def _build_baseline_step(model_name: str) -> tuple[StepFunction, int]:
    """Returns the compiled training step without the trainer, and the steps per epoch."""
    case = make_adding_case(model_name)
    run_step = build_step(case)
    run_step()
    return run_step, math.ceil(EXAMPLE_COUNTS[model_name] / case.batch_size)


def _measure_epoch(flags: str, model_name: str) -> tuple[float, float]:
    """Returns the seconds of a run's second epoch, and their ratio to its training steps alone.

    The epoch includes validation and five checkpoints, but no compilation.
    """
    run_baseline_step, steps_per_epoch = _build_baseline_step(model_name)
    with (
        tempfile.TemporaryDirectory() as run_directory,
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        run.main([*flags.split(), "--epochs", "2", "--no-test", "--out", run_directory])
        metric_lines = Path(run_directory, "metrics.jsonl").read_text().splitlines()
    first_epoch, second_epoch = map(json.loads, metric_lines)
    epoch_seconds = second_epoch["seconds"] - first_epoch["seconds"]
    step_seconds = [measure_step_seconds(run_baseline_step) for _ in range(BASELINE_ROUND_COUNT)]
    return epoch_seconds, epoch_seconds / steps_per_epoch / float(np.mean(step_seconds))


def _measure_startup_seconds(cache_directory: str) -> float:
    """Returns the time from the start of `experiments.run` to its first progress line."""
    command = [sys.executable, "-m", "experiments.run", "--task", "digits", "--model", "ltrnn_sfm"]
    environment = os.environ | {"XDG_CACHE_HOME": cache_directory}
    start_time = time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as run_directory,
        subprocess.Popen(
            [*command, "--out", run_directory], env=environment, stderr=subprocess.PIPE
        ) as process,
    ):
        next(line for line in process.stderr or () if line.startswith(b"step "))
        process.kill()
        return time.perf_counter() - start_time
