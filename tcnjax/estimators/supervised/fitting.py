"""Fitting of a classifier or a regressor: encoding, splitting, training and calibration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tcnjax.data.encoding import TableEncoder
from tcnjax.data.splits import Splits
from tcnjax.estimators.ensemble_training import train_ensemble
from tcnjax.estimators.fit_context import FitContext
from tcnjax.estimators.supervised.calibration import fit_output_scale
from tcnjax.estimators.supervised.defaults import (
    is_small_dataset,
    make_default_head,
    make_default_plan,
)
from tcnjax.estimators.supervised.fitted import FittedSupervisedModel, SupervisedTransforms
from tcnjax.estimators.supervised.holdout import make_member_splits
from tcnjax.estimators.supervised.recordings import RecordingSet
from tcnjax.estimators.supervised.segments import SegmentExamples, SegmentIndex
from tcnjax.estimators.supervised.target_encoding import (
    ClassWeight,
    EncodedTargets,
    encode_labels,
    encode_regression_targets,
)
from tcnjax.estimators.supervised.targets import (
    Targets,
    TargetsLike,
    to_per_recording_array,
    to_targets,
)

MAX_SEGMENTATION_WINDOW_LENGTH = 384


@dataclass(frozen=True, kw_only=True)
class SupervisedSettings:
    """The task, and the settings that `Supervised` and `Classifier` document."""

    is_classification: bool
    validation: float | str | None
    per_step: bool | None
    class_weight: ClassWeight = None
    augment: bool = False


def fit_supervised_model(
    recordings: RecordingSet,
    y: TargetsLike,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
    settings: SupervisedSettings,
    context: FitContext,
) -> FittedSupervisedModel:
    """Trains and calibrates an ensemble. `Supervised.fit` documents the data arguments."""
    is_classification = settings.is_classification
    targets = to_targets(
        y,
        sample_weight,
        recordings.lengths,
        per_step=settings.per_step,
        is_classification=is_classification,
    )
    encoded_targets = (
        encode_labels(targets, settings.class_weight)
        if is_classification
        else encode_regression_targets(targets)
    )
    if groups is not None:
        groups = to_per_recording_array("groups", groups, len(recordings))
    encoder, examples = _make_examples(recordings, targets, encoded_targets)

    head = make_default_head(
        context.settings,
        examples,
        encoder.category_counts,
        len(encoded_targets.offsets),
        is_classification=is_classification,
        augment=settings.augment,
    )
    plan = make_default_plan(context.settings, head, examples)
    member_splits = make_member_splits(
        examples,
        groups,
        settings.validation,
        plan.member_count,
        context.rng,
        is_classification=is_classification,
    )
    validation_sets = [splits.valid for splits in member_splits]
    if settings.validation == "auto" and is_small_dataset(examples):
        # The validation sets then only calibrate, and each member keeps its last epoch.
        member_splits = [Splits(splits.train, None) for splits in member_splits]
    ensemble = train_ensemble(head, plan, member_splits, context)

    output_scale, score = fit_output_scale(ensemble, validation_sets, examples.window_length)
    transforms = SupervisedTransforms(
        encoder=encoder,
        window_length=examples.window_length,
        output_offsets=encoded_targets.offsets,
        output_scales=tuple(output_scale * scale for scale in encoded_targets.scales),
        has_scalar_targets=targets.values.ndim == 1,
        step_column_names=recordings.step_column_names,
    )
    return FittedSupervisedModel(
        ensemble=ensemble,
        transforms=transforms,
        classes=encoded_targets.classes,
        validation_score=score,
    )


def _make_examples(
    recordings: RecordingSet, targets: Targets, encoded_targets: EncodedTargets
) -> tuple[TableEncoder, SegmentExamples]:
    """Fits the input encoder, and makes one segment per recording whose weight is positive."""
    per_step, is_used = targets.per_step, targets.recording_weights > 0
    lengths = recordings.lengths if per_step else recordings.compute_unpadded_lengths()
    segments = SegmentIndex(np.arange(len(recordings)), recordings.starts, lengths).take(is_used)
    steps = recordings.steps
    encoder = TableEncoder.fit(
        steps if is_used.all() else steps[is_used.repeat(recordings.lengths)]
    )
    window_length = int(segments.lengths.max())
    if per_step:
        window_length = min(window_length, MAX_SEGMENTATION_WINDOW_LENGTH)
    return encoder, SegmentExamples(
        steps=encoder.encode(steps, "X"),
        segments=segments,
        window_length=window_length,
        targets=encoded_targets.values,
        weights=encoded_targets.weights,
        per_step=per_step,
    )
