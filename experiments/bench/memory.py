"""Measurement of the peak memory of a benchmark step."""

import ctypes
import math
import os
import re
import sys
from pathlib import Path

import jax

from experiments.bench.cases import StepFunction

# The `mallopt` parameters, from glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3

MMAP_THRESHOLD_BYTES = 1 << 16
"""glibc maps blocks of at least this size separately, and unmaps them when they are freed."""


def measure_peak_bytes(run_step: StepFunction) -> float:
    """Returns the peak memory of `run_step`, which must have been called before.

    On a CPU this is the increase in resident memory during one step, or NaN where that cannot be
    measured. On an accelerator it is the process's peak device memory.
    """
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated()
    if memory_stats := jax.local_devices()[0].memory_stats():
        return memory_stats["peak_bytes_in_use"]
    has_memory_pool = os.environ.get("KERAS_BACKEND") == "tensorflow"
    if sys.platform != "linux" or has_memory_pool:
        return math.nan
    return _measure_resident_increase(run_step)


def _measure_resident_increase(run_step: StepFunction) -> int:
    # Make glibc return freed blocks to the kernel; reusing them would not raise resident memory.
    libc = ctypes.CDLL(None)
    libc.mallopt(M_TRIM_THRESHOLD, 0)
    libc.mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES)
    run_step()
    libc.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak resident set size.
    initial_bytes = _read_peak_resident_bytes()
    run_step()
    return _read_peak_resident_bytes() - initial_bytes


def _read_peak_resident_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
