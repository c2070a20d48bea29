"""The table "estimators": a forecaster on timestamped data, and `tcnjax fit` on large files."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import tcnjax
from experiments.bench.config import BenchmarkConfig
from experiments.bench.formatting import format_duration
from experiments.bench.timing import measure_step_seconds
from experiments.bench.workers import run_in_worker
from experiments.markdown import TableRows

CSV_ROW_COUNTS = (10_000, 10_000_000)


def generate_table(config: BenchmarkConfig) -> TableRows:
    """Yields the latency of a forecaster's methods, and the time and memory of `tcnjax fit`."""
    yield "Call", "Time"
    yield from run_in_worker(_measure_forecaster_calls)
    yield from map(_measure_fit_command, CSV_ROW_COUNTS)


def _measure_forecaster_calls() -> list[tuple[str, str]]:
    series = _make_series(3000)
    forecaster = tcnjax.Forecaster(horizon=23, lookback=301, steps=12, ensemble=1)
    forecaster.fit(series[:2000])
    stream = forecaster.stream()
    calls: dict[str, Callable[[], Any]] = {
        "`Forecaster.predict`, lookback 301, horizon 23": lambda: forecaster.predict(series),
        "The same forecaster's stream `update`": lambda: stream.update(0.0),
        "The same forecaster's `backtest`, 978 windows": (
            lambda: forecaster.backtest(series).to_numpy()
        ),
    }
    for call in calls.values():
        call()  # Exclude compilation from the timings.
    return [(title, format_duration(measure_step_seconds(call))) for title, call in calls.items()]


def _measure_fit_command(row_count: int) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as directory:
        csv_path, model_directory = Path(directory, "series.csv"), Path(directory, "model")
        # Write the file in a worker, because the command inherits this process's peak memory.
        run_in_worker(_write_series_csv, csv_path, row_count)
        command = [sys.executable, "-m", "tcnjax", "fit", str(csv_path), "--task", "forecast"]
        command += ["--horizon", "24", "--out", str(model_directory), "--quiet"]
        start_time = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, exit_status, resource_usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        if exit_status:
            raise tcnjax.TcnjaxError(f"tcnjax fit failed on a file with {row_count:,} rows")
        peak_bytes = resource_usage.ru_maxrss * 1024  # Linux reports KiB.
        return (
            f"`tcnjax fit` on {row_count:,} rows, {csv_path.stat().st_size / 1e6:.3g} MB of CSV",
            f"{seconds:.0f} s, peak memory {peak_bytes / 1e6:,.0f} MB",
        )


def _make_series(row_count: int) -> pd.Series:
    """Returns a noisy sinusoid with one row per minute and a period of one hour."""
    noise = np.random.default_rng(0).normal(size=row_count)
    values = np.sin(2 * np.pi * np.arange(row_count) / 60) + noise
    return pd.Series(values, pd.date_range("2000-01-01", periods=row_count, freq="min", unit="s"))


def _write_series_csv(path: Path, row_count: int) -> None:
    series = _make_series(row_count)
    csv.write_csv(pa.table({"time": series.index, "value": series.to_numpy().round(5)}), path)
