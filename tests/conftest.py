"""JAX and Hypothesis configuration, and the fixtures that all tests share."""

import os
import signal
from pathlib import Path
from unittest.mock import patch

import hypothesis
import jax
import pytest

from tcnjax.ops import dispatch
from tcnjax.training.training_run import make_training_functions

# On a GPU, the pytest workers share its memory, and bitwise comparisons need deterministic kernels.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_deterministic_ops=true")

jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_disable_most_optimizations", True)  # Compilation dominates the test time.
jax.config.update("jax_default_matmul_precision", "highest")
jax.config.update("jax_numpy_rank_promotion", "raise")

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=8
)
hypothesis.settings.load_profile("seeded")

MAX_MEMORY_MAPPINGS = 20_000
"""Linux allows a process 65,530 memory mappings by default. Each compiled kernel uses several."""


@pytest.fixture(autouse=True)
def isolated_cache_directory(tmp_path_factory, monkeypatch):
    """Redirects the user's cache directory to a temporary one."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(autouse=True, scope="module")
def limit_memory_mappings():
    """Frees compiled kernels if the process has more than `MAX_MEMORY_MAPPINGS` mappings."""
    maps_path = Path("/proc/self/maps")
    if maps_path.exists() and maps_path.read_bytes().count(b"\n") > MAX_MEMORY_MAPPINGS:
        jax.clear_caches()


@pytest.fixture
def default_signal_handlers():
    """Installs Python's default handlers of SIGINT and SIGTERM.

    A shell's background jobs ignore SIGINT, and other tests may leave their handlers installed.
    """
    defaults = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    previous_handlers = {
        signal_number: signal.signal(signal_number, handler)
        for signal_number, handler in defaults.items()
    }
    yield
    for signal_number, handler in previous_handlers.items():
        signal.signal(signal_number, handler)


@pytest.fixture
def data_dir():
    """Returns the directory of the large datasets, or skips the test if it is not configured."""
    if not os.environ.get("TCNJAX_DATA"):
        pytest.skip("requires the large datasets: set TCNJAX_DATA")
    return Path(os.environ["TCNJAX_DATA"])


@pytest.fixture
def cpu_device():
    """Runs the test on a CPU, even on a machine with an accelerator."""
    with jax.default_device(jax.devices("cpu")[0]):
        yield


@pytest.fixture(scope="module")
def gpu_implementations():
    """Selects the GPU implementations on the CPU too, so that any machine can test them."""
    with patch.dict(dispatch.PLATFORM_KINDS, cpu="gpu"):
        clear_compiled_programs()
        yield
    clear_compiled_programs()


def clear_compiled_programs():
    """Clears the compilation caches of JAX and of the trainer."""
    jax.clear_caches()
    make_training_functions.cache_clear()
