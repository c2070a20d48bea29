"""Random augmentation of recordings during training.

Each transform changes a random half of the batch. The other half stays unchanged, because the
label may depend on the property that the transform removes.
"""

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from tcnjax.estimators.features import Sequences

MAX_CROP_FRACTION = 0.1
LOG_SCALE_STD = 0.15
OFFSET_STD = 0.15


def crop_randomly(
    key: PRNGKeyArray, x: Sequences, lengths: Int[Array, " batch"]
) -> tuple[Sequences, Int[Array, " batch"]]:
    """Removes up to `MAX_CROP_FRACTION` from each end, and returns the result and its lengths."""
    chex.assert_shape(lengths, (len(x),))
    mask_key, crop_key = jax.random.split(key)
    fractions = jax.random.uniform(crop_key, (len(x), 2), maxval=MAX_CROP_FRACTION)
    fractions = _zero_half_of_batch(mask_key, fractions)
    leading_counts, trailing_counts = (fractions * lengths[:, None]).astype(jnp.int32).T
    step_indices = leading_counts[:, None] + jnp.arange(x.shape[1])[None]
    cropped = jnp.take_along_axis(x, step_indices[..., None], 1, mode="clip")
    return cropped, lengths - leading_counts - trailing_counts


def rescale_randomly(key: PRNGKeyArray, x: Sequences) -> Sequences:
    """Applies a log-normal scale and a normal offset to each feature of each recording."""
    mask_key, noise_key = jax.random.split(key)
    noise = _zero_half_of_batch(mask_key, jax.random.normal(noise_key, (len(x), 2, x.shape[2])))
    return x * jnp.exp(LOG_SCALE_STD * noise[:, :1]) + OFFSET_STD * noise[:, 1:]


def _zero_half_of_batch(
    key: PRNGKeyArray, noise: Float[Array, "batch ..."]
) -> Float[Array, "batch ..."]:
    mask_shape = (len(noise),) + (1,) * (noise.ndim - 1)
    return noise * jax.random.bernoulli(key, 0.5, mask_shape)
