"""Functions that control how XLA's GPU backend fuses the backward pass into kernels.

They change the speed but not the results. JAX derives the backward pass by transposing the JVP
rules, so each rule here is written for its transpose: a split becomes a concatenation, and a
broadcast becomes a sum.
"""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Inexact

from tcnjax.ops.dispatch import select_by_platform
from tcnjax.ops.linear import matmul_to_float32

SPLIT_COUNT = 8
"""The number of slices of the contracted axis in the backward matrix product (split-K), which lets
a small batch occupy the whole GPU. XLA's automatic split can have too many slices for their sum to
be fused into the next kernel."""
SPLIT_ALIGNMENT = 16
"""The width of each slice is a multiple of this value."""

BatchedArrays = Sequence[Inexact[Array, "batch ..."]]
Operands = tuple[Float[Array, "batch inputs"], Float[Array, "inputs outputs"], BatchedArrays]
Outputs = tuple[Float[Array, "batch outputs"], BatchedArrays]


@jax.custom_jvp
def materialize_cotangent(x: Float[Array, "..."]) -> Float[Array, "..."]:
    """Returns `x`, and prevents the computation of its cotangent from fusing into its consumers.

    XLA may find no tiling for a concatenation that it has fused into a matrix product.
    """
    return x


materialize_cotangent.defjvps(lambda d_x, *_: lax.optimization_barrier(d_x))


def split_halves(x: Float[Array, "... 2*width"]) -> Sequence[Float[Array, "... width"]]:
    """Returns `jnp.split(x, 2, axis=-1)`.

    On an accelerator it reshapes and unstacks `x`, so that the backward pass has no concatenation
    that XLA could fuse into a matrix product.
    """
    return select_by_platform(
        lambda: list(jnp.unstack(x.reshape(*x.shape[:-1], 2, x.shape[-1] // 2), axis=-2)),
        cpu=lambda: list(jnp.split(x, 2, axis=-1)),
    )


@jax.custom_jvp
def multiply_with_passthrough(
    x: Float[Array, "batch inputs"],
    matrix: Float[Array, "inputs outputs"],
    passthrough: BatchedArrays,
) -> Outputs:
    """Returns `x @ matrix` in float32, and the arrays in `passthrough` unchanged.

    The backward pass concatenates the cotangents of all results and writes them in one kernel,
    where XLA would launch one kernel per distinct width. It pads `matrix` with zero columns to the
    width of that concatenation, so that the product needs no slice of it.
    """
    return matmul_to_float32(x, matrix, axis=0), passthrough


@multiply_with_passthrough.defjvp
def _compute_passthrough_jvp(primals: Operands, tangents: Operands) -> tuple[Outputs, Outputs]:
    x, matrix, _ = primals
    d_x, d_matrix, d_passthrough = tangents

    # Concatenate the terms that do not depend on `d_x`.
    blocks, unflatten_blocks = _flatten_to_matrices(
        [matmul_to_float32(x, d_matrix, axis=0), *d_passthrough]
    )
    widths = [block.shape[1] for block in blocks]
    padding = -sum(widths) % (SPLIT_COUNT * SPLIT_ALIGNMENT)
    concatenated = jnp.pad(jnp.concatenate(blocks, axis=1), [(0, 0), (0, padding)])

    # Add `d_x @ matrix`, computed as `SPLIT_COUNT` products with slices of the columns.
    padded_matrix = jnp.pad(matrix, [(0, 0), (0, concatenated.shape[1] - matrix.shape[1])])
    products = jnp.einsum(
        "sbi,isk->bsk",
        jnp.stack([d_x] * SPLIT_COUNT),
        padded_matrix.reshape(len(matrix), SPLIT_COUNT, -1),
        preferred_element_type=jnp.float32,
    )
    concatenated = lax.optimization_barrier(concatenated + products.reshape(concatenated.shape))

    *blocks, _ = jnp.split(concatenated, np.cumsum(widths), axis=1)
    d_product, *d_passthrough = unflatten_blocks(blocks)
    return multiply_with_passthrough(*primals), (d_product, d_passthrough)


def _flatten_to_matrices(
    arrays: BatchedArrays,
) -> tuple[list[Array], Callable[[list[Array]], list[Array]]]:
    """Returns `arrays` as real matrices with one row per example, and the inverse function.

    A complex array becomes two matrices.
    """
    real_arrays, treedef = jax.tree.flatten(
        [(x.real, x.imag) if jnp.iscomplexobj(x) else x for x in arrays]
    )

    def unflatten_matrices(matrices: list[Array]) -> list[Array]:
        leaves = [
            matrix.reshape(original.shape)
            for matrix, original in zip(matrices, real_arrays, strict=True)
        ]
        entries = jax.tree.unflatten(treedef, leaves)
        return [lax.complex(*entry) if isinstance(entry, tuple) else entry for entry in entries]

    return [lax.collapse(x, 1) for x in real_arrays], unflatten_matrices
