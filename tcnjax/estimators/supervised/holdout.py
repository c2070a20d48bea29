"""Training and validation splits, with a different validation set for each ensemble member."""

from dataclasses import replace

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from tcnjax.data.splits import Splits
from tcnjax.errors import DataError, SettingsError
from tcnjax.estimators.supervised.segments import SegmentExamples, SegmentIndex
from tcnjax.validation import check_fraction

DEFAULT_VALIDATION_FRACTION = 0.1
TARGET_BLOCK_COUNT = 20
"""Per-step data without groups is divided into about this many blocks, to be held out singly."""
MIN_WINDOWS_PER_BLOCK = 4
TRAINING_STRIDES_PER_WINDOW = 8
"""Consecutive training windows start `window_length` divided by this many steps apart."""
MAX_HELD_OUT_CLASS_FRACTION = 0.5
CLASS_FRACTION_TOLERANCE = 1.5


def make_member_splits(
    examples: SegmentExamples,
    groups: np.ndarray | None,
    validation: float | str | None,
    member_count: int,
    rng: np.random.RandomState,
    *,
    is_classification: bool,
) -> list[Splits]:
    """Splits `examples`, which has one segment per recording, into windows for each member.

    Args:
        examples: The recordings and their targets.
        groups: The group of each recording. None makes each recording its own group.
        validation: The estimator's `validation` setting.
        member_count: The number of splits.
        rng: The source of the order in which groups are held out.
        is_classification: Whether the targets are class indices.

    Raises:
        DataError: `validation` is a positive fraction, but no group can be held out.
    """
    segments, window_length = examples.segments, examples.window_length
    fraction = _resolve_validation_fraction(validation)
    if fraction and examples.per_step and groups is None:
        segments = _split_into_blocks(segments, window_length)
    recording_indices = segments.recording_indices
    class_indices = np.zeros_like(recording_indices)
    if is_classification and not examples.per_step:
        class_indices = examples.targets[recording_indices]
    segment_groups = np.arange(segments.size) if groups is None else groups[recording_indices]
    masks = make_validation_masks(segment_groups, class_indices, fraction, member_count, rng)
    if fraction and validation != "auto" and not any(mask.any() for mask in masks):
        raise DataError(f"there are too few recordings or groups for validation={validation}")

    def select_windows(mask: Bool[np.ndarray, " segment"], stride: int) -> SegmentExamples:
        return replace(examples, segments=segments.take(mask).make_windows(window_length, stride))

    training_stride = max(window_length // TRAINING_STRIDES_PER_WINDOW, 1)
    return [
        Splits(
            train=select_windows(~mask, training_stride),
            valid=select_windows(mask, window_length) if mask.any() else None,
        )
        for mask in masks
    ]


def make_validation_masks(
    groups: np.ndarray,
    class_indices: Int[np.ndarray, " segment"],
    fraction: float,
    member_count: int,
    rng: np.random.RandomState,
) -> list[Bool[np.ndarray, " segment"]]:
    """Returns, for each member, a mask that selects a different `fraction` of the groups.

    Groups are never split. A group stays in training if the held-out fraction of one of its classes
    would exceed both `MAX_HELD_OUT_CLASS_FRACTION` and `CLASS_FRACTION_TOLERANCE * fraction`.
    """
    group_codes, unique_groups = pd.factorize(np.asarray(groups, object), use_na_sentinel=False)
    group_count = len(unique_groups)
    order = rng.permutation(group_count)
    min_count = 1 if fraction > 0 else 0
    held_out_count = min(max(round(fraction * group_count), min_count), group_count - 1)
    max_class_fraction = max(MAX_HELD_OUT_CLASS_FRACTION, CLASS_FRACTION_TOLERANCE * fraction)
    max_held_out_per_class = np.bincount(class_indices) * max_class_fraction
    masks = []
    for member_index in range(member_count):
        held_out_groups = np.roll(order, -member_index * held_out_count)[:held_out_count]
        mask = np.isin(group_codes, held_out_groups)
        is_class_depleted = np.bincount(class_indices, mask) > max_held_out_per_class
        restored_groups = group_codes[mask & is_class_depleted[class_indices]]
        masks.append(mask & ~np.isin(group_codes, restored_groups))
    return masks


def _resolve_validation_fraction(validation: float | str | None) -> float:
    if isinstance(validation, str):
        if validation != "auto":
            raise SettingsError(f'validation must be "auto" or a fraction, got {validation!r}')
        return DEFAULT_VALIDATION_FRACTION
    check_fraction("validation", validation or 0)
    return validation or 0.0


def _split_into_blocks(segments: SegmentIndex, window_length: int) -> SegmentIndex:
    """Splits long segments into disjoint blocks, so that parts of a recording can be held out."""
    block_length = max(
        MIN_WINDOWS_PER_BLOCK * window_length, int(segments.lengths.sum()) // TARGET_BLOCK_COUNT
    )
    block_counts = np.maximum(segments.lengths // block_length, 1)
    boundaries = [
        start + np.arange(count + 1) * length // count
        for start, length, count in zip(
            segments.starts, segments.lengths, block_counts, strict=True
        )
    ]
    return SegmentIndex(
        np.repeat(segments.recording_indices, block_counts),
        np.concatenate([edges[:-1] for edges in boundaries]),
        np.concatenate([np.diff(edges) for edges in boundaries]),
    )
