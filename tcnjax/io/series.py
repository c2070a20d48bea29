"""Reading of a file as time series for `Forecaster`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Int

from tcnjax.errors import DataError
from tcnjax.io.files import validate_input_path
from tcnjax.io.layout import TableLayout
from tcnjax.io.npz_reader import read_npz
from tcnjax.io.row_groups import NO_ID, group_rows_by_id
from tcnjax.io.table import Table
from tcnjax.io.table_reader import read_table
from tcnjax.io.time_index import parse_time_index

_SeriesValues: TypeAlias = pd.DataFrame | dict[str, pd.DataFrame] | np.ndarray

_MIN_REPEATED_TIME_FRACTION = 0.05
"""If a smaller fraction of the rows repeat a time, the file is assumed to hold one series."""
_MAX_REPEATED_TIME_FRACTION = 0.4
"""If a larger fraction of the rows repeat a time, the file is assumed to hold several series."""
_MIN_ROWS_PER_SERIES = 8
"""The groups of an ID column must have more rows than this on average."""
_MIN_UNIQUE_TIME_FRACTION = 0.99
"""The fraction of all rows whose time must be unique within their group of an ID column."""
_MIN_TIME_COVERAGE = 0.7
"""The fraction of the table's times between its first and last row that a group must contain."""


class SeriesFile(NamedTuple):
    """The time series of a file, in the order of the arguments of `Forecaster.fit`.

    Each field is a DataFrame indexed by time, a dictionary of DataFrames by ID if the table has ID
    columns, or an array for an .npz file. It is None if the file does not provide it.

    Attributes:
        series: The targets.
        past: The covariates that are known only up to the forecast origin.
        future: The covariates whose future values are known.
        static: The covariates that are constant within a series, as one row per series.
    """

    series: _SeriesValues | None
    past: _SeriesValues | None = None
    future: _SeriesValues | None = None
    static: _SeriesValues | None = None


def read_series(path: str | Path, **layout: str | Sequence[str] | None) -> SeriesFile:
    """Reads time series for a `Forecaster` from a file.

    A table has one row per time step. Its delimiter, header, time columns, number format and date
    format are detected. If `target` is not given, every numeric column is a target. Columns
    without another role are past covariates.

    Args:
        path: A CSV, TSV, Parquet or .npz file.
        **layout: The column options of the `tcnjax` command. `target`, `time`, `id`, `future`,
            `static`, `ignore` and `categories` each take a column name or a list of names.
            `decimal` is "." or ",", and `date_order` is "dmy" or "mdy".

    Returns:
        The named tuple `(series, past, future, static)`, which `Forecaster.fit` accepts as its
        positional arguments. With `id`, each field is a dictionary by ID. A field is None if the
        file does not provide it.

    Raises:
        DataError: The file is missing, malformed or ambiguous, or lacks a named column.
        SettingsError: An option has an invalid value, or a column has several roles.
        TypeError: `layout` has an unknown option.

    Example:
        >>> import pathlib, tempfile, tcnjax
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "sales.csv")
        ...     _ = path.write_text("date,sold,price\\n2024-01-01,5,2.5\\n2024-01-02,7,2.0\\n")
        ...     data = tcnjax.read_series(path, target="sold")
        >>> data.series["sold"].tolist(), list(data.past)
        ([5.0, 7.0], ['price'])
    """
    series, _ = read_series_with_layout(
        path, TableLayout().replace(**layout), is_training_file=True
    )
    return series


def read_series_with_layout(
    path: str | Path, layout: TableLayout, is_training_file: bool
) -> tuple[SeriesFile, TableLayout]:
    """Reads time series as `read_series` does, and also returns the completed layout.

    Args:
        path: A CSV, TSV, Parquet or .npz file.
        layout: The user's layout for a training file, or else the layout of the training file.
        is_training_file: Whether the file must have every column that `layout` names. Other files
            may lack ignored columns, and may store the time in other columns.

    Returns:
        The series, and `layout` with the fields that were inferred from the file.

    Raises:
        DataError: The file is missing, malformed or ambiguous, or lacks a required column.
    """
    path = validate_input_path(path)
    if path.suffix.lower() == ".ts":
        raise DataError(
            f"{path} is a .ts file, which holds recordings for classification or regression; "
            "to forecast, use a CSV, TSV, Parquet or .npz file"
        )
    if path.suffix.lower() == ".npz":
        arrays = read_npz(path)
        return SeriesFile(*(arrays.get(name) for name in ("x", "past", "future", "static"))), layout

    table = read_table(path, layout.decimal)
    layout = _complete_layout(table, layout, is_training_file)
    times = parse_time_index(table, layout.time, layout.date_order) if layout.time else None
    if times is not None and not layout.id:
        _check_single_series(table, times, layout)
    frames = [
        table.parse_frame(names, layout.categories) if names else None
        for names in (layout.target, layout.inputs, layout.future, layout.static)
    ]
    series_by_id = {
        series_id: _extract_series(table, frames, times, rows)
        for series_id, rows in group_rows_by_id(table, layout.id).items()
    }
    if not layout.id:
        return series_by_id[NO_ID], layout
    fields = [
        None if frame is None else {key: series[index] for key, series in series_by_id.items()}
        for index, frame in enumerate(frames)
    ]
    return SeriesFile(*fields), layout


def _complete_layout(table: Table, layout: TableLayout, is_training_file: bool) -> TableLayout:
    """Infers the time, input and target columns that `layout` does not specify."""
    expected_time_names = layout.time
    if is_training_file:
        layout = layout.resolve_names(table)
    layout = layout.infer_time(table)
    if expected_time_names and not layout.time:
        table.resolve_names(expected_time_names)  # Raises an error that names the missing columns.
    layout = layout.infer_inputs(table)
    if layout.target:
        return layout
    numeric_names = [name for name in layout.inputs or () if name not in layout.categories]
    if not numeric_names:
        raise DataError(
            f"{table.path} has no numeric column to forecast; set `target` to the column to predict"
        )
    text_names = [name for name in layout.inputs or () if name in layout.categories]
    return layout.replace(target=numeric_names, inputs=text_names)


def _extract_series(
    table: Table,
    frames: Sequence[pd.DataFrame | None],
    times: pd.Index | None,
    rows: Int[np.ndarray, " rows"],
) -> SeriesFile:
    """Returns the series in `rows`. `frames` has the fields of `SeriesFile` for the whole table."""
    selection = slice(None) if len(rows) == len(table) else rows  # A slice avoids a copy.
    index = pd.RangeIndex(len(rows)) if times is None else times[selection]
    target, past, future, static = (
        None if frame is None else frame.iloc[selection].set_axis(index) for frame in frames
    )
    assert target is not None
    has_target = target.notna().any(axis=1)
    if not has_target.any():
        raise table.make_cell_error(
            table.resolve_names(target.columns[:1])[0],
            rows[0],
            "starts a series with no target values; add values, or delete the series",
        )
    if future is not None:
        # The rows after the last target value only provide future covariates for the horizon.
        is_history = index <= index[has_target].max()
        target = target[is_history]
        past = None if past is None else past[is_history]
    if static is not None:
        _check_static_columns(table, static, rows)
        static = static.ffill().iloc[-1:]
    return SeriesFile(target, past, future, static)


def _check_static_columns(
    table: Table, static: pd.DataFrame, rows: Int[np.ndarray, " rows"]
) -> None:
    """Raises a `DataError` if a column of `static`, taken from `rows`, has several values."""
    for name in static.columns[static.nunique() > 1]:
        values = static[name].dropna()
        row_index = rows[static[name].notna()][(values != values.iloc[0]).argmax()]
        raise table.make_cell_error(
            table.resolve_names([name])[0],
            row_index,
            "differs from an earlier value of its series, but the column is listed in `static`; "
            "correct it, or list the column in `future`",
        )


def _check_single_series(table: Table, times: pd.Index, layout: TableLayout) -> None:
    """Raises a `DataError` if a table without ID columns appears to hold several series.

    The forecaster averages rows that have the same time, which would silently merge the series.
    """
    if times.is_monotonic_increasing and times.is_unique:
        return
    is_repeated = times.duplicated()
    if is_repeated.mean() < _MIN_REPEATED_TIME_FRACTION:
        return
    time_ranks = pd.Series(times.factorize(sort=True)[0])
    for name in table.resolve_names([*(layout.inputs or ()), *layout.static, *layout.target]):
        if _is_id_column(table, name, time_ranks):
            raise table.make_cell_error(
                layout.time[0],
                is_repeated.argmax(),
                f"is a repeated time, and column {name!r} appears to identify separate series; "
                f"set `id={name!r}`",
            )
    if is_repeated.mean() > _MAX_REPEATED_TIME_FRACTION:
        raise table.make_cell_error(
            layout.time[0],
            is_repeated.argmax(),
            "is one of many repeated times; set `id` to the column that identifies each series, "
            "or list all time columns in `time`",
        )


def _is_id_column(table: Table, name: str, time_ranks: pd.Series) -> bool:
    """Returns whether grouping the rows by the column `name` gives plausible series.

    The groups must be long, and have few repeated or missing times. `time_ranks` holds the index
    of each row's time among the sorted distinct times of `table`.
    """
    groups = time_ranks.groupby(table.parse_categories(name).codes)
    spanned_time_count = (groups.max() - groups.min() + 1).sum()
    distinct_time_count = groups.nunique().sum()
    return (
        groups.ngroups < len(table) / _MIN_ROWS_PER_SERIES
        and distinct_time_count > _MIN_UNIQUE_TIME_FRACTION * len(table)
        and distinct_time_count > _MIN_TIME_COVERAGE * spanned_time_count
    )
