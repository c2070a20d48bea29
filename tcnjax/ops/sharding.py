"""Helpers that let device-agnostic code run under the caller's mesh or `shard_map`."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import Array, PyTree

Tree = TypeVar("Tree")


def mark_varying_like(tree: Tree, x: Array) -> Tree:
    """Returns `tree` with unchanged values, typed as varying over the same mesh axes as `x`.

    Under `shard_map`, an array's type includes the mesh axes over which its value varies. The
    initial carry of a scan and the operands of a custom derivative must have the same varying axes
    as the arrays that they are combined with.
    """
    return jax.tree.map(lambda leaf: leaf + jnp.zeros_like(x, leaf.dtype, shape=()), tree)


def wrap_in_auto_sharding(
    x: Array, function: Callable[..., tuple[PyTree, PyTree]]
) -> Callable[..., tuple[PyTree, PyTree]]:
    """Wraps `function` so that the compiler chooses the sharding of its intermediate arrays.

    Args:
        x: An input whose first axis is the batch axis.
        function: Returns a pair of pytrees. The arrays of the first have a leading batch axis, and
            are sharded along it like `x`. The arrays of the second are replicated.

    Returns:
        The wrapped function, or `function` itself if the mesh of `x` has no explicit axes.
    """
    sharding = jax.typeof(x).sharding
    mesh = sharding.mesh
    if not mesh.explicit_axes:
        return function
    batch_sharding = NamedSharding(mesh, PartitionSpec(*sharding.spec[:1]))
    replicated_sharding = NamedSharding(mesh, PartitionSpec())
    return jax.sharding.auto_axes(
        function, axes=mesh.explicit_axes, out_sharding=(batch_sharding, replicated_sharding)
    )
