"""A benchmark step in tcnjax, written like a user's training loop with `jax.jit` and optax."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

import tcnjax
from experiments.bench.cases import BenchmarkCase, StepFunction
from tcnjax.typing import Params


class StepProgram(NamedTuple):
    """A pure step function and the arguments of its first call.

    Attributes:
        function: A function `(state, inputs) -> (new_state, result)`.
        state: The initial state, whose buffers can be donated.
        inputs: The argument that is the same in every call.
    """

    function: Callable[[PyTree, PyTree], tuple[PyTree, Array]]
    state: PyTree
    inputs: PyTree


def make_head(case: BenchmarkCase) -> tcnjax.Head:
    """Returns the model of `case` with its output layer. `case.readout` must not be "none"."""
    if case.readout == "tokens":
        return tcnjax.TokenHead(case.model, case.output_features, tied=True, context=case.context)
    head_class = tcnjax.StepHead if case.is_per_step else tcnjax.Head
    return head_class(case.model, case.output_features, case.loss)


def make_step_program(case: BenchmarkCase) -> StepProgram:
    """Returns the training step of `case` if its mode is "train", or else its forward pass."""
    module = _make_module(case)
    x, targets = jax.device_put(case.make_batch())
    variables = _initialize_variables(module, x)
    optimizer = optax.adam(1e-3)

    def compute_loss(
        variables: Params, x: Array, targets: Array, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        outputs = jnp.asarray(
            module.apply(variables, x, train=True, rngs={"dropout": key}), jnp.float32
        )
        if isinstance(module, tcnjax.Head):
            return module.scores(outputs, targets)["loss"].mean()
        return (outputs**2).mean()

    def run_train_step(state: PyTree, batch: tuple[Array, Array]) -> tuple[PyTree, Array]:
        variables, optimizer_state, step_count = state
        key = jax.random.fold_in(jax.random.key(0), step_count)
        loss, gradients = jax.value_and_grad(compute_loss)(variables, *batch, key)
        updates, optimizer_state = optimizer.update(gradients, optimizer_state)
        return (optax.apply_updates(variables, updates), optimizer_state, step_count + 1), loss

    def run_forward_pass(state: None, inputs: tuple[Params, Array]) -> tuple[None, PyTree]:
        return state, module.apply(*inputs)

    if case.mode == "train":
        initial_state = (variables, optimizer.init(variables), jnp.int32(0))
        return StepProgram(run_train_step, initial_state, (x, targets))
    return StepProgram(run_forward_pass, None, (variables, x))


def build_step(case: BenchmarkCase, **model_settings: Any) -> StepFunction:
    """Returns a function that runs one step of `case`, with `model_settings` set on its model."""
    case = replace(case, model=case.model.clone(**model_settings))
    if case.mode == "stream":
        module, (x, _) = _make_module(case), case.make_batch()
        stream = tcnjax.Stream(module, _initialize_variables(module, jax.device_put(x)))
        return partial(stream.update, x)
    function, state, inputs = make_step_program(case)
    compiled_function = jax.jit(function, donate_argnums=0)

    def run_step() -> np.ndarray:
        nonlocal state
        state, result = compiled_function(state, inputs)
        jax.block_until_ready(state)
        return np.asarray(result)

    return run_step


def _make_module(case: BenchmarkCase) -> tcnjax.Head | tcnjax.SequenceModel:
    return case.model if case.readout == "none" else make_head(case)


def _initialize_variables(module: tcnjax.Head | tcnjax.SequenceModel, x: Array) -> Params:
    # An input with no time steps determines the parameter shapes, and is cheap to process.
    return dict(module.init(jax.random.key(0), x[:1, :0]))
