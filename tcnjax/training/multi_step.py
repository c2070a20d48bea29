"""Several train steps per call, without a host synchronization between them.

A CPU or TPU runs the steps as one compiled loop. On a GPU, XLA would copy the loop condition
and the index of the length bucket to the host at every step. There, the host instead enqueues one
compiled program per step, and waits only for the last.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from tcnjax.data.batching import Batch
from tcnjax.ops.dispatch import is_gpu
from tcnjax.training.buckets import assign_buckets, truncate_batch
from tcnjax.training.devices import DevicePlacement
from tcnjax.training.totals import Totals, make_zero_totals
from tcnjax.training.train_step import StepConfig, TrainState, train_step


class LoopState(NamedTuple):
    """The state that is carried between the steps of one call.

    Attributes:
        train_state: The variables and optimizer state.
        batch_index: The index of the next batch.
        totals: One entry per batch, so that their sum does not depend on the steps per call.
        is_finite: For each batch, whether its loss and the updated weights are finite.
    """

    train_state: TrainState
    batch_index: Int[Array, ""]
    totals: Totals
    is_finite: Bool[Array, " batches"]


StepRunner: TypeAlias = Callable[[TrainState, Batch, int, PRNGKeyArray, float], LoopState]
"""Takes `(state, batches, step_count, dropout_key, learning_rate_scale)`, and trains on the first
`step_count` batches. It donates the buffers of `state`."""


def make_loop_state(config: StepConfig, state: TrainState, batch_count: int) -> LoopState:
    """Returns the state before the first of `batch_count` batches."""
    totals = make_zero_totals(config.head, (batch_count,))
    return LoopState(state, np.int32(0), totals, np.ones(batch_count, bool))  # type: ignore[arg-type]


def train_next_batch(
    config: StepConfig,
    length: int | None,
    loop_state: LoopState,
    batches: Batch,
    dropout_key: PRNGKeyArray,
    learning_rate_scale: Float[Array, ""],
    axis_name: str | None,
) -> LoopState:
    """Trains on the first `length` time steps of the next batch, or on all of them for None.

    `batches` has a leading axis that `loop_state.batch_index` indexes. The other arguments are
    those of `train_step`.
    """
    index = loop_state.batch_index
    batch = truncate_batch(config.head, jax.tree.map(lambda array: array[index], batches), length)
    state, totals = train_step(
        config, loop_state.train_state, batch, dropout_key, learning_rate_scale, axis_name
    )
    is_finite = jnp.isfinite(totals["loss"] + optax.tree.sum(state.variables))
    totals_by_batch, is_finite_by_batch = jax.tree.map(
        lambda array, value: array.at[index].set(value),
        (loop_state.totals, loop_state.is_finite),
        (totals, is_finite),
    )
    return LoopState(state, index + 1, totals_by_batch, is_finite_by_batch)


def _train_batches(
    config: StepConfig,
    loop_state: LoopState,
    batches: Batch,
    step_count: Int[Array, ""],
    dropout_key: PRNGKeyArray,
    learning_rate_scale: Float[Array, ""],
    axis_name: str | None,
) -> LoopState:
    """Trains on the first `step_count` batches in one loop, which saves dispatch and allocation."""
    return lax.while_loop(
        lambda carry: carry.batch_index < step_count,
        lambda carry: train_next_batch(
            config, None, carry, batches, dropout_key, learning_rate_scale, axis_name
        ),
        loop_state,
    )


def make_step_runner(config: StepConfig, placement: DevicePlacement) -> StepRunner:
    """Returns a `StepRunner` that executes the step of `config` on the devices of `placement`."""
    run_loop = placement.compile_function(partial(_train_batches, config), donate_state=True)

    @cache
    def compile_step(length: int | None) -> Callable[..., LoopState]:
        step_function = partial(train_next_batch, config._replace(bucket_lengths=()), length)
        return placement.compile_function(step_function, donate_state=True)

    def run_steps(
        state: TrainState,
        batches: Batch,
        step_count: int,
        dropout_key: PRNGKeyArray,
        learning_rate_scale: float,
    ) -> LoopState:
        loop_state = placement.replicate_tree(make_loop_state(config, state, len(batches.x)))
        sharded_batches = placement.shard_batch(batches, axis=1)
        step_arguments = dropout_key, np.float32(learning_rate_scale)
        if not is_gpu(placement.devices[0]):
            return run_loop(loop_state, sharded_batches, np.int32(step_count), *step_arguments)
        step_arguments = placement.replicate_tree(step_arguments)
        for length in assign_buckets(config.bucket_lengths, batches, placement.hosts)[:step_count]:
            loop_state = compile_step(length)(loop_state, sharded_batches, *step_arguments)
        return loop_state

    return run_steps
