"""Phase angles of oscillators that stay accurate at any time index.

In float32, the angle `2 * pi * frequency * t` has an error of a quarter of a radian after a million
steps. This module uses a fixed-point phase accumulator instead. Each frequency is split as

    frequency = increment / 2**32 + remainder  (modulo 1)

with a uint32 `increment`. The uint32 product `increment * t` wraps around once per cycle, so it is
exact modulo one cycle. `remainder * t` is at most about one cycle, so float32 is accurate for it.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, UInt32

_FIXED_POINT_SCALE = 2.0**32
"""One cycle in fixed-point units."""


def compute_phase_angles(
    times: UInt32[Array, "*steps"],
    frequencies: Float[np.ndarray, " frequencies"],
    frequency_offsets: Float[Array, " frequencies"] | None = None,
) -> Float[Array, "*steps frequencies"]:
    """Computes `2 * pi * (frequencies + frequency_offsets) * times`, up to multiples of `2 * pi`.

    Args:
        times: The time indices.
        frequencies: The constant frequencies, in cycles per step.
        frequency_offsets: Learned offsets that are added to `frequencies`, in cycles per step.
            The result is differentiable with respect to them.

    Returns:
        The angles in radians, in float32.
    """
    scaled_frequencies = np.asarray(frequencies, np.float64) % 1 * _FIXED_POINT_SCALE
    increments = jnp.asarray(np.floor(scaled_frequencies).astype(np.uint32))
    remainders = jnp.asarray(scaled_frequencies % 1 / _FIXED_POINT_SCALE, jnp.float32)
    if frequency_offsets is not None:
        offsets = frequency_offsets - lax.stop_gradient(jnp.round(frequency_offsets))
        # These offsets lie in [-0.5, 0.5]. At the full scale, 0.5 would overflow an int32.
        half_increments = lax.stop_gradient(jnp.round(offsets * (_FIXED_POINT_SCALE / 2)))
        increments += 2 * lax.bitcast_convert_type(half_increments.astype(jnp.int32), jnp.uint32)
        remainders += offsets - half_increments * (2 / _FIXED_POINT_SCALE)
    shape = (*times.shape, len(frequencies))
    fixed_point_phases = times[..., None] * jnp.broadcast_to(increments, shape)
    remainder_phases = times[..., None].astype(jnp.float32) * jnp.broadcast_to(remainders, shape)
    cycles = fixed_point_phases.astype(jnp.float32) / _FIXED_POINT_SCALE + remainder_phases
    return 2 * np.pi * cycles
