"""Functions with a tuned forward and backward pass per target, differentiable in every mode.

`jax.custom_vjp` does not support forward mode, and its higher derivatives differentiate the tuned
code. An `Operation` uses the tuned code only for values and first-order reverse-mode gradients, and
traces it at lowering, when the target is known. Every other derivative is computed from a reference
implementation in plain JAX. `tcnjax.ops.primitive` implements the mechanism.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
from jaxtyping import Array, PyTree

from tcnjax.ops.dispatch import Target
from tcnjax.ops.primitive import Cotangents, DeferredFunction, Leaves


@dataclass(frozen=True)
class Operation:
    """A pure function, given as a reference implementation and tuned forward and backward passes.

    None of the three may close over a traced value.

    Attributes:
        reference: `(operands) -> outputs`, in plain JAX.
        forward: `(target, operands) -> outputs`. Unused outputs are not computed.
        backward: `(target, operands, outputs, cotangents) -> cotangents of the operands`. An
            output's cotangent is None if it is zero. The result has the structure of `operands`,
            with None for integer and boolean operands. Unused entries are not computed.
    """

    reference: Callable[[PyTree], PyTree]
    forward: Callable[[Target, PyTree], PyTree]
    backward: Callable[[Target, PyTree, PyTree, PyTree], PyTree]

    def __call__(self, operands: PyTree, outputs_like: PyTree) -> PyTree:
        """Applies the operation.

        Args:
            operands: The input arrays.
            outputs_like: Arrays with the structure and types of the outputs. Their values are
                ignored.

        Returns:
            The outputs, with the structure of `outputs_like`.
        """
        operand_leaves, operand_treedef = jax.tree.flatten(operands)
        output_templates, output_treedef = jax.tree.flatten(outputs_like)

        # The implementations are traced later, when the caller's precision scope may have ended.
        precision = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]

        def call_flat(function: Callable[[PyTree], PyTree], *leaves: Array) -> Leaves:
            with jax.default_matmul_precision(precision):
                return jax.tree.leaves(function(jax.tree.unflatten(operand_treedef, leaves)))

        def run_flat_backward(
            target: Target, leaves: Leaves, outputs: Leaves, cotangents: Cotangents
        ) -> Cotangents:
            with jax.default_matmul_precision(precision):
                d_operands = self.backward(
                    target,
                    jax.tree.unflatten(operand_treedef, leaves),
                    jax.tree.unflatten(output_treedef, outputs),
                    jax.tree.unflatten(output_treedef, cotangents),
                )
            return operand_treedef.flatten_up_to(d_operands)  # type: ignore[attr-defined]

        flat_function = DeferredFunction(
            reference=partial(call_flat, self.reference),
            specialize=lambda target: partial(call_flat, partial(self.forward, target)),
            output_types=tuple(jax.typeof(template) for template in output_templates),
            backward=run_flat_backward,
        )
        return jax.tree.unflatten(output_treedef, flat_function(*operand_leaves))
