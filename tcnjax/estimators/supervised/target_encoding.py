"""Encoding of labels as class indices, and of regression targets as standardized values."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from tcnjax.data.columns import format_names
from tcnjax.data.encoding import compute_moments
from tcnjax.errors import DataError, SettingsError
from tcnjax.estimators.supervised.targets import Targets

MAX_CLASSES = 10_000
MAX_FRACTIONAL_CLASSES = 20
"""Labels with non-integer values and more classes than this indicate a regression target."""

ClassWeight: TypeAlias = dict[Hashable, float] | str | None


@dataclass(frozen=True, eq=False)
class EncodedTargets:
    """Targets in the form on which the network is trained.

    Attributes:
        values: Class indices `[rows]`, or standardized values `[rows, outputs]`.
        weights: The weight of each row, including class weights.
        offsets: Per output, the `offset` in `original = offset + scale * value`.
        scales: Per output, the `scale` in that equation.
        classes: The label of each class index, or None for regression.
    """

    values: np.ndarray
    weights: Float[np.ndarray, " rows"]
    offsets: tuple[float, ...]
    scales: tuple[float, ...]
    classes: np.ndarray | None = None


def encode_regression_targets(targets: Targets) -> EncodedTargets:
    """Standardizes each output with the statistics of the rows whose weight is positive.

    Raises:
        DataError: A target is missing or infinite.
    """
    values = targets.values.reshape(len(targets.values), -1)
    if not np.isfinite(values).all():
        raise DataError(f"target {np.isfinite(values).all(1).argmin()} is missing or infinite")
    means, stds = zip(*map(compute_moments, values[targets.weights > 0].T), strict=True)
    standardized = (values - means) / np.where(stds, stds, 1)
    return EncodedTargets(
        standardized.astype(np.float32), targets.weights.astype(np.float32), means, stds
    )


def encode_labels(targets: Targets, class_weight: ClassWeight) -> EncodedTargets:
    """Maps labels to indices into the sorted classes, and applies `class_weight`.

    Raises:
        DataError: A label is missing, there is only one class, or the labels look continuous.
        SettingsError: `class_weight` is invalid.
    """
    codes, unique_labels = pd.factorize(targets.values)
    _check_labels(codes, unique_labels)
    try:
        order = np.argsort(unique_labels)
    except TypeError:  # Labels that cannot be compared keep their order of first occurrence.
        order = np.arange(len(unique_labels))
    classes = unique_labels[order].astype(targets.values.dtype)
    class_indices = np.argsort(order)[codes]
    class_weights = _compute_class_weights(class_weight, classes, class_indices, targets.weights)
    return EncodedTargets(
        values=class_indices.astype(np.int32),
        weights=(targets.weights * class_weights[class_indices]).astype(np.float32),
        offsets=(0.0,) * len(classes),
        scales=(1.0,) * len(classes),
        classes=classes,
    )


def _check_labels(codes: Int[np.ndarray, " rows"], unique_labels: np.ndarray) -> None:
    if (codes < 0).any():
        raise DataError(f"label {(codes < 0).argmax()} is missing")
    class_count = len(unique_labels)
    has_fractions = unique_labels.dtype.kind == "f" and (unique_labels % 1).any()
    if class_count > (MAX_FRACTIONAL_CLASSES if has_fractions else MAX_CLASSES):
        raise DataError(
            f"y has {class_count:,} distinct values; for a continuous target, use regression"
        )
    if class_count < 2:
        raise DataError(
            f"every label is {format_names(unique_labels)}; a classifier needs at least two classes"
        )


def _compute_class_weights(
    class_weight: ClassWeight,
    classes: np.ndarray,
    class_indices: Int[np.ndarray, " rows"],
    sample_weights: Float[np.ndarray, " rows"],
) -> Float[np.ndarray, " classes"]:
    # scikit-learn's `compute_class_weight` ignores sample weights before version 1.7.
    if class_weight == "balanced":
        totals = np.bincount(class_indices, sample_weights)
        return totals.mean() / np.where(totals > 0, totals, 1)
    weights = class_weight or {}
    if not isinstance(weights, dict) or not all(0 <= value < np.inf for value in weights.values()):
        raise SettingsError(
            'class_weight must be "balanced" or a dict of finite non-negative weights, '
            f"got {class_weight!r}"
        )
    labels = list(classes)
    unknown_labels = [label for label in weights if label not in labels]
    # Extra keys are valid if every class has a weight, as in a fold that lacks a rare class.
    if unknown_labels and not all(label in weights for label in labels):
        raise SettingsError(
            f"class_weight has the label {format_names(unknown_labels)}, which is not in y"
        )
    return np.array([weights.get(label, 1.0) for label in labels])
