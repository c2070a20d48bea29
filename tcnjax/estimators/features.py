"""Input transforms that the estimators' networks apply to encoded columns.

In these functions, `category_counts` has the number of categories in each column of `x`, which is 0
for a numeric column. Missing values are NaN.
"""

import chex
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from tcnjax.ops.dispatch import select_by_platform
from tcnjax.ops.masks import make_step_mask, mask_padding

Sequences = Float[Array, "batch time features"]


def fill_forward(x: Sequences) -> Sequences:
    """Replaces each NaN with the last observed value before it, or with zero if there is none."""
    chex.assert_rank(x, 3)

    def fill_values() -> Sequences:
        step_indices = jnp.arange(x.shape[1])[None, :, None]
        last_observed_indices = lax.cummax(jnp.where(jnp.isnan(x), 0, step_indices), axis=1)
        return jnp.nan_to_num(jnp.take_along_axis(x, last_observed_indices, axis=1))

    # On a GPU, `lax.cond` would copy its predicate to the host.
    return select_by_platform(
        fill_values, cpu=lambda: lax.cond(jnp.isnan(x).any(), fill_values, lambda: x)
    )


def compress_outliers(x: Array) -> Array:
    """Returns `3 asinh(x / 3)`, which is close to `x` for `|x| < 2` and logarithmic beyond."""
    return 3 * jnp.arcsinh(x / 3)


def select_numeric_columns(x: Sequences, category_counts: tuple[int, ...]) -> Sequences:
    """Returns the numeric columns of `x`, with missing values filled forward."""
    chex.assert_axis_dimension(x, 2, len(category_counts))
    if any(category_counts):
        x = x[..., np.flatnonzero(np.equal(category_counts, 0))]
    return fill_forward(x)


def encode_one_hot(x: Sequences, category_counts: tuple[int, ...]) -> list[Sequences]:
    """Returns each categorical column in one-hot form. A missing or unknown value is all zeros."""
    return [
        (x[..., index, None] == np.arange(category_count)[None, None]).astype(x.dtype)
        for index, category_count in enumerate(category_counts)
        if category_count
    ]


def make_covariate_features(x: Sequences, category_counts: tuple[int, ...]) -> Sequences:
    """Concatenates the compressed numeric columns of `x` and its one-hot categorical columns."""
    if not category_counts:
        return x
    numeric_features = compress_outliers(select_numeric_columns(x, category_counts))
    return jnp.concatenate([numeric_features, *encode_one_hot(x, category_counts)], axis=2)


def make_patches(
    x: Sequences, lengths: Int[Array, " batch"], patch_size: int
) -> tuple[Sequences, Int[Array, " batch"]]:
    """Concatenates the features of each `patch_size` steps, and returns the lengths in patches."""
    chex.assert_equal_shape_prefix([x, lengths], 1)
    if patch_size == 1:
        return x, lengths
    x = mask_padding(x, make_step_mask(lengths, x.shape[1]))
    x = jnp.pad(x, [(0, 0), (0, -x.shape[1] % patch_size), (0, 0)])
    return x.reshape(len(x), -1, patch_size * x.shape[2]), -(-lengths // patch_size)
