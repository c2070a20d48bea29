"""Dropout and normalization for one forward pass, shared by the TCN and the recurrent models."""

from dataclasses import dataclass

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from tcnjax.models.normalization import (
    ActivationMask,
    Activations,
    apply_norm,
    compute_batch_stats,
)
from tcnjax.typing import Params


@dataclass(frozen=True)
class Regularizers:
    """Applies dropout and normalization during one forward pass.

    Attributes:
        norm: The model's `norm` setting.
        dropout_rate: The fraction of activations to drop.
        is_training: Whether the pass runs in training mode.
        dropout_key: The key from which all dropout masks derive. None disables dropout.
        batch_stats: The running statistics by layer name. Batch normalization in training mode
            replaces the entries of this dictionary in place.
        axis_name: The mapped device axis over which batch statistics are computed, if any.
    """

    norm: str
    dropout_rate: float
    is_training: bool
    dropout_key: PRNGKeyArray | None
    batch_stats: Params
    axis_name: str | None

    @property
    def is_normalizing_over_time(self) -> bool:
        """Whether normalizing any step requires the activations of all steps at once."""
        return self.is_training and self.norm == "batch"

    def apply_dropout(self, x: Array, layer_index: int, mask_shape: tuple[int, ...]) -> Array:
        """Applies inverted dropout.

        Args:
            x: The activations.
            layer_index: Selects the mask. The same index and shape give the same mask in one pass.
            mask_shape: The shape of the mask. Axes of size 1 are broadcast against `x`.

        Returns:
            The masked and rescaled activations, or `x` if dropout is disabled.
        """
        if self.dropout_key is None:
            return x
        chex.assert_rank(x, len(mask_shape))
        keep_rate = 1 - self.dropout_rate
        key = jax.random.fold_in(self.dropout_key, layer_index)
        keep_mask = jax.random.bernoulli(key, keep_rate, mask_shape)
        return x * (keep_mask.astype(jnp.float32) / keep_rate).astype(x.dtype)

    def apply_normalization(
        self, params: Params, layer_name: str, x: Activations, mask: ActivationMask | None
    ) -> Activations:
        """Applies a layer's normalization, computed in float32.

        Args:
            params: The parameters of the model.
            layer_name: The layer's key in `params` and in `batch_stats`.
            x: The activations.
            mask: The padding mask, or None if no step is padded.

        Returns:
            The normalized activations in the dtype of `x`, or `x` if the layer is not normalized.
        """
        if "norm" not in params[layer_name]:
            return x
        chex.assert_rank(x, 3)
        x_float32 = x.astype(jnp.float32)
        if self.norm == "layer":
            mean, variance = x_float32.mean(-1, keepdims=True), x_float32.var(-1, keepdims=True)
        else:
            stats = self.batch_stats[layer_name]
            if self.is_training:
                stats, self.batch_stats[layer_name] = compute_batch_stats(
                    x_float32, mask, stats, self.axis_name
                )
            mean, variance = stats["mean"][None, None], stats["var"][None, None]
        return apply_norm(params[layer_name]["norm"], x_float32, mean, variance).astype(x.dtype)
