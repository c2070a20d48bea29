"""The ReLU recurrence as a parallel prefix scan, with O(log(time)) kernel launches.

One step of the recurrence is a clipped affine map, with `low = 0` and no upper bound:

    f(h) = clip(slope * h + offset, low, high)

These maps are closed under composition, for slopes of either sign. `g(f(h))` has

    slope = g.slope * f.slope
    offset = g.slope * f.offset + g.offset
    low = min(g(f.low), g(f.high))
    high = max(g(f.low), g(f.high))

Composition is associative, so a prefix scan computes all states, exactly up to rounding. The
tangents follow a linear recurrence, which the same scan solves with plain affine maps:

    d_h[t] = (h[t] > 0) * (slope[t] * d_h[t - 1] + d_slope[t] * h[t - 1] + d_offset[t])
"""

from functools import reduce
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from tcnjax.ops.relu_recurrence import (
    Amplitudes,
    RecurrenceTerms,
    ReluState,
    compute_state_amplitude,
)
from tcnjax.ops.shapes import ceil_divide, pad_leading_axis, shift_states

States = Float[Array, "time parts batch frequencies features"]

RADIX = 4
"""The number of maps that each level of the scan composes into one."""


class _AffineMap(NamedTuple):
    """The element-wise map `h -> slope * h + offset`."""

    slope: Array
    offset: Array

    def __call__(self, h: Array) -> Array:
        return self.slope * h + self.offset

    def compose_with(self, outer: "_AffineMap") -> "_AffineMap":
        """Returns the map `h -> outer(self(h))`."""
        return _AffineMap(outer.slope * self.slope, outer(self.offset))


class _ClippedAffineMap(NamedTuple):
    """The element-wise map `h -> clip(affine(h), low, high)`."""

    affine: _AffineMap
    low: Array
    high: Array

    def __call__(self, h: Array) -> Array:
        return jnp.clip(self.affine(h), self.low, self.high)

    def compose_with(self, outer: "_ClippedAffineMap") -> "_ClippedAffineMap":
        """Returns the map `h -> outer(self(h))`."""
        bounds = outer(self.low), outer(self.high)
        affine = self.affine.compose_with(outer.affine)
        return _ClippedAffineMap(affine, jnp.minimum(*bounds), jnp.maximum(*bounds))


StepMap = TypeVar("StepMap", _AffineMap, _ClippedAffineMap)


def scan_parallel(state: ReluState, terms: RecurrenceTerms) -> tuple[Amplitudes, ReluState]:
    """Runs the recurrence from `state`, with memory proportional to the number of steps.

    Returns:
        The amplitudes after each step of `terms`, and the final state.
    """
    # A state is never negative, so a slope of 1 and an offset of 0 leave it unchanged.
    slope = jnp.where(terms.mask, terms.weight[None], 1)
    offset = jnp.where(terms.mask, terms.drive * terms.carrier + terms.bias[None], 0)
    states = _compute_states(state, slope, offset)
    return compute_state_amplitude(states.swapaxes(0, 1)), states[-1]


@jax.custom_jvp
def _compute_states(initial_state: ReluState, slope: Array, offset: States) -> States:
    """Returns `h[t] = relu(slope[t] * h[t - 1] + offset[t])` for every step."""
    low = jnp.zeros_like(offset, shape=(len(offset), 1, 1, 1, 1))
    # The upper bound is finite, because a slope of 0 times infinity would be NaN.
    high = low + jnp.finfo(low.dtype).max
    return _scan_maps(_ClippedAffineMap(_AffineMap(slope, offset), low, high), initial_state)


@_compute_states.defjvp
def _compute_states_jvp(
    primals: tuple[ReluState, Array, States], tangents: tuple[ReluState, Array, States]
) -> tuple[States, States]:
    initial_state, slope, _ = primals
    d_initial_state, d_slope, d_offset = tangents
    states = _compute_states(*primals)
    tangent_offset = d_offset + d_slope * shift_states(initial_state, states)
    tangent_maps = _AffineMap(
        jnp.where(states > 0, slope, 0), jnp.where(states > 0, tangent_offset, 0)
    )
    return states, _scan_maps(tangent_maps, d_initial_state)


def _scan_maps(maps: StepMap, initial_state: ReluState) -> States:
    """Returns the state after each of `maps`, whose arrays have a leading time axis.

    The maps are split into blocks of `RADIX`. A recursive scan over the composition of each block
    gives the state at the start of every block. The blocks are then evaluated in parallel.
    """
    step_count = len(jax.tree.leaves(maps)[0])
    block_size = min(RADIX, step_count)
    block_count = ceil_divide(step_count, block_size)
    padded_length = block_count * block_size

    def split_into_blocks(x: Array) -> Array:
        # The padding is at the end, so it does not affect the returned states.
        return pad_leading_axis(x, padded_length).reshape(block_count, block_size, *x.shape[1:])

    blocks = jax.tree.map(split_into_blocks, maps)

    def get_maps_at(position: int) -> StepMap:
        return jax.tree.map(lambda x: x[:, position], blocks)

    maps_by_position = [get_maps_at(position) for position in range(block_size)]
    h = initial_state[None]
    if block_count > 1:
        block_maps = reduce(lambda inner, outer: inner.compose_with(outer), maps_by_position)
        h = shift_states(initial_state, _scan_maps(block_maps, initial_state))
    states = []
    for step_map in maps_by_position:
        h = step_map(h)
        states.append(h)
    return jnp.stack(states, axis=1).reshape(padded_length, *initial_state.shape)[:step_count]
