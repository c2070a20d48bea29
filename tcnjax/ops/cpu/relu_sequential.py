"""The ReLU recurrence on a CPU, with a hand-written backward pass that recomputes the states.

This module prepares the operands for the loops of `relu_loops`. A row is one sequence of the batch.

- On a single device, the loops are compiled as one kernel and process one row at a time through
  all steps, so that the row's states stay in cache. A sharded batch cannot be sliced, so a
  partitioned program processes all rows together.
- The rows of a narrow layer are packed: each group of rows is merged into one row with more
  features, so that the loop over the features is vectorized.
- The time axis is padded to an even length with invalid steps, since the loops run two steps per
  iteration.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from tcnjax.ops.cpu import relu_loops
from tcnjax.ops.cpu.single_kernel import call_as_single_kernel
from tcnjax.ops.dispatch import Target
from tcnjax.ops.relu_recurrence import Amplitudes, RecurrenceTerms, ReluState
from tcnjax.ops.shapes import pad_leading_axis

MIN_VECTORIZED_FEATURES = 40
"""LLVM unrolls a loop over fewer features into scalar code, which is up to 4 times as slow."""

Outputs = TypeVar("Outputs")


def run_forward(
    target: Target, state: ReluState, terms: RecurrenceTerms
) -> tuple[Amplitudes, ReluState]:
    """Runs the recurrence from `state`, for the CPU `target`.

    Returns:
        The amplitudes after each step of `terms`, and the final state.
    """
    group_size = _choose_group_size(target, state, terms)
    packed_operands = _pack_operands(group_size, state, terms)
    amplitudes, final_state = _call_loop(target, relu_loops.run_forward_loop, *packed_operands)
    amplitudes = amplitudes[: len(terms.drive)]
    return _unpack_rows(amplitudes, group_size), _unpack_rows(final_state, group_size)


def run_backward(
    target: Target,
    state: ReluState,
    terms: RecurrenceTerms,
    amplitudes: Amplitudes,
    d_amplitudes: Amplitudes | None,
    d_final_state: ReluState | None,
) -> tuple[ReluState, RecurrenceTerms]:
    """Computes the vector-Jacobian product of `run_forward`.

    Args:
        target: The CPU target.
        state: The initial state.
        terms: The operands. They should cover a short chunk of steps, because this function
            recomputes and stores the states of all of them.
        amplitudes: The amplitudes that `run_forward` returned.
        d_amplitudes: Their cotangent, or None if it is zero, as it is for the last layer of a
            model whose loss uses only the last step.
        d_final_state: The cotangent of the final state, or None if it is zero.

    Returns:
        The cotangents of `state` and `terms`, with None for the mask.
    """
    group_size = _choose_group_size(target, state, terms)
    (state, terms), unpack_cotangents = jax.vjp(partial(_pack_operands, group_size), state, terms)
    if d_amplitudes is not None:
        if len(state) > 1:
            # The gradient of the amplitude is `h / amplitude`. The loop multiplies by `h`.
            d_amplitudes /= jnp.where(amplitudes > 0, amplitudes, jnp.inf)
        d_amplitudes = pad_leading_axis(_pack_rows(d_amplitudes, group_size), len(terms.drive))
    if d_final_state is None:
        d_final_state = jnp.zeros_like(state)
    else:
        d_final_state = _pack_rows(d_final_state, group_size)

    accumulators = relu_loops.make_accumulators(_get_rows_per_pass(target, state), state, terms)
    d_state, accumulators = _call_loop(
        target,
        relu_loops.run_backward_loop,
        state,
        terms,
        d_amplitudes,
        d_final_state,
        accumulators,
    )
    d_packed_terms = RecurrenceTerms._make(
        [
            _sum_broadcast_axes(accumulators.weight, terms.weight),
            _sum_broadcast_axes(accumulators.bias, terms.bias),
            _sum_broadcast_axes(accumulators.drive, terms.drive),
            _sum_broadcast_axes(accumulators.carrier, terms.carrier),
            np.zeros(terms.mask.shape, jax.dtypes.float0),
        ]
    )
    d_state, d_terms = unpack_cotangents((d_state, d_packed_terms))
    return d_state, d_terms._replace(mask=None)


def _call_loop(
    target: Target, loop: Callable[..., Outputs], state: ReluState, *operands: PyTree
) -> Outputs:
    """Returns `loop(rows_per_pass, state, *operands)`, as one kernel if `target` allows it."""
    loop = partial(loop, _get_rows_per_pass(target, state))
    if target.is_single_cpu:
        return call_as_single_kernel(loop, state, *operands)
    return loop(state, *operands)


def _get_rows_per_pass(target: Target, state: ReluState) -> int:
    """Returns the number of rows that each pass over the time axis processes."""
    return 1 if target.is_single_cpu else state.shape[1]


def _choose_group_size(target: Target, state: ReluState, terms: RecurrenceTerms) -> int:
    """Returns the number of rows to pack into one, which divides the batch size."""
    _, batch_size, _, feature_count = state.shape
    has_carrier_per_row = terms.carrier.shape[2] > 1
    if not target.is_single_cpu or has_carrier_per_row:
        return 1
    for group_size in range(1, batch_size):
        if batch_size % group_size == 0 and group_size * feature_count >= MIN_VECTORIZED_FEATURES:
            return group_size
    return max(batch_size, 1)


def _pack_operands(
    group_size: int, state: ReluState, terms: RecurrenceTerms
) -> tuple[ReluState, RecurrenceTerms]:
    """Packs each `group_size` rows into one, and pads the time axis to an even length."""
    padded_length = len(terms.drive) + len(terms.drive) % 2
    mask = terms.mask
    has_mask_per_row = mask.shape[2] > 1
    if group_size > 1 and has_mask_per_row:
        mask = _pack_rows(jnp.broadcast_to(mask, terms.drive.shape), group_size)
    return _pack_rows(state, group_size), RecurrenceTerms(
        weight=jnp.tile(terms.weight, (1, 1, 1, group_size)),
        bias=jnp.tile(terms.bias, (1, 1, 1, group_size)),
        drive=pad_leading_axis(_pack_rows(terms.drive, group_size), padded_length),
        carrier=pad_leading_axis(terms.carrier, padded_length),
        # The backward loop reads the mask one step past the end.
        mask=pad_leading_axis(mask, padded_length + 1),
    )


def _pack_rows(x: Array, group_size: int) -> Array:
    """Merges each `group_size` rows into one row with `group_size` times as many features."""
    *leading_shape, batch_size, frequency_count, feature_count = x.shape
    group_count = batch_size // group_size
    x = x.reshape(*leading_shape, group_count, group_size, frequency_count, feature_count)
    x = x.swapaxes(-2, -3)
    return x.reshape(*leading_shape, group_count, frequency_count, group_size * feature_count)


def _unpack_rows(x: Array, group_size: int) -> Array:
    """Inverts `_pack_rows`."""
    *leading_shape, group_count, frequency_count, packed_feature_count = x.shape
    feature_count = packed_feature_count // group_size
    x = x.reshape(*leading_shape, group_count, frequency_count, group_size, feature_count)
    x = x.swapaxes(-2, -3)
    return x.reshape(*leading_shape, group_count * group_size, frequency_count, feature_count)


def _sum_broadcast_axes(cotangent: Array, primal: Array) -> Array:
    """Sums `cotangent` over the axes on which `primal` has size 1."""
    axes = [axis for axis, size in enumerate(primal.shape) if size == 1]
    return cotangent.sum(axes, keepdims=True)
