"""Recordings in long format: one row per time step, and one column per feature."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tcnjax.errors import warn_about_data
from tcnjax.io.layout import TableLayout
from tcnjax.io.table import Table
from tcnjax.io.time_index import parse_time_index

_MAX_REPEATED_TIME_FRACTION = 0.4
"""If a larger fraction of rows repeat a time, the file is assumed to hold several recordings."""
_GAP_THRESHOLD = 1.9
"""An interval of more than this multiple of the median interval is reported as a gap."""


def sort_steps_by_time(
    table: Table, layout: TableLayout, recording_rows: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], list[pd.Index]]:
    """Sorts the rows of each recording by time, and warns about gaps and repeated times.

    Args:
        table: The table.
        layout: The column roles. If `time` is empty, the rows stay in file order.
        recording_rows: The row indices of each recording.

    Returns:
        The sorted row indices of each recording, and their times or else their step numbers.

    Raises:
        DataError: A time is invalid, or a single recording has many repeated times.
    """
    if not layout.time:
        steps = [pd.RangeIndex(len(rows), name="step") for rows in recording_rows]
        return list(recording_rows), steps
    row_times = parse_time_index(table, layout.time, layout.date_order)
    sorted_rows = [rows[row_times[rows].argsort(kind="stable")] for rows in recording_rows]
    recording_times = [row_times[rows] for rows in sorted_rows]
    _check_intervals(table, layout.time[0], sorted_rows, recording_times)
    return sorted_rows, recording_times


def group_targets(
    table: Table, row_targets: np.ndarray, recording_rows: Sequence[np.ndarray]
) -> np.ndarray | list[np.ndarray]:
    """Converts the targets of the rows to targets of the recordings.

    Args:
        table: The table, for the text of a warning.
        row_targets: The target of each row.
        recording_rows: The row indices of each recording.

    Returns:
        An array with one target per recording if the target is constant within every recording.
        Otherwise, a list with an array of per-step targets for each recording.
    """
    varying_recordings = [
        rows for rows in recording_rows if (row_targets[rows] != row_targets[rows[0]]).any()
    ]
    if not varying_recordings:
        return row_targets[[rows[0] for rows in recording_rows]]
    if len(varying_recordings) < len(recording_rows) / 2:
        warn_about_data(
            f"{table.path}: the target varies within {len(varying_recordings)} of "
            f"{len(recording_rows)} recordings, of which the first starts at row "
            f"{table.row_numbers[varying_recordings[0][0]]}, so it is predicted per step"
        )
    return [row_targets[rows] for rows in recording_rows]


def _check_intervals(
    table: Table,
    time_name: str,
    recording_rows: Sequence[np.ndarray],
    recording_times: Sequence[pd.Index],
) -> None:
    """Reports repeated times and gaps between the consecutive steps of the recordings."""
    intervals = np.concatenate([_compute_intervals(times) for times in recording_times])
    if not len(intervals):
        return
    interval_end_rows = np.concatenate([rows[1:] for rows in recording_rows])
    is_repeated = intervals == 0
    if len(recording_rows) == 1 and is_repeated.mean() > _MAX_REPEATED_TIME_FRACTION:
        raise table.make_cell_error(
            time_name,
            interval_end_rows[is_repeated.argmax()],
            "is one of many repeated times; set `id` to the column that identifies each recording",
        )
    is_gap = intervals > _GAP_THRESHOLD * np.median(intervals)
    for is_irregular, description in ((is_repeated, "repeat a time"), (is_gap, "follow a gap")):
        if is_irregular.any():
            row_number = table.row_numbers[interval_end_rows[is_irregular.argmax()]]
            warn_about_data(
                f"{table.path}: {is_irregular.sum():,} rows {description}, starting with row "
                f"{row_number}; the rows are still treated as consecutive steps"
            )


def _compute_intervals(times: pd.Index) -> np.ndarray:
    is_temporal = isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex)
    return np.diff(times.asi8 if is_temporal else times)
