"""The JAX primitive that implements `Operation`, and its transformation rules.

The primitive calls a `DeferredFunction`, whose implementation is traced only at lowering. Its
parameter `output_indices` selects the outputs to compute, so dead-code elimination can drop others.

JAX computes a gradient by applying JVP rules and transposing the linear part of the result. That
takes three calls of the primitive:

1. The primal call computes the outputs with the tuned forward pass.
2. The JVP rule adds a tangent call, `(*operands, *outputs, *tangents) -> output tangents`. In
   forward mode it is evaluated as the JVP of the reference implementation.
3. In reverse mode, the transpose rule replaces the tangent call with a gradient call,
   `(*operands, *outputs, *cotangents) -> operand cotangents`, which runs the tuned backward pass.

Tangent and gradient calls have no backward pass of their own, so higher derivatives differentiate
their reference implementations.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax.extend import core
from jax.interpreters import ad, batching, partial_eval
from jaxtyping import Array

from tcnjax.ops.cotangents import compute_vjp
from tcnjax.ops.dispatch import Target, register_lowering

Leaves = Sequence[Array]
Cotangents = Sequence[Array | None]
"""None stands for a zero cotangent."""
Indices = tuple[int, ...]
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False, repr=False)
class DeferredFunction:
    """A function from arrays to a list of arrays, whose implementation is selected at lowering.

    Attributes:
        reference: The implementation in plain JAX. Eager calls use it.
        specialize: Returns the implementation for a target.
        output_types: The abstract values of the outputs.
        backward: `Operation.backward` on flat lists. If None, `reference` is differentiated.
        transpose: For a tangent call, `(operands, cotangents) -> cotangents of the operands`. If
            None, `reference` is transposed.
    """

    reference: Callable[..., Leaves]
    specialize: Callable[[Target], Callable[..., Leaves]]
    output_types: tuple[jax.core.AbstractValue, ...]
    backward: Callable[[Target, Leaves, Leaves, Cotangents], Cotangents] | None = None
    transpose: Callable[[Leaves, Cotangents], Cotangents] | None = None

    def __call__(self, *operands: Array, output_indices: Indices | None = None) -> Leaves:
        """Returns the outputs at `output_indices` for `operands`, or all outputs if it is None."""
        if output_indices is None:
            output_indices = tuple(range(len(self.output_types)))
        return _operation_p.bind(*operands, function=self, output_indices=output_indices)


def _gather_items(items: Sequence[Item], indices: Iterable[int]) -> list[Item]:
    return [items[index] for index in indices]


def _replace_items(items: Sequence[Item], indices: Indices, updates: Iterable[Item]) -> list[Item]:
    updates_by_index = dict(zip(indices, updates, strict=True))
    return [updates_by_index.get(index, item) for index, item in enumerate(items)]


def _restrict_reference(
    function: DeferredFunction, operands: Leaves, indices: Indices
) -> Callable[[Leaves], Leaves]:
    """Returns the reference as a function of the operands at `indices`, with the others fixed."""
    return lambda values: list(function.reference(*_replace_items(operands, indices, values)))


def _compute_reference_jvp(
    function: DeferredFunction, operands: Leaves, tangent_indices: Indices, tangents: Leaves
) -> tuple[Leaves, Leaves]:
    reference = _restrict_reference(function, operands, tangent_indices)
    return jax.jvp(reference, [_gather_items(operands, tangent_indices)], [list(tangents)])


def _compute_reference_vjp(
    function: DeferredFunction, operands: Leaves, tangent_indices: Indices, cotangents: Cotangents
) -> Leaves:
    reference = _restrict_reference(function, operands, tangent_indices)
    return compute_vjp(reference, _gather_items(operands, tangent_indices), list(cotangents))


def _make_tangent_function(
    function: DeferredFunction,
    operand_types: Sequence[jax.core.AbstractValue],
    tangent_indices: Indices,
) -> DeferredFunction:
    """Returns the function of the tangent call, whose transpose runs `function.backward`.

    `tangent_indices` are the indices of the operands that have a nonzero tangent.
    """
    operand_count = len(operand_types)
    residual_count = operand_count + len(function.output_types)

    def split_arguments(arguments: Leaves) -> tuple[Leaves, Leaves, Leaves]:
        """Returns the operands, the outputs, and the tangents or cotangents."""
        return (
            arguments[:operand_count],
            arguments[operand_count:residual_count],
            arguments[residual_count:],
        )

    def compute_tangents(*arguments: Array) -> Leaves:
        operands, _, tangents = split_arguments(arguments)
        _, output_tangents = _compute_reference_jvp(function, operands, tangent_indices, tangents)
        return output_tangents

    def transpose_tangents(tangent_arguments: Leaves, cotangents: Cotangents) -> Cotangents:
        nonzero_cotangents, cotangent_treedef = jax.tree.flatten(list(cotangents))

        def run_backward(target: Target | None, *arguments: Array) -> Leaves:
            operands, outputs, cotangent_leaves = split_arguments(arguments)
            d_outputs = jax.tree.unflatten(cotangent_treedef, cotangent_leaves)
            if target is None or function.backward is None:
                return _compute_reference_vjp(function, operands, tangent_indices, d_outputs)
            d_operands = function.backward(target, operands, outputs, d_outputs)
            # Only operands without a tangent have a cotangent of None.
            return cast(Leaves, _gather_items(d_operands, tangent_indices))

        gradient_function = DeferredFunction(
            reference=partial(run_backward, None),
            specialize=lambda target: partial(run_backward, target),
            output_types=tuple(_gather_items(operand_types, tangent_indices)),
        )
        gradients = gradient_function(*tangent_arguments[:residual_count], *nonzero_cotangents)
        return [*[None] * residual_count, *gradients]

    return DeferredFunction(
        reference=compute_tangents,
        specialize=lambda _: compute_tangents,
        output_types=tuple(aval.to_tangent_aval() for aval in function.output_types),
        transpose=transpose_tangents,
    )


def _evaluate_eagerly(
    *operands: Array, function: DeferredFunction, output_indices: Indices
) -> Leaves:
    return _gather_items(function.reference(*operands), output_indices)


def _get_output_types(
    *_: jax.core.AbstractValue, function: DeferredFunction, output_indices: Indices
) -> list[jax.core.AbstractValue]:
    return _gather_items(function.output_types, output_indices)


def _apply_jvp_rule(
    operands: Leaves,
    tangents: Sequence[Array | ad.Zero],
    *,
    function: DeferredFunction,
    output_indices: Indices,
) -> tuple[Leaves, Leaves]:
    tangents_by_index = {
        index: tangent for index, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero)
    }
    tangent_indices = tuple(tangents_by_index)
    nonzero_tangents = list(tangents_by_index.values())
    if function.backward is None:
        outputs, output_tangents = _compute_reference_jvp(
            function, operands, tangent_indices, nonzero_tangents
        )
        output_tangents = _gather_items(output_tangents, output_indices)
    else:
        outputs = function(*operands)
        operand_types = [jax.typeof(operand) for operand in operands]
        tangent_function = _make_tangent_function(function, operand_types, tangent_indices)
        output_tangents = tangent_function(
            *operands, *outputs, *nonzero_tangents, output_indices=output_indices
        )
    return _gather_items(outputs, output_indices), output_tangents


def _apply_transpose_rule(
    cotangents: Sequence[Array | ad.Zero],
    *operands: Any,  # Arrays, and an `ad.UndefinedPrimal` for each linear operand.
    function: DeferredFunction,
    output_indices: Indices,
) -> Cotangents:
    d_selected = [None if isinstance(value, ad.Zero) else value for value in cotangents]
    if all(value is None for value in d_selected):
        return [None] * len(operands)
    d_outputs = _replace_items([None] * len(function.output_types), output_indices, d_selected)
    linear_indices = tuple(
        index for index, operand in enumerate(operands) if ad.is_undefined_primal(operand)
    )
    d_linear_operands: Cotangents
    if function.transpose:
        d_linear_operands = _gather_items(function.transpose(operands, d_outputs), linear_indices)
    else:
        # The transpose of a linear function is its VJP at any point, such as zero.
        zeros = [ad.zeros_like_aval(operands[index].aval) for index in linear_indices]
        primals = _replace_items(operands, linear_indices, zeros)
        d_linear_operands = _compute_reference_vjp(function, primals, linear_indices, d_outputs)
    return _replace_items([None] * len(operands), linear_indices, d_linear_operands)


def _apply_batching_rule(
    operands: Leaves,
    batch_axes: Sequence[int | None],
    *,
    function: DeferredFunction,
    output_indices: Indices,
) -> tuple[Leaves, list[int]]:
    batch_axes = tuple(batch_axes)
    batch_size = next(
        operand.shape[axis]
        for operand, axis in zip(operands, batch_axes, strict=True)
        if axis is not None
    )

    def run_batched_backward(
        target: Target, operands: Leaves, outputs: Leaves, cotangents: Cotangents
    ) -> Cotangents:
        assert function.backward is not None
        backward = jax.vmap(partial(function.backward, target), (batch_axes, 0, 0))
        d_operands = backward(tuple(operands), outputs, cotangents)
        return [
            _restore_batch_axis(d_operand, axis)
            for d_operand, axis in zip(d_operands, batch_axes, strict=True)
        ]

    batched_function = DeferredFunction(
        reference=jax.vmap(function.reference, batch_axes),
        specialize=lambda target: jax.vmap(function.specialize(target), batch_axes),
        output_types=tuple(
            core.unmapped_aval(batch_size, 0, aval) for aval in function.output_types
        ),
        backward=None if function.backward is None else run_batched_backward,
    )
    return batched_function(*operands, output_indices=output_indices), [0] * len(output_indices)


def _restore_batch_axis(cotangent: Array | None, axis: int | None) -> Array | None:
    """Moves the leading batch axis to `axis`, or sums over it if the operand is not batched."""
    if cotangent is None:
        return None
    return cotangent.sum(0) if axis is None else jnp.moveaxis(cotangent, 0, axis)


def _apply_dce_rule(
    is_output_used: Sequence[bool], *arguments: Any
) -> tuple[list[bool], core.JaxprEqn | None]:
    """Removes the unused outputs from `output_indices`, or the equation if no output is used."""
    equation = arguments[-1]  # jax 0.12 and later pass the liveness of the inputs before it.
    if not any(is_output_used):
        return [False] * len(equation.invars), None
    output_indices = tuple(compress(equation.params["output_indices"], is_output_used))
    pruned_equation = equation.replace(
        params=equation.params | {"output_indices": output_indices},
        outvars=list(compress(equation.outvars, is_output_used)),
    )
    return [True] * len(equation.invars), pruned_equation


def _lower_operation(
    target: Target, *operands: Array, function: DeferredFunction, output_indices: Indices
) -> Leaves:
    implementation = function.specialize(target)

    def compute_selected_outputs(*leaves: Array) -> Leaves:
        return _gather_items(implementation(*leaves), output_indices)

    closed_jaxpr = jax.make_jaxpr(compute_selected_outputs)(*operands)
    # Dead code is eliminated here, because XLA keeps it inside a non-inlineable call.
    is_output_used = [True] * len(output_indices)
    jaxpr, _ = partial_eval.dce_jaxpr(closed_jaxpr.jaxpr, is_output_used, instantiate=True)
    return jax.core.eval_jaxpr(jaxpr, closed_jaxpr.consts, *operands)


_operation_p = core.Primitive("tcnjax_operation")
_operation_p.multiple_results = True
_operation_p.def_impl(_evaluate_eagerly)
_operation_p.def_abstract_eval(_get_output_types)
ad.primitive_jvps[_operation_p] = _apply_jvp_rule
ad.primitive_transposes[_operation_p] = _apply_transpose_rule
batching.primitive_batchers[_operation_p] = _apply_batching_rule
partial_eval.dce_rules[_operation_p] = _apply_dce_rule
register_lowering(_operation_p, _lower_operation)
