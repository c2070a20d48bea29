"""Formatting of the benchmark's measurements."""

import numpy as np

from experiments.bench.timing import StepMeasurement


def format_duration(seconds: float) -> str:
    """Returns `seconds` in microseconds or milliseconds, with one decimal for small values."""
    unit, value = ("µs", seconds * 1e6) if seconds < 1e-3 else ("ms", seconds * 1e3)
    decimals = 1 if value < 20 else 0
    return f"{value:,.{decimals}f} {unit}"


def format_speedup(baseline: StepMeasurement, candidate: StepMeasurement) -> str:
    """Returns the median and quartiles over rounds of `candidate`'s speedup over `baseline`."""
    speedups = baseline.step_seconds / candidate.step_seconds
    lower, median, upper = np.quantile(speedups, [0.25, 0.5, 0.75])
    decimals = 1 if median > 2.5 else 2
    return f"{median:.{decimals}f}x ({lower:.{decimals}f} to {upper:.{decimals}f})"
