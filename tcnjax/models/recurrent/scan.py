"""Scans over time for recurrent cells, with padding masks and gradient checkpointing."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, PyTree, UInt32

from tcnjax.ops.dispatch import select_by_platform
from tcnjax.ops.gpu.blocked_scan import scan_states

DEFAULT_BLOCK_SIZE = 16
"""The number of steps that are unrolled on an accelerator."""

TimeMajorArray = Float[Array, "time batch width"]
StepNumbers = UInt32[Array, " #batch"]
"""Each row's position in its stream, counted from 1."""


class StepInfo(NamedTuple):
    """The position and padding status of each step of a scan.

    The batch axis of an array has size 1 if all rows have the same values.

    Attributes:
        times: The step numbers, counted from 1 at the start of the stream.
        valid: The padding mask, which is False at padded steps.
    """

    times: UInt32[Array, "time #batch"]
    valid: Bool[Array, "time #batch"]


CellStepFunction = Callable[[PyTree, PyTree, StepNumbers], PyTree]
"""Maps `(state, drive, t)` to the next state, where `drive` is the cell's input at step `t`."""

ScanFunction = Callable[[PyTree, TimeMajorArray, StepInfo], tuple[PyTree, TimeMajorArray]]
"""Maps `(state, x, step_info)` to the final state and the output of each step."""


def scan_steps(
    apply_step: CellStepFunction,
    get_output: Callable[[PyTree], PyTree],
    state: PyTree,
    drive: PyTree,
    step_info: StepInfo,
    make_accelerator_step: Callable[[], tuple[CellStepFunction, PyTree]] | None = None,
    max_block_size: int = DEFAULT_BLOCK_SIZE,
) -> tuple[PyTree, PyTree]:
    """Scans a cell over time. A row's state does not change at its padded steps.

    Args:
        apply_step: Computes the next state.
        get_output: Computes a step's output from its state.
        state: The initial state.
        drive: The inputs of `apply_step`, with a leading time axis.
        step_info: The step numbers and the padding mask.
        make_accelerator_step: Returns an equivalent `apply_step` and `drive` for targets other
            than a CPU.
        max_block_size: The maximum number of steps that those targets unroll.

    Returns:
        The final state, and the outputs with a leading time axis.
    """
    chex.assert_rank(list(step_info), 2)
    step_count = len(step_info.valid)

    def scan_on_cpu() -> tuple[PyTree, PyTree]:
        # Element-wise operations are cheaper to recompute than to store.
        @partial(jax.checkpoint, prevent_cse=False, policy=jax.checkpoint_policies.dots_saveable)
        def advance_state(state: PyTree, inputs: tuple[PyTree, StepInfo]) -> tuple[PyTree, PyTree]:
            state = _apply_masked_step(apply_step, state, inputs)
            return state, get_output(state)

        return lax.scan(advance_state, state, (drive, step_info))

    def scan_on_accelerator() -> tuple[PyTree, PyTree]:
        accelerator_step, accelerator_drive = (
            make_accelerator_step() if make_accelerator_step else (apply_step, drive)
        )
        block_count, block_size = _divide_evenly(step_count, max_block_size)
        inputs = _pad_steps(accelerator_drive, step_info, block_count * block_size)
        masked_step = partial(_apply_masked_step, accelerator_step)
        final_state, states = scan_states(masked_step, state, inputs, block_size)
        return final_state, jax.tree.map(lambda y: y[:step_count], jax.vmap(get_output)(states))

    if step_count == 1:
        return scan_on_cpu()
    return select_by_platform(scan_on_accelerator, cpu=scan_on_cpu)


def scan_chunks(
    scan_chunk: ScanFunction,
    max_chunk_size: int | None,
    gpu_max_chunk_size: int | None,
    state: PyTree,
    x: TimeMajorArray,
    step_info: StepInfo,
) -> tuple[PyTree, TimeMajorArray]:
    """Applies `scan_chunk` to consecutive chunks of time, which the backward pass recomputes.

    The backward pass stores only the state between chunks, and the projected inputs that
    `checkpoint_name` has tagged as "drive".

    Args:
        scan_chunk: Returns the state after a chunk, and the chunk's outputs.
        max_chunk_size: The maximum number of steps per chunk. None calls `scan_chunk` once, without
            recomputation.
        gpu_max_chunk_size: The value of `max_chunk_size` on a GPU.
        state: The initial state.
        x: The inputs.
        step_info: The step numbers and the padding mask.

    Returns:
        The final state, and the output of each step.
    """
    chex.assert_equal_shape_prefix([x, *step_info], 1)
    step_count = len(x)

    def scan_in_chunks(max_size: int | None) -> tuple[PyTree, TimeMajorArray]:
        if max_size is None:
            return scan_chunk(state, x, step_info)
        chunk_count, chunk_size = _divide_evenly(step_count, max_size)
        chunks = jax.tree.map(
            lambda leaf: leaf.reshape(chunk_count, chunk_size, *leaf.shape[1:]),
            _pad_steps(x, step_info, chunk_count * chunk_size),
        )
        scan_checkpointed_chunk = jax.checkpoint(
            lambda state, chunk: scan_chunk(state, *chunk),
            prevent_cse=False,
            policy=jax.checkpoint_policies.save_only_these_names("drive"),
        )
        final_state, y = lax.scan(scan_checkpointed_chunk, state, chunks)
        return final_state, y.reshape(chunk_count * chunk_size, *y.shape[2:])[:step_count]

    is_single_chunk = step_count <= min(max_chunk_size or 0, gpu_max_chunk_size or 0)
    if max_chunk_size == gpu_max_chunk_size or is_single_chunk:
        return scan_in_chunks(max_chunk_size)
    return select_by_platform(
        partial(scan_in_chunks, max_chunk_size), gpu=partial(scan_in_chunks, gpu_max_chunk_size)
    )


def _apply_masked_step(
    apply_step: CellStepFunction, state: PyTree, inputs: tuple[PyTree, StepInfo]
) -> PyTree:
    drive, (t, is_valid) = inputs
    return jax.tree.map(
        lambda new, old: jnp.where(is_valid.reshape(-1, *[1] * (new.ndim - 1)), new, old),
        apply_step(state, drive, t),
        state,
    )


def _divide_evenly(step_count: int, max_size: int) -> tuple[int, int]:
    """Returns the count and size of the fewest equal chunks that cover `step_count` steps."""
    chunk_count = math.ceil(step_count / max_size)
    return chunk_count, math.ceil(step_count / chunk_count)


def _pad_steps(inputs: PyTree, step_info: StepInfo, step_count: int) -> tuple[PyTree, StepInfo]:
    """Appends padded steps until the time axis has size `step_count`.

    They repeat the last step's input and step number. With zeros, a cell that divides by either
    would have NaN gradients.
    """

    def pad_time_axis(x: Array, mode: str = "edge") -> Array:
        return jnp.pad(x, [(0, step_count - len(x))] + [(0, 0)] * (x.ndim - 1), mode)

    if step_count == len(step_info.valid):
        return inputs, step_info
    inputs = jax.tree.map(pad_time_axis, inputs)
    times, mask = pad_time_axis(step_info.times), pad_time_axis(step_info.valid, "constant")
    return inputs, StepInfo(times, mask)
