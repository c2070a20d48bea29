"""Weighted sums of a head's scores, from which the means over a dataset are computed."""

from collections.abc import Iterable, Mapping
from typing import SupportsFloat, TypeAlias

import chex
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from tcnjax.data.batching import Batch
from tcnjax.models.heads import Head
from tcnjax.ops.masks import make_step_mask
from tcnjax.typing import AnyArray, Params

Totals: TypeAlias = dict[str, Float[Array, "..."]]
"""The weighted sum of each score by name, and under "count" the sum of the weights."""


def make_zero_totals(head: Head, shape: tuple[int, ...] = ()) -> Totals:
    """Returns zero `Totals` for `head`, as NumPy arrays, which need no device computation."""
    return {name: np.zeros(shape, np.float32) for name in (*head.score_names, "count")}  # type: ignore[misc]


def compute_local_totals(
    head: Head,
    variables: Params,
    batch: Batch,
    axis_name: str | None,
    dropout_key: PRNGKeyArray | None = None,
    label_smoothing: float = 0.0,
) -> tuple[Totals, Params]:
    """Applies `head` to `batch`, and sums its scores over all predictions that are not padding.

    Args:
        head: The head to apply.
        variables: The head's Flax variables.
        batch: This device's rows under `pmap`, or the entire batch under `jit`.
        axis_name: The `pmap` axis over which batch statistics are computed, or None under `jit`.
        dropout_key: A random key for training mode, or None for evaluation mode.
        label_smoothing: The fraction of each label that is spread over all classes.

    Returns:
        The totals, which are not summed over `axis_name`, and the updated "batch_stats" collection.
    """
    chex.assert_shape(batch.example_mask, batch.x.shape[:1])
    is_training = dropout_key is not None
    head = head.clone(model=head.model.clone(axis_name=axis_name))
    padded_length = batch.x.shape[1]
    lengths: AnyArray | None = batch.lengths
    if is_training and head.model.norm == "batch":
        # A length of 0 excludes padding rows from the batch statistics.
        lengths = jnp.where(batch.example_mask, padded_length if lengths is None else lengths, 0)

    mask = jnp.asarray(batch.example_mask)
    targets = jnp.asarray(batch.y)
    if head.per_step:
        mask = mask[:, None]
        if lengths is not None:
            mask &= make_step_mask(jnp.asarray(lengths), padded_length)
        mask = head.select_scored_steps(jnp.broadcast_to(mask, batch.x.shape[:2]))
        targets = head.select_scored_steps(targets)
    weights: AnyArray | float = 1.0
    if batch.weights is not None:
        weights = scored_weights = head.select_scored_steps(batch.weights)
        mask = _expand_mask(mask, scored_weights.ndim) & (scored_weights > 0)
    # Masked targets may be NaN or invalid labels, which would propagate to the gradient.
    targets = jnp.where(_expand_mask(mask, targets.ndim), targets, 0)

    scores: Totals
    scores, updated_collections = head.apply(  # type: ignore[assignment]
        variables,
        batch.x,
        targets if head.loss == "softmax" else targets.astype(jnp.float32),
        lengths,
        is_training,
        label_smoothing,
        method="score",
        rngs=None if dropout_key is None else {"dropout": dropout_key},
        mutable=["batch_stats"],
        **batch.extras or {},
    )
    scores["count"] = jnp.ones(mask.shape, jnp.float32)
    totals = {name: jnp.where(mask, weights * score, 0).sum() for name, score in scores.items()}
    return totals, dict(updated_collections)


def accumulate_totals(batch_totals: Iterable[Mapping[str, SupportsFloat]]) -> dict[str, float]:
    """Sums `batch_totals` in float64, since float32 represents integers only up to 2^24."""
    sums: dict[str, float] = {}
    for totals in batch_totals:
        for name, value in totals.items():
            sums[name] = sums.get(name, 0.0) + float(value)
    return sums


def compute_mean_scores(totals: Mapping[str, float]) -> dict[str, float]:
    """Divides each score in `totals` by the entry "count", unless that is 0."""
    return {
        name: total / (totals["count"] or 1) for name, total in totals.items() if name != "count"
    }


def _expand_mask(mask: Array, rank: int) -> Array:
    """Appends axes of size 1 to `mask` until it has `rank` axes."""
    return jnp.expand_dims(mask, range(mask.ndim, rank))
