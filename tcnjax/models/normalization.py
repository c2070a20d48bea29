"""Parameters and statistics of layer normalization and batch normalization."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from tcnjax.ops.linear import add_bias
from tcnjax.typing import Params

VARIANCE_EPSILON = 1e-5
BATCH_STATS_MOMENTUM = 0.9

Activations = Float[Array, "axis0 axis1 features"]
"""Activations whose two leading axes are batch and time, in either order."""

ActivationMask = Bool[Array, "#axis0 #axis1"]
"""False at the padded positions of `Activations`."""


def init_norm_params(norm: str, features: int) -> Params:
    """Initializes the normalization parameters of one layer.

    Args:
        norm: The model's `norm` setting.
        features: The width of the normalized activations.

    Returns:
        A "norm" entry to merge into the layer's parameters. The result is empty for "none" and
        "weight", which do not normalize activations.
    """
    if norm not in ("layer", "batch"):
        return {}
    scale = jnp.ones(features, jnp.float32)
    return {"norm": {"scale": scale, "bias": jnp.zeros_like(scale)}}


def init_batch_stats(params: Params) -> Params:
    """Returns initial running statistics, by layer name, for each normalized layer in `params`."""
    return {
        name: {
            "mean": jnp.zeros_like(layer["norm"]["scale"]),
            "var": jnp.ones_like(layer["norm"]["scale"]),
        }
        for name, layer in params.items()
        if "norm" in layer
    }


def compute_batch_stats(
    x: Activations, mask: ActivationMask | None, running_stats: Params, axis_name: str | None
) -> tuple[Params, Params]:
    """Computes the mean and variance of each feature over the unpadded steps of a batch.

    Args:
        x: The activations, in float32.
        mask: The padding mask, or None if no step is padded.
        running_stats: The layer's running "mean" and "var".
        axis_name: The mapped device axis to include in the statistics, if any.

    Returns:
        The statistics of the batch, and the updated running statistics. A batch that holds only
        padding leaves the running statistics unchanged.
    """
    is_unpadded = jnp.broadcast_to(True if mask is None else mask, x.shape[:2])[..., None]

    def sum_unpadded(values: Array) -> Array:
        device_sum = jnp.where(is_unpadded, values, 0).sum((0, 1))
        return device_sum if axis_name is None else lax.psum(device_sum, axis_name)

    step_count = sum_unpadded(jnp.ones(is_unpadded.shape, jnp.float32))
    mean = sum_unpadded(x) / jnp.maximum(step_count, 1)
    variance = sum_unpadded((x - mean[None, None]) ** 2) / jnp.maximum(step_count, 1)
    stats = {"mean": mean, "var": variance}
    updated_stats = {
        name: jnp.where(
            step_count > 0,
            BATCH_STATS_MOMENTUM * previous + (1 - BATCH_STATS_MOMENTUM) * stats[name],
            previous,
        )
        for name, previous in running_stats.items()
    }
    return stats, updated_stats


def apply_norm(norm_params: Params, x: Activations, mean: Array, variance: Array) -> Activations:
    """Standardizes `x` with `mean` and `variance`, then applies the "scale" and "bias"."""
    scaled = (x - mean) * lax.rsqrt(variance + VARIANCE_EPSILON) * norm_params["scale"][None, None]
    return add_bias(scaled, norm_params["bias"])
