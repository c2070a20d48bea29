"""Identification of the benchmarked device, and measurement of its matrix product throughput."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from experiments.bench.timing import measure_step_seconds
from experiments.bench.workers import run_in_worker

ROUND_COUNT = 5
CPU_MATRIX_SIZE = 1536
ACCELERATOR_MATRIX_SIZE = 8192


@dataclass(frozen=True)
class MachineInfo:
    """The default JAX device of this machine.

    Attributes:
        platform: "cpu", "gpu" or "tpu".
        device_kind: The device's model name.
        flops_per_second: The highest throughput measured on a large matrix product.
    """

    platform: str
    device_kind: str
    flops_per_second: float


def measure_machine() -> MachineInfo:
    """Measures the default device in a worker process, since only one process can open a TPU."""
    return run_in_worker(_measure_default_device)


def _measure_default_device() -> MachineInfo:
    device = jax.devices()[0]
    size = CPU_MATRIX_SIZE if device.platform == "cpu" else ACCELERATOR_MATRIX_SIZE
    matrix = jnp.ones((size, size))

    @jax.jit
    def square_matrix(matrix: jax.Array) -> tuple[jax.Array, jax.Array]:
        return matrix @ matrix, matrix[0, 0]

    def run_step() -> jax.Array:
        # Return a scalar, so that the timer does not copy the product to the host.
        _, scalar = jax.block_until_ready(square_matrix(matrix))
        return scalar

    seconds = min(measure_step_seconds(run_step) for _ in range(ROUND_COUNT))
    return MachineInfo(device.platform, device.device_kind, 2 * size**3 / seconds)
