"""Alignment of a series and its covariates to a regular time grid."""

import numpy as np
import pandas as pd
from pandas.api import types

from tcnjax.data.columns import check_unique_columns, is_text
from tcnjax.data.frequency import Frequency, Positions, TimeAxis, is_datetime_index
from tcnjax.data.frequency_inference import infer_frequency
from tcnjax.errors import DataError, warn_about_data
from tcnjax.estimators.forecasting.series import TimeSeries

MAX_GRID_ROWS = 200_000_000
MAX_MISSING_ROWS = 100_000
MAX_MISSING_ROWS_PER_ROW = 20
"""A series is rejected if its missing rows exceed both this ratio and `MAX_MISSING_ROWS`."""
MIN_SAMPLES_FOR_STEP_CHECK = 4
"""A different step is detected only with more intervals, and more distinct times, than this."""
MAX_TIMES_PER_GRID_ROW = 1.9
"""More distinct times per occupied grid row indicate a step of at most half of the grid's."""
DAYLIGHT_SAVING_MONTHS = (3, 4, 9, 10, 11)
DAYLIGHT_SAVING_END_HOUR = 4
"""Daylight saving transitions occur before this local hour."""
SUNDAY = 6


def align_series(series: TimeSeries, frequency: Frequency, horizon: int, label: str) -> TimeSeries:
    """Sorts the rows, merges duplicate times, and inserts NaN rows for missing steps.

    A `DataWarning` reports merged and inserted rows.

    Args:
        series: The unaligned series.
        frequency: The grid. An index of another kind is aligned by row number or by its own step.
        horizon: The number of rows by which future covariates extend past the target.
        label: The series' name in messages.

    Raises:
        DataError: The series' step differs from that of `frequency`, its gaps are too long, or a
            covariate does not match its rows.
    """
    target = series.target
    if not _is_compatible_index(target.index, frequency):
        has_datetime = is_datetime_index(target.index) or frequency.is_datetime
        frequency = Frequency() if has_datetime else infer_frequency([target.index])
        if frequency == Frequency():
            target = target.reset_index(drop=True)
    positions, offset = _compute_positions(target.index, frequency, label)
    time_axis = TimeAxis(frequency, int(positions.min()), offset)
    rows = positions - time_axis.start
    row_count = int(rows.max()) + 1
    _check_regularity(rows, target.index, frequency, label)

    covariates = dict(series.covariates)
    for role, extra_row_count in (("past", 0), ("future", horizon)):
        if role in covariates:
            covariate_rows = _locate_covariate(
                series, role, rows, time_axis, extra_row_count, label
            )
            covariates[role] = _reindex(
                covariates[role], covariate_rows, row_count + extra_row_count
            )
    return TimeSeries(_reindex(target, rows, row_count), covariates, time_axis)


def _locate_covariate(
    series: TimeSeries,
    role: str,
    target_rows: Positions,
    time_axis: TimeAxis,
    horizon: int,
    label: str,
) -> Positions:
    """Returns the grid row of each covariate row: by time if it has times, else by position.

    `horizon` is 0 for past covariates.
    """
    index, row_count = series.covariates[role].index, int(target_rows.max()) + 1
    has_horizon_length = role == "future" and len(index) == horizon
    if index.equals(series.target.index) and not has_horizon_length:
        return target_rows
    if _is_compatible_index(index, time_axis.frequency) and not _is_default_index(index):
        rows = _compute_positions(index, time_axis.frequency, role)[0] - time_axis.start
        if not ((rows >= 0) & (rows < row_count + horizon)).any():
            raise DataError(f"{role} has no times in common with {label}")
        return rows
    rows_after_target = row_count + np.arange(len(index))
    if has_horizon_length:
        return rows_after_target
    if len(index) < len(target_rows) or (role == "past" and len(index) > len(target_rows)):
        requirement = f"{role} must have the {len(target_rows)} rows of {label}"
        if role == "future":
            requirement += f" followed by any later ones, or only the next {horizon}"
        raise DataError(f"{requirement}; got {len(index)}")
    return np.concatenate([target_rows, rows_after_target])[: len(index)]


def _is_default_index(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _is_compatible_index(index: pd.Index, frequency: Frequency) -> bool:
    if frequency.kind == "number":
        return types.is_numeric_dtype(index) and (
            frequency.step == 1 or not _is_default_index(index)
        )
    if frequency.is_datetime:
        return is_datetime_index(index)
    return isinstance(index, pd.TimedeltaIndex)


def _compute_positions(
    index: pd.Index, frequency: Frequency, label: str
) -> tuple[Positions, float]:
    if index.hasnans:
        raise DataError(
            f"row {index.isna().argmax()} of {label} has no time; set its time or drop the row"
        )
    return frequency.to_positions(index)


def _check_regularity(rows: Positions, index: pd.Index, frequency: Frequency, label: str) -> None:
    """Rejects a different step or excessive gaps, and warns about duplicate and missing times."""
    if (np.diff(rows) == 1).all():
        return
    order = np.argsort(rows, kind="stable")
    increments, times = np.diff(rows[order]), index[order]
    row_count = int(rows.max()) + 1
    duplicate_count = int((increments == 0).sum())
    missing_count = int((increments[increments > 1] - 1).sum())
    longest_gap = f"from {times[increments.argmax()]} to {times[increments.argmax() + 1]}"

    if len(increments) > MIN_SAMPLES_FOR_STEP_CHECK:
        max_time_count = MAX_TIMES_PER_GRID_ROW * (row_count - missing_count)
        has_shorter_step = index.nunique() > max_time_count > MIN_SAMPLES_FOR_STEP_CHECK
        has_longer_step = np.gcd.reduce(increments) > 1
        if has_shorter_step or has_longer_step:
            raise DataError(
                f"{label} does not have the model's step of {frequency.format_step()}; resample it"
            )
    max_missing_count = max(MAX_MISSING_ROWS, MAX_MISSING_ROWS_PER_ROW * len(rows))
    if row_count > MAX_GRID_ROWS or missing_count > max_missing_count:
        raise DataError(
            f"{label} has {len(rows):,} rows but spans {row_count:,} steps of "
            f"{frequency.format_step()}. The longest gap is {longest_gap}: correct these times, "
            "or resample the series"
        )
    if duplicate_count:
        warn_about_data(
            f"{label}: {duplicate_count:,} rows repeat a time, first at "
            f"{times[increments.argmin()]}; numeric columns are averaged, and text columns keep "
            "the first value"
        )
    if missing_count:
        warn_about_data(
            f"{label}: {missing_count:,} steps are missing and masked; "
            f"the longest gap is {longest_gap}"
        )
    is_naive_time = frequency.kind == "time" and frequency.time_zone is None
    if is_naive_time and _are_daylight_saving_transitions(times[:-1][increments != 1]):
        warn_about_data(
            f"{label}: the duplicate or missing times match daylight saving transitions; "
            "the times have no time zone and are not converted"
        )


def _are_daylight_saving_transitions(times: pd.Index) -> bool:
    """Returns whether all `times` are early on a Sunday in spring or autumn."""
    if not isinstance(times, pd.DatetimeIndex) or not len(times):
        return False
    is_sunday_night = (times.day_of_week == SUNDAY) & (times.hour < DAYLIGHT_SAVING_END_HOUR)
    return bool((is_sunday_night & times.month.isin(DAYLIGHT_SAVING_MONTHS)).all())


def _reindex(frame: pd.DataFrame, rows: Positions, row_count: int) -> pd.DataFrame:
    """Moves each row of `frame` to its entry in `rows`, in a table of `row_count` rows."""
    if len(rows) == row_count and rows[0] == 0 and (np.diff(rows) == 1).all():
        return frame.reset_index(drop=True)
    frame = frame.set_axis(rows).infer_objects()
    check_unique_columns(frame)
    if frame.index.has_duplicates:
        aggregations = {
            name: "first" if is_text(values) else "mean" for name, values in frame.items()
        }
        frame = frame.groupby(level=0).agg(aggregations)
    return frame.reindex(pd.RangeIndex(row_count))
