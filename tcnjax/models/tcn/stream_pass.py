"""Evaluation of a TCN's convolutions on one chunk of a stream, with past inputs in ring buffers."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from tcnjax.models.tcn.full_pass import ConvSpec, FullPass
from tcnjax.models.tcn.last_step_pass import StepGrid
from tcnjax.models.typing import Lengths
from tcnjax.ops.direct_conv import ConvInput, ConvKernel, ConvOutput, convolve
from tcnjax.ops.masks import take_steps_from_end

PackedBuffers = Float[Array, "batch slots width"]
"""The ring buffers of all convolutions with one input width, concatenated along `slots`."""


class TCNState(NamedTuple):
    """The streaming state of a TCN: the last `max_lag` inputs of each convolution.

    Attributes:
        ring_buffers: One array per distinct input width. Packing the buffers reduces a call to one
            gather and one scatter per width.
        write_indices: For each buffer, the slot of its oldest entry, which the next step replaces.
    """

    ring_buffers: dict[str, PackedBuffers]
    write_indices: Int[Array, "batch convs"]


def make_zero_tcn_state(convs: Sequence[ConvSpec], batch_size: int) -> TCNState:
    """Returns zero-filled ring buffers for `convs`, with `batch_size` rows."""
    ring_buffers = {}
    for name, conv_indices in _group_convs_by_width(convs).items():
        slot_count = sum(convs[index].max_lag for index in conv_indices)
        width = convs[conv_indices[0]].input_features
        ring_buffers[name] = jnp.zeros((batch_size, slot_count, width), jnp.float32)
    return TCNState(ring_buffers, jnp.zeros((batch_size, len(convs)), jnp.int32))


class StreamPass(FullPass):
    """Evaluates the steps of one chunk, and reads earlier inputs from the state.

    Attributes:
        step_count: The number of steps in the chunk.
        state: The state before the chunk.
        past_inputs: By convolution index, the buffered inputs that the chunk reads.
        chunk_inputs: By convolution index, the inputs that `apply_conv` has received.
    """

    def __init__(
        self, convs: Sequence[ConvSpec], lengths: Lengths, step_count: int, state: TCNState
    ) -> None:
        super().__init__(convs, lengths, step_count)
        self.step_count = step_count
        self.state = state
        self.chunk_inputs: dict[int, ConvInput] = {}
        self.past_inputs: dict[int, ConvInput] = {}
        for name, conv_indices in _group_convs_by_width(convs).items():
            self.past_inputs |= self._read_buffers(state.ring_buffers[name], conv_indices)

    def apply_conv(self, conv_index: int, x: ConvInput, kernel: ConvKernel) -> ConvOutput:
        """Convolves the buffered inputs followed by `x`, and records `x` for the next state."""
        self.chunk_inputs[conv_index] = x
        if conv_index in self.past_inputs:
            x = jnp.concatenate([self.past_inputs[conv_index].astype(x.dtype), x], axis=1)
        if self.step_count == 1:  # A matrix product is much faster than a one-window convolution.
            flat_kernel = kernel.reshape(-1, kernel.shape[2]).astype(x.dtype)
            return (x.reshape(len(x), len(flat_kernel)) @ flat_kernel)[:, None]
        return convolve(x, kernel, (0, 0), min(self.convs[conv_index].dilation, self.step_count))

    def compute_next_state(self) -> TCNState:
        """Returns the state after the chunk. Every convolution must have been applied."""
        write_indices = self.state.write_indices
        lengths = self.lengths
        if lengths is None:
            lengths = jnp.full(len(write_indices), self.step_count, jnp.int32)
        ring_buffers = {
            name: self._write_buffers(self.state.ring_buffers[name], conv_indices, lengths)
            for name, conv_indices in _group_convs_by_width(self.convs).items()
        }
        buffer_sizes = np.array([[max(conv.max_lag, 1) for conv in self.convs]], np.int32)
        return TCNState(ring_buffers, (write_indices + lengths[:, None]) % buffer_sizes)

    def _read_buffers(
        self, buffers: PackedBuffers, conv_indices: list[int]
    ) -> dict[int, ConvInput]:
        """Gathers the past inputs that each of the convolutions reads during the chunk."""
        offsets = [self._compute_read_offsets(self.convs[index]) for index in conv_indices]
        slots = self._compute_slots(conv_indices, offsets, jnp.zeros((1, 1), jnp.int32))
        values = jnp.take_along_axis(buffers, slots[..., None], axis=1, mode="clip")
        boundaries = np.cumsum([len(conv_offsets) for conv_offsets in offsets])[:-1]
        return dict(zip(conv_indices, jnp.split(values, boundaries, axis=1), strict=True))

    def _write_buffers(
        self, buffers: PackedBuffers, conv_indices: list[int], lengths: Int[Array, " batch"]
    ) -> PackedBuffers:
        """Scatters the newest inputs of each of the convolutions into their buffers."""
        lags = [
            StepGrid(1, min(self.convs[index].max_lag, self.step_count)).lags
            for index in conv_indices
        ]
        newest_inputs = [
            self.chunk_inputs[index][:, -len(conv_lags) :]
            if self.lengths is None
            else take_steps_from_end(self.chunk_inputs[index], lengths, conv_lags)
            for index, conv_lags in zip(conv_indices, lags, strict=True)
        ]
        offsets = [-1 - conv_lags for conv_lags in lags]
        slots = self._compute_slots(conv_indices, offsets, lengths[:, None])
        # Steps before the start of the chunk get an out-of-range slot, which the scatter drops.
        is_in_chunk = np.concatenate(lags)[None] < lengths[:, None]
        slots = jnp.where(is_in_chunk, slots, buffers.shape[1])
        values = jnp.concatenate(newest_inputs, axis=1).astype(buffers.dtype)
        return buffers.at[np.arange(len(buffers))[:, None], slots].set(values, mode="drop")

    def _compute_read_offsets(self, conv: ConvSpec) -> Int[np.ndarray, " slots"]:
        """Returns the offsets from the write index of the buffered inputs that `conv` reads.

        A chunk that is shorter than the dilation reads only `step_count` inputs per kernel tap.
        """
        offsets_within_tap = np.arange(min(conv.dilation, self.step_count))
        tap_offsets = np.arange(conv.kernel_size - 1)[:, None] * conv.dilation
        return (tap_offsets + offsets_within_tap).ravel()

    def _compute_slots(
        self, conv_indices: list[int], offsets: list[np.ndarray], shift: Int[Array, "#batch 1"]
    ) -> Int[Array, "batch slots"]:
        """Converts offsets within ring buffers to slots of the packed array.

        Args:
            conv_indices: The convolutions whose buffers share the packed array.
            offsets: For each of them, offsets from the write index of its buffer.
            shift: An additional offset for each row.

        Returns:
            For each row, the slots of all `offsets`, concatenated.
        """
        buffer_sizes = np.array([self.convs[index].max_lag for index in conv_indices], np.int32)
        buffer_starts = np.cumsum(buffer_sizes, dtype=np.int32) - buffer_sizes
        offset_counts = [len(conv_offsets) for conv_offsets in offsets]
        buffer_indices = np.repeat(np.arange(len(conv_indices)), offset_counts)
        write_indices = self.state.write_indices[:, np.array(conv_indices)[buffer_indices]]
        positions = write_indices + shift + np.concatenate(offsets).astype(np.int32)[None]
        return buffer_starts[None, buffer_indices] + positions % buffer_sizes[None, buffer_indices]


def _group_convs_by_width(convs: Sequence[ConvSpec]) -> dict[str, list[int]]:
    """Returns the indices of the convolutions that need a buffer, keyed like `ring_buffers`."""
    groups: dict[str, list[int]] = {}
    for index, conv in enumerate(convs):
        if conv.max_lag:
            groups.setdefault(f"width_{conv.input_features}", []).append(index)
    return groups
