"""Vector-Jacobian products in which None stands for a zero cotangent."""

from collections.abc import Callable

import jax
from jax.interpreters import ad
from jaxtyping import Array, PyTree


def compute_vjp(
    function: Callable[[PyTree], PyTree], operands: PyTree, cotangents: PyTree
) -> PyTree:
    """Computes a vector-Jacobian product with the conventions of `Operation.backward`.

    Args:
        function: The function to differentiate, which takes one pytree.
        operands: The argument at which to differentiate `function`.
        cotangents: The cotangents of the outputs of `function`, with None for a zero cotangent.

    Returns:
        The cotangents of `operands`, with None for each integer or boolean operand.
    """
    outputs, pullback = jax.vjp(function, operands)
    (d_operands,) = pullback(fill_cotangents(cotangents, outputs))
    return jax.tree.map(lambda leaf: None if leaf.dtype == jax.dtypes.float0 else leaf, d_operands)


def fill_cotangents(cotangents: PyTree, outputs: PyTree) -> PyTree:
    """Replaces each None in `cotangents` with zeros that match its leaf in `outputs`."""

    def fill_cotangent(output: Array, cotangent: Array | None) -> Array:
        if cotangent is None:
            return ad.zeros_like_aval(jax.typeof(output).to_tangent_aval())
        return cotangent

    return jax.tree.map(fill_cotangent, outputs, cotangents)
