"""Dense layers, their initializers, and weight normalization.

Parameters are stored in float32, and cast to the dtype of the input for matrix products.
"""

from collections.abc import Mapping

import chex
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PRNGKeyArray

from tcnjax.ops.elementwise import safe_sqrt


def init_uniform(key: PRNGKeyArray, shape: tuple[int, ...], fan_in: int) -> Float[Array, "..."]:
    """Samples a float32 array of `shape` uniformly between `-1/sqrt(fan_in)` and `1/sqrt(fan_in)`.

    This is PyTorch's default initializer, which the code of the TCN and LTRNN-SFM papers uses.
    """
    return jax.random.uniform(key, shape, jnp.float32, -(fan_in**-0.5), fan_in**-0.5)


def init_dense(key: PRNGKeyArray, input_features: int, output_features: int) -> dict[str, Array]:
    """Returns the initial "kernel" and "bias" of a dense layer, sampled with `init_uniform`."""
    kernel_key, bias_key = jax.random.split(key)
    return {
        "kernel": init_uniform(kernel_key, (input_features, output_features), input_features),
        "bias": init_uniform(bias_key, (output_features,), input_features),
    }


def add_bias(
    x: Float[Array, "... outputs"], bias: Float[Array, " outputs"]
) -> Float[Array, "... outputs"]:
    """Returns `x + bias` in the dtype of `x`, without implicit rank promotion."""
    return x + jnp.broadcast_to(bias.astype(x.dtype), x.shape)


def apply_dense(
    params: Mapping[str, Array], x: Float[Array, "... inputs"]
) -> Float[Array, "... outputs"]:
    """Returns `x @ params["kernel"] + params["bias"]` in the dtype of `x`."""
    return add_bias(x @ params["kernel"].astype(x.dtype), params["bias"])


def matmul_to_float32(
    x: Float[Array, "... inputs"], matrix: Float[Array, "rows columns"], axis: int
) -> Float[Array, "... outputs"]:
    """Multiplies `x` by `matrix` in the dtype of `x`, and returns the product in float32.

    Args:
        x: The left operand, which is contracted over its last axis.
        matrix: The right operand.
        axis: The contracted axis of `matrix`: 0 for `x @ matrix`, or 1 for `x @ matrix.T`.
    """
    return jnp.tensordot(x, matrix.astype(x.dtype), (-1, axis), preferred_element_type=jnp.float32)


def concatenate_weights(
    *kernels: Float[Array, "_ outputs"], bias: Float[Array, " outputs"]
) -> Float[Array, "rows outputs"]:
    """Returns the matrix for `apply_fused_dense`: the rows of `kernels`, followed by `bias`."""
    return jnp.concatenate([*kernels, bias[None]])


def apply_fused_dense(
    matrix: Float[Array, "rows outputs"], *inputs: Float[Array, "batch _"], dtype: DTypeLike
) -> Float[Array, "batch outputs"]:
    """Computes `sum_i(inputs[i] @ kernels[i]) + bias` as a single matrix product.

    With separate terms inside a scan, XLA's CPU backend would fuse them into their consumers as
    scalar code.

    Args:
        matrix: The result of `concatenate_weights(*kernels, bias=bias)`.
        *inputs: One input per kernel, in the same order.
        dtype: The dtype to which both operands of the product are cast.

    Returns:
        The product in float32.
    """
    ones = jnp.ones_like(inputs[0], shape=(len(inputs[0]), 1))
    concatenated = jnp.concatenate([x.astype(dtype) for x in (*inputs, ones)], axis=1)
    return jnp.matmul(concatenated, matrix.astype(dtype), preferred_element_type=jnp.float32)


def compute_kernel_norm(kernel: Float[Array, "taps inputs outputs"]) -> Float[Array, " outputs"]:
    """Returns the L2 norm of each output channel's filter in a convolution `kernel`."""
    chex.assert_rank(kernel, 3)
    return safe_sqrt(jnp.sum(kernel**2, axis=(0, 1)))


def apply_weight_norm(
    direction: Float[Array, "taps inputs outputs"], gain: Float[Array, " outputs"]
) -> Float[Array, "taps inputs outputs"]:
    """Returns the convolution kernel `gain * direction / norm(direction)`.

    The norm is taken per output channel. A filter that is zero in `direction` stays zero.
    """
    norm = compute_kernel_norm(direction)
    chex.assert_equal_shape([gain, norm])
    return direction * (gain / jnp.where(norm == 0, 1, norm))[None, None, :]
