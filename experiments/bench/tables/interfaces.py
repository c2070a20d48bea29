"""The tables "trainer" and "models", which time every model through each user interface.

The array sizes are deliberately ones that the implementations were not tuned for.
"""

import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import tcnjax
from experiments.bench.cases import BenchmarkCase
from experiments.bench.config import BenchmarkConfig
from experiments.bench.formatting import format_duration
from experiments.bench.implementations.tcnjax_step import build_step, make_head
from experiments.bench.timing import measure_step_seconds
from experiments.bench.workers import run_in_worker, start_worker
from experiments.markdown import TableRows

TRAINER_BATCH_SIZES = (1, 101)
SECONDS_PER_EPOCH = 0.5
"""The approximate duration of a timed epoch, which determines its number of steps."""

RECORDING_SHAPE = (131, 7)
"""The time steps and the features of each recording that the classifier reads."""
LOOKBACK = 301
TASK_FLAGS = {"classify": "", "forecast": f"--horizon 23 --lookback {LOOKBACK}"}


def generate_trainer_table(config: BenchmarkConfig) -> TableRows:
    """Yields the time of a training step as a `jax.jit` of `apply`, and within `tcnjax.train`."""
    column_titles = [
        f"Batch {batch_size}: {interface}"
        for batch_size in TRAINER_BATCH_SIZES
        for interface in ("`apply`", "trainer")
    ]
    yield "Model", *column_titles
    for name in config.model_names:
        model = tcnjax.create(name, features=53)
        cases = [
            BenchmarkCase(model, batch_size, length=257, input_features=7)
            for batch_size in TRAINER_BATCH_SIZES
        ]
        with start_worker() as worker:
            duration_pairs = list(worker.map(_measure_jit_and_trainer_steps, cases))
        yield (
            f"`{name}`",
            *(format_duration(seconds) for pair in duration_pairs for seconds in pair),
        )


def generate_models_table(config: BenchmarkConfig) -> TableRows:
    """Yields the time of the `fit` and `predict` commands, and of the saved estimator's methods."""
    yield (
        "Model", "Task", "`tcnjax fit`", "`tcnjax predict`", "`predict`, 1 input",
        "`predict`, 1,000 inputs", "Stream `update`",
    )  # fmt: skip
    for name in config.model_names:
        for task in TASK_FLAGS:
            yield f"`{name}`", task, *_measure_estimator(name, task)


def _measure_jit_and_trainer_steps(case: BenchmarkCase) -> tuple[float, float]:
    """Returns the seconds per training step without and with `tcnjax.train`."""
    run_step = build_step(case)
    run_step()
    steps_per_epoch = math.ceil(SECONDS_PER_EPOCH / measure_step_seconds(run_step))
    result = tcnjax.train(
        make_head(case),
        tcnjax.Splits(tcnjax.Examples(*case.make_batch()), None),
        tcnjax.TrainSettings(epochs=4, batch_size=case.batch_size),
        epoch_steps=steps_per_epoch,
        steps_needed=1,
        quiet=True,
    )
    epoch_seconds = np.diff([row["seconds"] for row in result.history])
    return measure_step_seconds(run_step), float(np.median(epoch_seconds)) / steps_per_epoch


def _measure_estimator(model_name: str, task: str) -> list[str]:
    """Returns the timing cells of one row of the table "models"."""
    flags = f"--task {task} --model {model_name} --steps 48 --ensemble 1 {TASK_FLAGS[task]}"
    with tempfile.TemporaryDirectory() as directory:
        data_path, model_directory = Path(directory, "data.npz"), Path(directory, "model")
        x, y = _make_dataset(task)
        if y is None:
            np.savez(data_path, x=x)
        else:
            np.savez(data_path, x=x, y=y)
        fit_seconds = _time_command("fit", data_path, *flags.split(), "--out", model_directory)
        predict_seconds = _time_command("predict", model_directory, data_path)
        method_seconds = run_in_worker(_time_estimator_methods, task, model_directory)
    return [
        f"{fit_seconds:.0f} s",
        f"{predict_seconds:.0f} s",
        *map(format_duration, method_seconds),
    ]


def _make_dataset(task: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Returns random recordings and labels for "classify", or a series and `None` otherwise."""
    rng = np.random.default_rng(0)
    if task == "classify":
        return rng.normal(size=(200, *RECORDING_SHAPE)), np.arange(200) % 3
    return np.sin(np.arange(2000) / 10) + rng.normal(size=2000), None


def _time_command(*arguments: str | Path) -> float:
    """Runs the `tcnjax` command with `arguments`, and returns its duration in seconds."""
    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-m", "tcnjax", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start_time


def _time_estimator_methods(task: str, model_directory: Path) -> list[float]:
    """Returns the seconds of `predict` on 1 and on 1,000 inputs, and of a stream's `update`."""
    estimator = tcnjax.load(model_directory)
    x, _ = _make_dataset(task)
    if task == "classify":
        inputs, step_input = np.resize(x, (1000, *RECORDING_SHAPE)), x[0, 0]
    else:
        inputs, step_input = np.resize(x, (1000, LOOKBACK, 1)), x[0]
    calls: list[Callable[[], Any]] = [
        partial(estimator.predict, inputs[:1]),
        partial(estimator.predict, inputs),
        partial(estimator.stream().update, step_input),
    ]
    for call in calls:
        call()  # Exclude compilation from the timings.
    return [measure_step_seconds(call) for call in calls]
