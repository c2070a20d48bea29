"""Conversion of the user's `X` to one table of concatenated recordings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Int

from tcnjax.data.columns import TableLike, has_column_names, select_columns, to_frame
from tcnjax.errors import DataError

RecordingsLike: TypeAlias = np.ndarray | pd.DataFrame | Iterable[TableLike]
"""`[recording, time, features]`, `[recording, time]`, or one table per recording."""

_FORMAT_REQUIREMENT = (
    "X must be an array [recording, time, features], an array [recording, time], "
    "or a list of [time, features] arrays or DataFrames"
)


@dataclass(frozen=True, eq=False)
class RecordingSet:
    """Recordings of any lengths, concatenated along time.

    Attributes:
        steps: One row per time step.
        lengths: The number of rows of each recording.
        step_column_names: If `X` was a DataFrame with one recording per row, its column names.
    """

    steps: pd.DataFrame
    lengths: Int[np.ndarray, " recording"]
    step_column_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Int[np.ndarray, " recording"]:
        """The first row of each recording."""
        return np.cumsum(self.lengths) - self.lengths

    def compute_unpadded_lengths(self) -> Int[np.ndarray, " recording"]:
        """Returns the lengths without trailing steps in which all values are missing.

        Raises:
            DataError: A recording has only missing values.
        """
        is_observed = self.steps.notna().any(axis=1).to_numpy()
        observed_ends = np.where(is_observed, np.arange(1, len(is_observed) + 1), 0)
        ends = np.maximum.reduceat(observed_ends, self.starts)
        if not ends.all():
            raise DataError(f"recording {ends.argmin()} contains only missing values")
        return ends - self.starts


def to_recording_set(X: RecordingsLike, channels_first: bool = False) -> RecordingSet:
    """Converts `X` to a `RecordingSet`. With `channels_first`, arrays have time as the last axis.

    Raises:
        DataError: `X` has an unsupported type or shape, or its recordings differ in their columns.
    """
    if isinstance(X, pd.DataFrame) and has_column_names(X):
        step_column_names = tuple(map(str, X.columns))
        return RecordingSet(*_concatenate_array(np.asarray(X), channels_first), step_column_names)
    if hasattr(X, "shape"):
        array = np.asarray(X)
        is_array_of_tables = array.ndim == 1 and array.dtype == object
        if not is_array_of_tables:
            return RecordingSet(*_concatenate_array(array, channels_first))
    recordings = list(X) if np.iterable(X) and not isinstance(X, str | dict) else []
    if not recordings:
        raise DataError(f"{_FORMAT_REQUIREMENT}; got {X!r:.40}")
    return RecordingSet(*_concatenate_tables(recordings, channels_first))


def _concatenate_array(array: np.ndarray, channels_first: bool) -> tuple[pd.DataFrame, np.ndarray]:
    if array.ndim not in (2, 3) or array.size == 0:
        raise DataError(f"{_FORMAT_REQUIREMENT}; got shape {array.shape}")
    if array.ndim == 2:
        if array.dtype.kind not in "fiub":
            array = pd.DataFrame(array).apply(_convert_to_float).to_numpy()
        array = array[..., None]
    elif channels_first:
        array = array.swapaxes(1, 2)
    recording_count, length, feature_count = array.shape
    return to_frame(array.reshape(-1, feature_count), "X"), np.full(recording_count, length)


def _convert_to_float(values: pd.Series) -> pd.Series:
    try:
        return values.astype(float)
    except (TypeError, ValueError) as error:
        raise DataError(f"each row of a 2-D X must be one numeric series: {error}") from None


def _concatenate_tables(
    recordings: list[TableLike], channels_first: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    frames: list[pd.DataFrame] = []
    for index, recording in enumerate(recordings):
        label = f"recording {index}"
        if isinstance(recording, pd.Series):  # Its name is usually an id, not a column name.
            recording = recording.to_numpy()
        elif channels_first and not isinstance(recording, pd.DataFrame):
            recording = np.transpose(recording)
        frame = to_frame(recording, label)
        if frame.empty:
            raise DataError(f"{label} is empty")
        if frames and frame.shape[1] != frames[0].shape[1]:
            raise DataError(
                f"{label} has {frame.shape[1]} features, but recording 0 has "
                f"{frames[0].shape[1]}; for [channel, time] order, set channels_first=True"
            )
        frames.append(select_columns(frame, list(frames[0].columns), label) if frames else frame)
    return pd.concat(frames, ignore_index=True), np.array([len(frame) for frame in frames])
