"""A scan over any step function that needs few kernel launches on an accelerator.

- Steps run in unrolled blocks, which makes indexing static and amortizes the loop overhead.
- The forward pass stores only the states. The backward pass recomputes the matrix products of the
  step function, which XLA merges into one product per block.
- The backward loop propagates only the state's cotangent. The cotangents of the weights and inputs
  are then computed for all steps at once, with one large product per weight matrix.
"""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, PyTree

from tcnjax.ops.cotangents import compute_vjp, fill_cotangents
from tcnjax.ops.operation import Operation
from tcnjax.ops.shapes import shift_states

ScanFunction = Callable[..., tuple[PyTree, PyTree]]
"""A function with the interface of `lax.scan`."""
PureStep = Callable[[Sequence[Array], PyTree, PyTree], PyTree]
"""A step function `(weights, state, step_inputs) -> state` that closes over no array."""
Operands = tuple[Sequence[Array], PyTree, PyTree]
"""The weights, the initial state, and the inputs with a leading time axis."""
Outputs = tuple[PyTree, PyTree]
"""The final state, and the state after each step with a leading time axis."""


def scan_states(
    step: Callable[[PyTree, PyTree], PyTree], state: PyTree, inputs: PyTree, block_size: int
) -> Outputs:
    """Computes `state = step(state, inputs[t])` for each time step `t`.

    Args:
        step: The step function. It may close over traced arrays, such as weights.
        state: The initial state.
        inputs: Arrays with a leading time axis.
        block_size: The number of unrolled steps, which must divide the length of `inputs`.

    Returns:
        The final state, and the state after each step with a leading time axis.
    """
    step_count = len(jax.tree.leaves(inputs)[0])
    # Closure conversion: the arrays that `step` closes over become explicit operands.
    closed_jaxpr = jax.make_jaxpr(step)(state, jax.tree.map(lambda x: x[0], inputs))
    jaxpr, state_treedef = closed_jaxpr.jaxpr, jax.tree.structure(state)

    def apply_step(weights: Sequence[Array], *arguments: PyTree) -> PyTree:
        leaves = jax.core.eval_jaxpr(jaxpr, weights, *jax.tree.leaves(arguments))
        return jax.tree.unflatten(state_treedef, leaves)

    operands = closed_jaxpr.consts, state, inputs
    reference = partial(_run_forward, lax.scan, apply_step)
    is_inexact = all(jnp.issubdtype(x.dtype, jnp.inexact) for x in jax.tree.leaves(state))
    if jaxpr.effects or not is_inexact:
        # An `Operation` must have no side effects, and only differentiable outputs.
        return reference(operands)
    scan = partial(_scan_blocks, block_size)
    operation = Operation(
        reference=reference,
        forward=lambda _, operands: _run_forward(scan, apply_step, operands),
        backward=lambda _, *arguments: _run_backward(scan, apply_step, *arguments),
    )
    states_like = jax.tree.map(lambda x: jnp.broadcast_to(x, (step_count, *x.shape)), state)
    return operation(operands, (state, states_like))


def _run_forward(scan: ScanFunction, step: PureStep, operands: Operands) -> Outputs:
    weights, initial_state, inputs = operands

    def run_step(state: PyTree, step_inputs: PyTree) -> tuple[PyTree, PyTree]:
        state = step(weights, state, step_inputs)
        return state, state

    return scan(run_step, initial_state, inputs)


def _run_backward(
    scan: ScanFunction, step: PureStep, operands: Operands, outputs: Outputs, cotangents: Outputs
) -> Operands:
    weights, initial_state, inputs = operands
    final_state, states = outputs
    d_final_state, d_outputs = cotangents
    previous_states = jax.tree.map(shift_states, initial_state, states)

    def backpropagate_step(d_state: PyTree, step_values: PyTree) -> tuple[PyTree, PyTree]:
        previous_state, step_inputs, d_output = step_values
        d_state = jax.tree.map(lambda a, b: a if b is None else a + b, d_state, d_output)
        d_previous_state = compute_vjp(
            lambda state: step(weights, state, step_inputs), previous_state, d_state
        )
        return d_previous_state, d_state

    def apply_all_steps(weights_and_inputs: tuple[Sequence[Array], PyTree]) -> PyTree:
        weights, inputs = weights_and_inputs
        return jax.vmap(step, (None, 0, 0))(weights, previous_states, inputs)

    d_initial_state, d_states = scan(
        backpropagate_step,
        fill_cotangents(d_final_state, final_state),
        (previous_states, inputs, d_outputs),
        reverse=True,
    )
    d_weights, d_inputs = compute_vjp(apply_all_steps, (weights, inputs), d_states)
    return d_weights, d_initial_state, d_inputs


def _scan_blocks(
    block_size: int,
    body: Callable[[PyTree, PyTree], tuple[PyTree, PyTree]],
    carry: PyTree,
    inputs: PyTree,
    reverse: bool = False,
) -> tuple[PyTree, PyTree]:
    """Computes `lax.scan(body, carry, inputs)` as a scan over fully unrolled blocks.

    `lax.scan(..., unroll=block_size)` would still index the inputs dynamically at each step.
    """
    scan_block = partial(lax.scan, body, reverse=reverse, unroll=True)
    step_count = len(jax.tree.leaves(inputs)[0])
    block_count = step_count // block_size
    blocks = jax.tree.map(lambda x: x.reshape(block_count, block_size, *x.shape[1:]), inputs)
    carry, outputs = lax.scan(scan_block, carry, blocks, reverse=reverse)
    return carry, jax.tree.map(lambda x: x.reshape(step_count, *x.shape[2:]), outputs)
