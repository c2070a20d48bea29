"""Predictions of a fitted classifier or regressor for the user's data."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from tcnjax.data.columns import has_column_names, select_columns
from tcnjax.errors import DataError
from tcnjax.estimators.spectrum import MAX_SPECTRUM_EXAMPLES, compute_amplitudes
from tcnjax.estimators.supervised.fitted import FittedSupervisedModel
from tcnjax.estimators.supervised.recordings import RecordingsLike, to_recording_set
from tcnjax.estimators.supervised.segments import EncodedSteps, SegmentIndex
from tcnjax.estimators.supervised.sliding_window import compute_windowed_outputs
from tcnjax.estimators.supervised.targets import Targets, TargetsLike, to_targets

PredictionOutput: TypeAlias = np.ndarray | Any
"""An array, or a list of arrays for per-step predictions on recordings of unequal lengths."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """Predictions with one row per recording, or one per step of each recording.

    Attributes:
        outputs: Class probabilities, or values with an output axis.
        values: Labels, or values in the shape of the training targets.
        lengths: The length of each recording.
        per_step: Whether there is one row per step.
    """

    outputs: Float[np.ndarray, "rows outputs"]
    values: np.ndarray
    lengths: Int[np.ndarray, " recording"]
    per_step: bool

    def group_by_recording(self, rows: np.ndarray) -> PredictionOutput:
        """Groups per-step `rows` by recording: as an array if the lengths agree, else as a list."""
        if not self.per_step:
            return rows
        recordings = np.split(rows, np.cumsum(self.lengths)[:-1])
        return np.stack(recordings) if (self.lengths == self.lengths[0]).all() else recordings


def predict_recordings(
    fitted: FittedSupervisedModel, X: RecordingsLike, channels_first: bool
) -> Predictions:
    """Returns the predictions for `X`. With `channels_first`, arrays have time as the last axis."""
    steps, recordings = _encode_recordings(fitted, X, channels_first)
    outputs = compute_windowed_outputs(fitted, steps, recordings)
    return Predictions(outputs, fitted.decode_outputs(outputs), recordings.lengths, fitted.per_step)


def align_targets(
    fitted: FittedSupervisedModel,
    predictions: Predictions,
    y: TargetsLike,
    sample_weight: ArrayLike | None = None,
) -> Targets:
    """Returns `y` and `sample_weight` with one row per row of `predictions`."""
    return to_targets(
        y,
        sample_weight,
        predictions.lengths,
        per_step=fitted.per_step,
        is_classification=fitted.classes is not None,
    )


def compute_recording_amplitudes(
    fitted: FittedSupervisedModel, X: RecordingsLike, channels_first: bool
) -> pd.DataFrame:
    """Returns the amplitude spectrum over a sample of the windows in `X`."""
    steps, recordings = _encode_recordings(fitted, X, channels_first)
    window_length = fitted.transforms.window_length
    windows = recordings.make_windows(window_length, window_length).subsample(MAX_SPECTRUM_EXAMPLES)
    x, lengths = steps[windows.make_row_indices(window_length)], windows.lengths.astype(np.int32)
    return compute_amplitudes(fitted.ensemble, fitted.ensemble.head.patch_size, x, lengths)


def _encode_recordings(
    fitted: FittedSupervisedModel, X: RecordingsLike, channels_first: bool
) -> tuple[EncodedSteps, SegmentIndex]:
    transforms = fitted.transforms
    if isinstance(X, pd.DataFrame) and transforms.step_column_names:
        X = select_columns(X, transforms.step_column_names, "X")
    recordings = to_recording_set(X, channels_first)
    feature_count = recordings.steps.shape[1]
    if not has_column_names(recordings.steps) and feature_count != len(transforms.encoder):
        raise DataError(
            f"X has {feature_count} features per step, but the training data had "
            f"{len(transforms.encoder)}; channels_first is {channels_first}"
        )
    lengths = recordings.lengths if fitted.per_step else recordings.compute_unpadded_lengths()
    segments = SegmentIndex(np.arange(len(recordings)), recordings.starts, lengths)
    return transforms.encoder.encode(recordings.steps, "X"), segments
