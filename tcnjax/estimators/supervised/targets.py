"""Validation of the user's targets, sample weights and groups."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from tcnjax.data.columns import TableLike
from tcnjax.errors import DataError

TargetsLike: TypeAlias = TableLike
"""One entry per recording: a label, a value, a row of values, or one of these per step."""


@dataclass(frozen=True, eq=False)
class Targets:
    """Validated targets, with one row per recording or one per step.

    Attributes:
        values: Labels of shape `[rows]`, or floats of shape `[rows]` or `[rows, outputs]`.
        per_step: Whether there is one row per step.
        recording_weights: The weight of each recording, scaled to a maximum of 1.
        weights: The same weights, with one entry per row.
    """

    values: np.ndarray
    per_step: bool
    recording_weights: Float[np.ndarray, " recording"]
    weights: Float[np.ndarray, " rows"]


def to_targets(
    y: TargetsLike,
    sample_weight: ArrayLike | None,
    lengths: Int[np.ndarray, " recording"],
    *,
    per_step: bool | None,
    is_classification: bool,
) -> Targets:
    """Validates and flattens `y` and `sample_weight`.

    Args:
        y: The user's targets.
        sample_weight: One weight per recording, or None for equal weights.
        lengths: The length of each recording.
        per_step: Whether every step has a target. None infers it from the shape of `y`.
        is_classification: Whether `y` holds labels instead of numbers.

    Raises:
        DataError: The shape of `y` does not match the recordings, or a weight is invalid.
    """
    entries, per_step = _flatten_targets(y, lengths, per_step)
    values = _to_label_array(entries) if is_classification else _to_value_array(entries)
    weights = _normalize_weights(sample_weight, len(lengths))
    return Targets(values, per_step, weights, weights.repeat(lengths if per_step else 1))


def to_per_recording_array(name: str, values: ArrayLike, recording_count: int) -> np.ndarray:
    """Converts the argument `name` to an array, and requires one entry per recording."""
    if np.shape(values) != (recording_count,):
        raise DataError(
            f"{name} must have one entry for each of {recording_count} recordings, "
            f"got shape {np.shape(values)}"
        )
    return np.asarray(values)


def _flatten_targets(
    y: TargetsLike, lengths: Int[np.ndarray, " recording"], per_step: bool | None
) -> tuple[TargetsLike, bool]:
    """Returns one entry per recording or one per step, and whether it is the latter."""
    entry_count = len(y) if hasattr(y, "__len__") else None
    if entry_count != len(lengths):
        raise DataError(
            f"y must have an entry for each of {len(lengths)} recordings, got {entry_count}"
        )
    entries = y.to_numpy() if hasattr(y, "to_numpy") else y
    entry_sizes = np.array([_get_entry_size(entry) for entry in entries])
    is_ragged = len(set(entry_sizes)) > 1
    if per_step is None:
        per_step = is_ragged or bool((entry_sizes == lengths).all() and lengths.max() > 1)
    if not per_step:
        if is_ragged:
            raise DataError("y has per-step targets, but the model predicts once per recording")
        return entries, False
    if (entry_sizes != lengths).any():
        index = (entry_sizes != lengths).argmax()
        raise DataError(
            f"recording {index} has {lengths[index]} steps but {entry_sizes[index]} targets"
        )
    return np.concatenate([np.asarray(entry) for entry in entries]), True


def _get_entry_size(entry: Any) -> int:
    """Returns the length of an array-like entry, and 0 for a scalar or a tuple label."""
    if np.isscalar(entry) or type(entry) is tuple or not np.ndim(entry):
        return 0
    return len(entry)


def _to_label_array(y: TargetsLike) -> np.ndarray:
    if isinstance(y, list | tuple) and (len(set(map(type, y))) > 1 or isinstance(y[0], tuple)):
        # NumPy would convert mixed types to strings, and tuples to a second axis.
        return pd.Series(y).to_numpy()
    labels = np.asarray(y)
    if labels.shape[1:] not in ((), (1,)):
        raise DataError(
            f"y must have one label per recording or per step, got shape {labels.shape}"
        )
    return labels.reshape(-1)


def _to_value_array(y: TargetsLike) -> np.ndarray:
    try:
        values = np.asarray(y, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"y must contain numbers; use a classifier for labels ({error})") from None
    if values.ndim > 2:
        raise DataError(
            f"y must have one row of values per recording or per step, got shape {values.shape}"
        )
    return values


def _normalize_weights(
    sample_weight: ArrayLike | None, recording_count: int
) -> Float[np.ndarray, " recording"]:
    if sample_weight is None:
        return np.ones(recording_count)
    weights = to_per_recording_array("sample_weight", sample_weight, recording_count).astype(float)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise DataError(
            "sample_weight must be finite, non-negative, and not all zero; "
            f"got values from {weights.min()} to {weights.max()}"
        )
    return weights / weights.max()
