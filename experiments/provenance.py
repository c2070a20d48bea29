"""The commit and hardware that trained a run, stored as `origin.json` in its run directory."""

import json
import os
import platform
import re
import subprocess
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import jax

from tcnjax.serialization.atomic_write import write_atomically

FILE_NAME = "origin.json"
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Provenance:
    """The code version and the machine of a run. The field names are the keys of `origin.json`.

    Attributes:
        commit: The abbreviated Git hash, followed by "-dirty" if a tracked file was modified.
        hardware: The number and model of the accelerators or CPU cores.
    """

    commit: str = UNKNOWN
    hardware: str = UNKNOWN


@cache
def get_current_provenance() -> Provenance:
    """Returns the provenance of this process, as determined on the first call."""
    return Provenance(_get_commit(), _describe_hardware())


def write_provenance(run_directory: Path, provenance: Provenance) -> None:
    """Writes `provenance` to `run_directory`."""
    write_atomically(run_directory / FILE_NAME, json.dumps(asdict(provenance)).encode())


def read_provenance(run_directory: Path) -> Provenance:
    """Returns the provenance stored in `run_directory`, with "unknown" fields if there is none."""
    path = run_directory / FILE_NAME
    return Provenance(**json.loads(path.read_bytes())) if path.exists() else Provenance()


def _get_commit() -> str:
    command = ["git", "describe", "--always", "--dirty", "--exclude", "*"]
    try:
        return subprocess.check_output(
            command, cwd=Path(__file__).parent, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return UNKNOWN


def _describe_hardware() -> str:
    devices = jax.local_devices()
    if devices[0].platform == "cpu":
        return _describe_cpu()
    return f"{len(devices)} x {devices[0].device_kind}"


def _describe_cpu() -> str:
    cpuinfo_path = Path("/proc/cpuinfo")
    cpuinfo = cpuinfo_path.read_text() if cpuinfo_path.exists() else ""
    model_names = re.findall(r"model name\s*: (.*)", cpuinfo) or [platform.machine()]
    has_affinity = hasattr(os, "sched_getaffinity")
    core_count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count()
    description = f"{core_count} {'core' if core_count == 1 else 'cores'} of {model_names[0]}"
    # Virtual machines report the same model name for processors whose speeds differ by a factor
    # of two, so the description includes the vector instruction set.
    if "avx512f" in cpuinfo:
        return f"{description} with AVX-512"
    if "avx2" in cpuinfo:
        return f"{description} with AVX2"
    return description
