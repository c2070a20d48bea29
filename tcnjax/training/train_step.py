"""One optimization step, as a pure function that runs under `jax.jit` or `jax.pmap`."""

from functools import partial
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import optax
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from tcnjax.data.batching import Batch
from tcnjax.models.heads import Head
from tcnjax.training.buckets import run_in_bucket
from tcnjax.training.devices import sum_across_devices
from tcnjax.training.optimizers import OptimizerState, set_schedule_step
from tcnjax.training.totals import Totals, compute_local_totals, make_zero_totals
from tcnjax.typing import Params

_AuxiliaryOutputs: TypeAlias = tuple[Totals, Params]
"""The totals, and the updated collections other than "params"."""


class TrainState(NamedTuple):
    """The values that a train step updates.

    Attributes:
        step: The number of completed or skipped steps.
        variables: The head's Flax variables.
        optimizer_state: The state of each stage of the optimizer.
    """

    step: Int[Array, ""]
    variables: Params
    optimizer_state: OptimizerState

    def skip_to_step(self, step: int) -> "TrainState":
        """Returns a state with the same variables, whose learning rate schedule is at `step`."""
        optimizer_state = set_schedule_step(self.optimizer_state, step)
        return TrainState(jnp.int32(step), self.variables, optimizer_state)


class StepConfig(NamedTuple):
    """The static arguments of a train step.

    Attributes:
        head: The head to train.
        optimizer: The result of `TrainSettings.make_optimizer`.
        label_smoothing: The fraction of each label that is spread over all classes.
        bucket_lengths: The lengths to which a batch is truncated if all its sequences fit.
        microbatch_count: The number of microbatches over which the gradient is accumulated.
    """

    head: Head
    optimizer: optax.GradientTransformation
    label_smoothing: float = 0.0
    bucket_lengths: tuple[int, ...] = ()
    microbatch_count: int = 1


@partial(jax.jit, static_argnames="head")
def initialize_variables(
    head: Head, seed: UInt32[Array, ""], sample_batch: Batch
) -> tuple[Params, PRNGKeyArray]:
    """Returns the initial variables of `head` for inputs like `sample_batch`, and a dropout key.

    It is jitted because one program compiles faster than a separate one per initializer.
    """
    init_key, dropout_key = jax.random.split(jax.random.key(seed))
    return dict(head.init(init_key, sample_batch.x, **sample_batch.extras or {})), dropout_key


def train_step(
    config: StepConfig,
    state: TrainState,
    batch: Batch,
    dropout_key: PRNGKeyArray,
    learning_rate_scale: Float[Array, ""],
    axis_name: str | None,
) -> tuple[TrainState, Totals]:
    """Takes one step on the mean loss over the unmasked predictions of all devices.

    Args:
        config: The static arguments.
        state: The state before the step.
        batch: This device's rows under `pmap`, or the entire batch under `jit`.
        dropout_key: The run's random key, into which the step and the device index are folded.
        learning_rate_scale: A factor that is applied to the optimizer's updates.
        axis_name: The `pmap` axis, or None under `jit`.

    Returns:
        The updated state, and the totals of the batch over all devices.
    """
    dropout_key = jax.random.fold_in(dropout_key, state.step)
    if axis_name is not None:
        dropout_key = jax.random.fold_in(dropout_key, lax.axis_index(axis_name))
    compute_gradients = _accumulate_gradients if config.microbatch_count > 1 else _compute_gradients
    gradients, (totals, collections) = compute_gradients(
        config, state.variables, batch, dropout_key, axis_name
    )
    # Sum before dividing, because the devices have different numbers of unmasked predictions.
    gradients, totals = sum_across_devices((gradients, totals), axis_name)
    total_weight = jnp.where(totals["count"] > 0, totals["count"], 1)
    gradients = jax.tree.map(lambda gradient: gradient / total_weight, gradients)
    params = state.variables["params"]
    updates, optimizer_state = config.optimizer.update(gradients, state.optimizer_state, params)
    params = config.head.constrain(optax.tree.add_scale(params, learning_rate_scale, updates))
    variables = {"params": params, **collections}
    return TrainState(state.step + 1, variables, optimizer_state), totals  # type: ignore[arg-type]


def _compute_gradients(
    config: StepConfig,
    variables: Params,
    batch: Batch,
    dropout_key: PRNGKeyArray,
    axis_name: str | None,
) -> tuple[Params, _AuxiliaryOutputs]:
    """Returns the gradient of the summed loss on this device, and the auxiliary outputs."""

    def compute_summed_loss(params: Params, batch: Batch) -> tuple[Array, _AuxiliaryOutputs]:
        totals, collections = compute_local_totals(
            config.head,
            variables | {"params": params},
            batch,
            axis_name,
            dropout_key,
            config.label_smoothing,
        )
        return totals["loss"], (totals, collections)

    differentiate_loss = partial(jax.grad(compute_summed_loss, has_aux=True), variables["params"])
    return run_in_bucket(differentiate_loss, config.bucket_lengths, config.head, batch, axis_name)


def _accumulate_gradients(
    config: StepConfig,
    variables: Params,
    batch: Batch,
    dropout_key: PRNGKeyArray,
    axis_name: str | None,
) -> tuple[Params, _AuxiliaryOutputs]:
    """Sums the results of `_compute_gradients` over the microbatches of `batch`.

    `optax.microbatch` is not suitable: it cannot pass the batch statistics from one microbatch to
    the next.
    """
    microbatch_count = config.microbatch_count
    # A strided split keeps every row on its device, and gives each device rows of each microbatch.
    microbatches = jax.tree.map(
        lambda array: array.reshape(-1, microbatch_count, *array.shape[1:]).swapaxes(0, 1), batch
    )

    def add_microbatch(
        carry: tuple[Params, _AuxiliaryOutputs], inputs: tuple[Batch, PRNGKeyArray]
    ) -> tuple[tuple[Params, _AuxiliaryOutputs], None]:
        gradient_sums, (total_sums, collections) = carry
        microbatch, microbatch_key = inputs
        gradients, (totals, collections) = _compute_gradients(
            config, variables | collections, microbatch, microbatch_key, axis_name
        )
        gradient_sums = jax.tree.map(jnp.add, gradient_sums, gradients)
        total_sums = jax.tree.map(jnp.add, total_sums, totals)
        return (gradient_sums, (total_sums, collections)), None

    collections = {name: collection for name, collection in variables.items() if name != "params"}
    zero_gradients = optax.tree.zeros_like(variables["params"])
    initial_carry = zero_gradients, (make_zero_totals(config.head), collections)
    microbatch_keys = jax.random.split(dropout_key, microbatch_count)
    final_carry, _ = lax.scan(add_microbatch, initial_carry, (microbatches, microbatch_keys))
    return final_carry
