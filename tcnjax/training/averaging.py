"""An exponential moving average of the parameters, as a stage of the optimizer.

`optax.ema` is not suitable: it averages the updates instead of the parameters, and its decay is
constant, whereas this decay increases from 0 during a warmup.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Int

from tcnjax.typing import Params

WARMUP_OFFSET = 9
"""During warmup, update n has the weight `WARMUP_OFFSET / (WARMUP_OFFSET + n)` in the average."""


class AverageState(NamedTuple):
    """The moving average `params` of the parameters before each of `update_count` updates."""

    update_count: Int[Array, ""]
    params: Params


def track_average(decay: float) -> optax.GradientTransformation:
    """Returns a transformation that averages the parameters and leaves the updates unchanged."""

    def init(params: Params) -> AverageState:
        return AverageState(jnp.int32(0), params)

    def update(updates: Params, state: AverageState, params: Params) -> tuple[Params, AverageState]:
        return updates, update_average(state, params, decay)

    return optax.GradientTransformation(init, update)  # type: ignore[arg-type]


@partial(jax.jit, static_argnames="decay")
def update_average(state: AverageState, params: Params, decay: float) -> AverageState:
    """Adds `params` to the average in `state`, with a weight of at least `1 - decay`."""
    # Early updates get a larger weight, so that the random initial parameters decay quickly.
    step_size = jnp.maximum(1 - decay, WARMUP_OFFSET / (WARMUP_OFFSET + state.update_count))
    averaged_params = optax.incremental_update(params, state.params, step_size)
    return AverageState(state.update_count + 1, averaged_params)  # type: ignore[arg-type]
