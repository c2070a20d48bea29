"""Masking and indexing for batches of sequences that are padded at the end to a common length."""

import chex
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int


def make_step_mask(lengths: Int[Array, " batch"], step_count: int) -> Bool[Array, "batch time"]:
    """Returns a mask of `step_count` columns that is true in the first `lengths[i]` of row `i`."""
    chex.assert_rank(lengths, 1)
    return jnp.arange(step_count)[None, :] < lengths[:, None]


def mask_padding(
    x: Float[Array, "*steps features"], mask: Bool[Array, "*steps"] | None
) -> Float[Array, "*steps features"]:
    """Returns `x` with zeros at the steps where `mask` is false, or unchanged if `mask` is None.

    It uses `jnp.where` instead of a multiplication, so that NaN in the padding does not propagate
    to any output or gradient.
    """
    return x if mask is None else jnp.where(mask[..., None], x, 0)


def take_steps_from_end(
    x: Float[Array, "batch time features"],
    lengths: Int[Array, " batch"],
    lags: Int[np.ndarray, " lags"],
) -> Float[Array, "batch lags features"]:
    """Gathers steps at fixed offsets from the end of each sequence.

    Args:
        x: The padded sequences.
        lengths: The length of each sequence.
        lags: The offsets from a sequence's last step, which has lag 0.

    Returns:
        `x[i, lengths[i] - 1 - lags[j]]` at index `[i, j]`, or zeros if sequence `i` is too short.
    """
    chex.assert_rank([x, lengths], [3, 1])
    indices = lengths[:, None] - 1 - lags[None, :].astype(np.int32)
    gathered = jnp.take_along_axis(x, jnp.maximum(indices, 0)[..., None], axis=1, mode="clip")
    return mask_padding(gathered, indices >= 0)


def take_last_step(
    x: Float[Array, "batch time features"], lengths: Int[Array, " batch"] | None
) -> Float[Array, "batch features"]:
    """Returns step `lengths[i] - 1` of each sequence `x[i]`, or `x[:, -1]` if `lengths` is None."""
    if lengths is None:
        return x[:, -1]
    return take_steps_from_end(x, lengths, np.zeros(1, np.int32))[:, 0]
