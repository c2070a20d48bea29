"""The forward and backward loops of the ReLU recurrence on a CPU.

With the pre-activation `z[t]`, the forward and backward recurrences at valid steps are

    z[t] = drive[t] * carrier[t] + bias + weight * h[t - 1]
    h[t] = relu(z[t])
    d_z[t] = (h[t] > 0) * (weight * d_z[t + 1] + d_amplitudes[t] * h[t] / amplitudes[t])

and each valid step adds these terms to the cotangents of the operands:

    d_weight += d_z[t] * h[t - 1]
    d_bias += d_z[t]
    d_drive[t] += d_z[t] * carrier[t]
    d_carrier[t] += d_z[t] * drive[t]

The loops use double buffering: they run two steps per iteration, and keep even and odd steps in
separate buffers. Each step is then one fused kernel that reads one buffer and updates the other in
place. With a single buffer or a plain `lax.scan`, XLA's CPU backend recomputes and copies each
state, which takes 3 times as long.

`relu_recurrence` defines the operands. A step is valid if its mask is true, and is padding
otherwise. The operands must be padded as in `relu_sequential`: the number of steps is even, and the
mask has one more step, which is invalid. A row is one sequence of the batch.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from tcnjax.ops.cpu.row_slice import Index, RowSlice, loop_over_rows, read_entry, write_entry
from tcnjax.ops.elementwise import add_arrays, relu
from tcnjax.ops.relu_recurrence import (
    Amplitudes,
    RecurrenceTerms,
    ReluState,
    compute_state_amplitude,
)

Buffer = Float[Array, "entries parts rows frequencies features"]
"""States, or their cotangents, with one entry per stored step."""


class _DoubleBuffer(NamedTuple):
    """Separate buffers for the values of even and odd steps."""

    even: Buffer
    odd: Buffer


class CotangentAccumulators(NamedTuple):
    """The cotangents of `RecurrenceTerms`, not yet summed over all of their broadcast axes."""

    weight: Float[Array, "1 rows frequencies features"]
    bias: Float[Array, "1 rows frequencies features"]
    drive: Float[Array, "time 1 batch 1 features"]
    carrier: Float[Array, "time parts #batch frequencies features"]


_StateLoopCarry = tuple[_DoubleBuffer, Amplitudes | None]
_ForwardCarry = tuple[_DoubleBuffer, Amplitudes | None, ReluState]
_CotangentLoopCarry = tuple[_DoubleBuffer, CotangentAccumulators]
_BackwardCarry = tuple[_DoubleBuffer, _DoubleBuffer, ReluState, CotangentAccumulators]


def run_forward_loop(
    rows_per_pass: int, state: ReluState, terms: RecurrenceTerms
) -> tuple[Amplitudes, ReluState]:
    """Runs the recurrence from `state`, for `rows_per_pass` rows at a time.

    Returns:
        The amplitudes after each step of `terms`, and the final state.
    """

    def process_rows(rows: RowSlice, carry: _ForwardCarry) -> _ForwardCarry:
        states, amplitudes, final_state = carry
        states, amplitudes = _compute_states(rows, state, terms, states, amplitudes)
        # `relu` makes LLVM vectorize this copy, as in `_compute_states`.
        return states, amplitudes, rows.write(final_state, relu(states.odd[-1]))

    step_count, batch_size = len(terms.drive), state.shape[1]
    zero_amplitudes = jnp.zeros_like(state, shape=(step_count, *state.shape[1:]))
    states = _make_state_buffers(state, rows_per_pass, step_count)
    carry: _ForwardCarry = states, zero_amplitudes, jnp.zeros_like(state)
    _, amplitudes, final_state = loop_over_rows(batch_size, rows_per_pass, process_rows, carry)
    assert amplitudes is not None
    return amplitudes, final_state


def make_accumulators(
    rows_per_pass: int, state: ReluState, terms: RecurrenceTerms
) -> CotangentAccumulators:
    """Returns zero accumulators for a call of `run_backward_loop` with the same arguments."""
    parameter_zeros = _make_buffer(state, rows_per_pass, 1)[0, :1]
    carrier_shape = jnp.broadcast_shapes(terms.carrier.shape, (1, *parameter_zeros.shape))
    carrier_zeros = jnp.zeros_like(state, shape=carrier_shape)
    return CotangentAccumulators(
        weight=parameter_zeros,
        bias=parameter_zeros,
        drive=jnp.zeros_like(terms.drive),
        carrier=carrier_zeros,
    )


def run_backward_loop(
    rows_per_pass: int,
    state: ReluState,
    terms: RecurrenceTerms,
    scaled_d_amplitudes: Amplitudes | None,
    d_final_state: ReluState,
    accumulators: CotangentAccumulators,
) -> tuple[ReluState, CotangentAccumulators]:
    """Recomputes the states, and backpropagates through them.

    Args:
        rows_per_pass: The number of rows to process at a time: 1 or the batch size.
        state: The initial state.
        terms: The operands.
        scaled_d_amplitudes: The cotangent of the amplitudes, divided by the amplitudes if the state
            has two parts. None stands for zero.
        d_final_state: The cotangent of the final state.
        accumulators: The result of `make_accumulators`.

    Returns:
        The cotangent of `state`, and `accumulators` with the cotangents of `terms` added.
    """
    step_count = len(terms.drive)
    pair_count = step_count // 2
    part_count, batch_size, _, _ = state.shape

    def backpropagate_step(rows: RowSlice, next_d_z: Array, h: Array, t: Index) -> Array:
        """Returns `d_z[t]`, given `d_z[t + 1]` and `h[t]`."""
        d_h = next_d_z * _get_effective_weight(rows, terms, t + 1)
        if scaled_d_amplitudes is not None:
            d_h += rows.read(scaled_d_amplitudes, t)[None] * (h if part_count > 1 else 1)
        return jnp.where(h > 0, d_h, 0)

    def process_rows(rows: RowSlice, carry: _BackwardCarry) -> _BackwardCarry:
        states, d_z, d_state, accumulators = carry
        states, _ = _compute_states(rows, state, terms, states, amplitudes=None)

        def backpropagate_pair(iteration: Array, carry: _CotangentLoopCarry) -> _CotangentLoopCarry:
            """Backpropagates through step `2 * i + 1`, and then through step `2 * i`."""
            (d_even, d_odd), accumulators = carry
            i = pair_count - 1 - iteration
            update = backpropagate_step(rows, d_even[0], read_entry(states.odd, i + 1), 2 * i + 1)
            d_odd = write_entry(d_odd, update, 0)
            update = backpropagate_step(rows, d_odd[0], read_entry(states.even, i), 2 * i)
            d_even = write_entry(d_even, update, 0)
            accumulators = _accumulate_step(
                rows, terms, accumulators, d_odd, states.even, i, 2 * i + 1
            )
            accumulators = _accumulate_step(rows, terms, accumulators, d_even, states.odd, i, 2 * i)
            return _DoubleBuffer(d_even, d_odd), accumulators

        # The final cotangent enters as `d_z` of the invalid step after the last one.
        final_d_z = jnp.where(states.odd[-1] > 0, rows.read(d_final_state), 0)
        d_z = d_z._replace(even=write_entry(d_z.even, final_d_z, 0))
        d_z, accumulators = lax.fori_loop(0, pair_count, backpropagate_pair, (d_z, accumulators))
        d_state = rows.write(d_state, d_z.even[0] * _get_effective_weight(rows, terms, 0))
        return states, d_z, d_state, accumulators

    states = _make_state_buffers(state, rows_per_pass, step_count)
    # Only entry 0 of these buffers is used. The second entry makes each write an in-place update,
    # which XLA does not duplicate into its consumers.
    d_z = _DoubleBuffer(
        even=_make_buffer(state, rows_per_pass, 2), odd=_make_buffer(state, rows_per_pass, 2)
    )
    carry = states, d_z, jnp.zeros_like(state), accumulators
    _, _, d_state, accumulators = loop_over_rows(batch_size, rows_per_pass, process_rows, carry)
    return d_state, accumulators


def _make_buffer(state: ReluState, row_count: int, entry_count: int) -> Buffer:
    part_count, _, *trailing_shape = state.shape
    return jnp.zeros_like(state, shape=(entry_count, part_count, row_count, *trailing_shape))


def _make_state_buffers(state: ReluState, row_count: int, step_count: int) -> _DoubleBuffer:
    """Returns buffers for `_compute_states`. The odd one also holds the initial state."""
    return _DoubleBuffer(
        even=_make_buffer(state, row_count, step_count // 2),
        odd=_make_buffer(state, row_count, step_count // 2 + 1),
    )


def _compute_states(
    rows: RowSlice,
    initial_state: ReluState,
    terms: RecurrenceTerms,
    states: _DoubleBuffer,
    amplitudes: Amplitudes | None,
) -> _StateLoopCarry:
    """Runs the recurrence for `rows`, and returns the updated `states` and `amplitudes`.

    `states.even[i]` becomes `h[2 * i]`, and `states.odd[i]` becomes `h[2 * i - 1]`. If `amplitudes`
    is None, no amplitudes are computed.
    """

    def run_step(h: Array, t: Index) -> Array:
        z = rows.read(terms.drive, t) * rows.read(terms.carrier, t) + terms.bias + terms.weight * h
        return jnp.where(rows.read(terms.mask, t), relu(z), h)

    def run_step_pair(i: Array, carry: _StateLoopCarry) -> _StateLoopCarry:
        (even, odd), amplitudes = carry
        even = write_entry(even, run_step(read_entry(odd, i), 2 * i), i)
        odd = write_entry(odd, run_step(read_entry(even, i), 2 * i + 1), i + 1)
        if amplitudes is not None:
            even_amplitude = compute_state_amplitude(read_entry(even, i))
            amplitudes = rows.write(amplitudes, even_amplitude, 2 * i)
            odd_amplitude = compute_state_amplitude(read_entry(odd, i + 1))
            amplitudes = rows.write(amplitudes, odd_amplitude, 2 * i + 1)
        return _DoubleBuffer(even, odd), amplitudes

    # `relu` does not change a state, but LLVM vectorizes this copy only if it does arithmetic.
    states = states._replace(odd=write_entry(states.odd, relu(rows.read(initial_state)), 0))
    return lax.fori_loop(0, len(states.even), run_step_pair, (states, amplitudes))


def _get_effective_weight(rows: RowSlice, terms: RecurrenceTerms, t: Index) -> Array:
    """Returns the recurrent weight where step `t` is valid, and 1 where it copies the state."""
    return jnp.where(rows.read(terms.mask, t), terms.weight, 1)


def _accumulate_step(
    rows: RowSlice,
    terms: RecurrenceTerms,
    accumulators: CotangentAccumulators,
    d_z: Buffer,
    previous_states: Buffer,
    pair_index: Index,
    t: Index,
) -> CotangentAccumulators:
    """Adds the contribution of step `t` to `accumulators`.

    `d_z[0]` is the cotangent of the step's pre-activation, and `previous_states[pair_index]` is
    the state before the step.
    """
    _, part_count, _, frequency_count, _ = d_z.shape
    parts, frequencies = range(part_count), range(frequency_count)

    def read_previous_state(part: int) -> Array:
        # Each part is sliced from the buffer, because XLA copies a slice with several consumers.
        flat_states = previous_states.reshape(-1, *previous_states.shape[2:])
        return read_entry(flat_states, pair_index * part_count + part)

    def mask_invalid(x: Array) -> Array:
        return jnp.where(rows.read(terms.mask, t), x[None], 0)

    carrier = rows.read(terms.carrier, t)
    d_drive = add_arrays(
        d_z[0, part, :, frequency] * carrier[part, :, frequency]
        for part in parts
        for frequency in frequencies
    )
    d_carrier = jnp.where(rows.read(terms.mask, t), d_z[0] * rows.read(terms.drive, t), 0)
    weight_terms = (d_z[0, part] * read_previous_state(part) for part in parts)
    bias_terms = (d_z[0, part] for part in parts)
    return CotangentAccumulators(
        weight=accumulators.weight + mask_invalid(add_arrays(weight_terms)),
        bias=accumulators.bias + mask_invalid(add_arrays(bias_terms)),
        drive=rows.write(accumulators.drive, mask_invalid(d_drive[:, None]), t),
        carrier=rows.write(accumulators.carrier, rows.read(accumulators.carrier, t) + d_carrier, t),
    )
