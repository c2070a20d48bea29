"""Selection of the implementation of the ReLU recurrence that `relu_recurrence` defines.

| `scan`       | CPU                   | GPU                 | Other targets       |
|--------------|-----------------------|---------------------|---------------------|
| "auto"       | `cpu.relu_sequential` | `gpu.relu_parallel` | `scan_reference`    |
| "sequential" | `cpu.relu_sequential` | `scan_reference`    | `scan_reference`    |
| "parallel"   | `gpu.relu_parallel`   | `gpu.relu_parallel` | `gpu.relu_parallel` |
"""

from functools import partial

import chex
import jax.numpy as jnp

from tcnjax.ops.cotangents import compute_vjp
from tcnjax.ops.cpu import relu_sequential
from tcnjax.ops.dispatch import Target
from tcnjax.ops.gpu.relu_parallel import scan_parallel
from tcnjax.ops.operation import Operation
from tcnjax.ops.relu_recurrence import Amplitudes, RecurrenceTerms, ReluState, scan_reference
from tcnjax.ops.sharding import mark_varying_like

Operands = tuple[ReluState, RecurrenceTerms]
Outputs = tuple[Amplitudes, ReluState]


def scan_relu(state: ReluState, terms: RecurrenceTerms, scan: str = "auto") -> Outputs:
    """Runs the ReLU recurrence over a chunk of time steps.

    Args:
        state: The initial state.
        terms: The operands, for a chunk that is short enough for all its states to fit in memory.
        scan: "sequential", "parallel", or "auto", which is parallel on a GPU only.

    Returns:
        The amplitudes after each step, and the final state.
    """
    chex.assert_rank(state, 4)
    if scan == "parallel":
        return scan_parallel(state, terms)
    state, terms = mark_varying_like((state, terms), terms.drive)
    operation = Operation(
        reference=lambda operands: scan_reference(*operands),
        forward=partial(_run_forward, scan),
        backward=partial(_run_backward, scan),
    )
    amplitudes_like = jnp.zeros_like(state, shape=(len(terms.drive), *state.shape[1:]))
    return operation((state, terms), (amplitudes_like, state))


def _run_forward(scan: str, target: Target, operands: Operands) -> Outputs:
    if target.kind == "cpu":
        return relu_sequential.run_forward(target, *operands)
    if target.kind == "gpu" and scan == "auto":
        return scan_parallel(*operands)
    return scan_reference(*operands)


def _run_backward(
    scan: str, target: Target, operands: Operands, outputs: Outputs, cotangents: Outputs
) -> Operands:
    if target.kind == "cpu":
        amplitudes, _ = outputs
        return relu_sequential.run_backward(target, *operands, amplitudes, *cotangents)
    return compute_vjp(partial(_run_forward, scan, target), operands, cotangents)
