"""Validation and conversion of the arrays that callers pass to models and heads."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, PyTree

from tcnjax.errors import DataError
from tcnjax.models.typing import Inputs, Lengths, LengthsLike


def convert_inputs(x: ArrayLike) -> Inputs:
    """Returns `x` as a JAX array in float32, or in bfloat16 if that is its dtype.

    Raises:
        DataError: If `x` is not a floating-point array of shape `[batch, time, features]`.
    """
    requirement = "x must be a floating-point array of shape [batch, time, features]"
    x = x if isinstance(x, jax.Array) else np.asarray(x)
    if x.ndim != 3 or x.shape[-1] == 0:
        raise DataError(f"{requirement}, got shape {x.shape}")
    if not jnp.issubdtype(x.dtype, jnp.floating):
        raise DataError(
            f"{requirement}, got dtype {x.dtype}; cast it, or use a TokenHead for tokens"
        )
    return jnp.asarray(x, jnp.bfloat16 if x.dtype == jnp.bfloat16 else jnp.float32)


def convert_lengths(lengths: LengthsLike, batch_size: int, step_count: int) -> Lengths:
    """Validates sequence lengths and converts them to an int32 JAX array.

    Args:
        lengths: The number of unpadded steps in each row, or None.
        batch_size: The expected number of rows.
        step_count: The size of the time axis. Traced lengths, whose values cannot be checked, are
            clamped to `[0, step_count]`.

    Returns:
        The converted lengths, or None if `lengths` is None.

    Raises:
        DataError: If `lengths` has the wrong shape or dtype, or a concrete length is out of range.
    """
    if lengths is None:
        return None
    is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(lengths))
    lengths = jnp.asarray(lengths) if is_traced else np.asarray(lengths)
    if lengths.shape != (batch_size,) or not jnp.issubdtype(lengths.dtype, jnp.integer):
        raise DataError(
            f"lengths must be integers of shape [batch] = [{batch_size}], "
            f"got {lengths.dtype} of shape {lengths.shape}"
        )
    if is_traced:
        return jnp.clip(lengths.astype(jnp.int32), 0, step_count)
    is_out_of_range = (lengths < 0) | (lengths > step_count)
    if is_out_of_range.any():
        row = int(is_out_of_range.argmax())
        raise DataError(
            f"lengths must be from 0 to {step_count}, the time axis of x [batch, time, features]; "
            f"row {row} has {lengths[row]}"
        )
    return jnp.asarray(lengths, jnp.int32)


def check_indices(name: str, indices: np.ndarray, count: int) -> None:
    """Raises a `DataError` that includes `name` unless `indices` are integers in `[0, count)`."""
    requirement = f"{name} must be integers from 0 to {count - 1}"
    if not np.issubdtype(indices.dtype, np.integer):
        raise DataError(f"{requirement}, got dtype {indices.dtype}")
    is_out_of_range = (indices < 0) | (indices >= count)
    if is_out_of_range.any():
        raise DataError(f"{requirement}, got {indices[is_out_of_range][0]}")


def check_tree_shapes(message_prefix: str, actual: PyTree, expected: PyTree) -> None:
    """Requires two pytrees to have the same leaf paths and leaf shapes.

    Args:
        message_prefix: The start of the error message.
        actual: The pytree that the caller passed.
        expected: The reference pytree, of arrays or `jax.ShapeDtypeStruct` objects.

    Raises:
        DataError: For the first leaf that is missing, unexpected or of another shape.
    """
    actual_shapes, expected_shapes = _get_leaf_shapes(actual), _get_leaf_shapes(expected)
    for path in expected_shapes | actual_shapes:
        if actual_shapes.get(path) != expected_shapes.get(path):
            raise DataError(
                f"{message_prefix}: {path} is {actual_shapes.get(path, 'missing')}, "
                f"expected {expected_shapes.get(path, 'no such array')}"
            )


def _get_leaf_shapes(tree: PyTree) -> dict[str, tuple[int, ...]]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): np.shape(leaf)
        for path, leaf in jax.tree.leaves_with_path(tree)
    }
