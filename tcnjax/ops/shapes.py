"""Size arithmetic, padding and shifting along the time axis."""

import jax.numpy as jnp
from jaxtyping import Array, Shaped


def ceil_divide(dividend: int, divisor: int) -> int:
    """Returns `dividend / divisor`, rounded up. It also accepts symbolic dimensions."""
    return -(-dividend // divisor)


def pad_leading_axis(x: Array, length: int) -> Array:
    """Appends zeros to the first axis of `x`, up to a size of `length`."""
    return jnp.pad(x, [(0, length - len(x))] + [(0, 0)] * (x.ndim - 1))


def shift_states(
    initial_state: Shaped[Array, "*state"], states: Shaped[Array, "time *state"]
) -> Shaped[Array, "time *state"]:
    """Returns the state before each step, given `initial_state` and the `states` after each."""
    return jnp.concatenate([initial_state[None], states[:-1]])
