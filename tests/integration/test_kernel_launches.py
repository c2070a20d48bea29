"""Tests of the kernel launches and memory of a training step that is compiled for an H100."""

import pytest

from experiments.bench.tables import launches
from experiments.bench.tables.launches import WorkloadSize
from experiments.bench.workers import run_in_worker

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not launches.has_cuda_plugin(), reason='needs the CUDA compiler: pip install "jax[cuda13]"'
    ),
]


def compute_training_cost(model_name, size, is_per_step=True):
    """Compiles in a new process, because conftest.py disables XLA's optimizations in this one."""
    environment = launches.COMPILE_ONLY_ENVIRONMENT | {"XLA_FLAGS": ""}
    return run_in_worker(
        launches.compute_training_cost, model_name, size, is_per_step, environment=environment
    )


@pytest.mark.parametrize(
    ("model_name", "max_launches"),
    [
        # Sequential cells have a limit per time step. Parallel scans have a limit in total.
        *((model_name, 5 * 1024) for model_name in ("lstm", "peephole_lstm", "gru", "rnn")),
        ("sfm", 10.66 * 1024),
        ("eurnn", 26 * 1024),
        ("clockwork", 11 * 1024),
        ("indrnn", 200),
        ("ltrnn_sfm", 200),
    ],
)
def test_training_step_is_below_launch_limit_and_never_synchronizes(model_name, max_launches):
    cost = compute_training_cost(model_name, WorkloadSize(length=1024))
    assert 0 < cost.launch_count < max_launches
    assert cost.synchronization_count == 0


@pytest.mark.parametrize("model_name", ["indrnn", "ltrnn_sfm"])
def test_parallel_scan_memory_is_bounded_on_long_sequences(model_name):
    short_cost, long_cost = (
        compute_training_cost(model_name, WorkloadSize(length=length), is_per_step=False)
        for length in (2048, 100_000)
    )
    float32_bytes = 4
    input_bytes = WorkloadSize().batch_size * 100_000 * launches.INPUT_FEATURES * float32_bytes
    assert long_cost.temporary_bytes < 2 * short_cost.temporary_bytes + 2 * input_bytes
