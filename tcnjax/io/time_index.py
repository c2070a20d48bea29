"""Conversion of a table's time columns to a pandas index."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float

from tcnjax.data.columns import format_names, normalize_name
from tcnjax.io.cells import match_pattern
from tcnjax.io.date_parsing import (
    TIME_OF_DAY_PATTERN,
    parse_dates,
    parse_month_names,
    parse_times_of_day,
)
from tcnjax.io.table import Table
from tcnjax.io.time_columns import (
    COMPACT_DATE_PATTERN,
    TIME_COMPONENTS,
    get_time_component,
    is_week_or_quarter,
)

_SUB_DAY_UNITS = ((3600, 24), (60, 60), (1, 60))
"""The duration in seconds and the maximum value of the hour, the minute and the second."""
_SECONDS_PER_DAY = 86_400
_SPREADSHEET_EPOCH = "1899-12-30"
_SPREADSHEET_DAY_RANGE = (20_000, 60_000)
"""The numbers that are accepted as spreadsheet serial dates: from 1954 to 2064."""
_UNIX_SECONDS_RANGE = (8e8, 3e9)
"""The numbers that are accepted as Unix times: from 1995 to 2065."""
_UNIX_TICKS_PER_SECOND = (1e0, 1e3, 1e6, 1e9)
"""The resolutions of Unix times: seconds, milliseconds, microseconds and nanoseconds."""


def parse_time_index(table: Table, names: Sequence[str], date_order: str | None) -> pd.Index:
    """Parses the time of each row.

    Args:
        table: The table that has the columns.
        names: One time column, or several in a combination that `detect_time_columns` describes.
        date_order: "dmy" or "mdy". If None, it is detected from the dates.

    Returns:
        An index of timestamps, of durations for times of day without a date, or of numbers. It is
        named after its column, or "time" if it combines several.

    Raises:
        DataError: A cell is missing, invalid or ambiguous.
    """
    if len(names) == 1:
        times = _parse_time_column(table, names[0], date_order).rename(names[0])
        return _unwrap_midnight(times) if isinstance(times, pd.TimedeltaIndex) else times
    if len(names) == 2 and is_week_or_quarter(names[1]):
        return _parse_weeks_or_quarters(table, *names).rename("time")
    dates, sub_day_names = _parse_date_columns(table, names, date_order)
    return _add_time_of_day(table, dates, sub_day_names, date_order).rename("time")


def _parse_time_column(table: Table, name: str, date_order: str | None) -> pd.Index:
    cells = table.get_cells(name)
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        times = pd.DatetimeIndex(cells.to_pandas())
        table.check_not_missing(name, times)
        return times
    strings = table.get_strings(name)
    with table.locate_parse_errors(name):
        if table.has_format(name, TIME_OF_DAY_PATTERN):
            return parse_times_of_day(strings)
        if match_pattern(strings, COMPACT_DATE_PATTERN).all():
            return parse_dates(_expand_compact_dates(strings), date_order)
        if not table.is_numeric(name):
            return parse_dates(strings, date_order)
    return _convert_numeric_times(table.parse_numbers(name, allow_missing=False), name)


def _expand_compact_dates(strings: pa.Array) -> pa.Array:
    """Rewrites YYYYMMDD as YYYY-MM-DD, and YYYYMM as YYYY-MM."""
    return pc.utf8_rtrim(pc.replace_substring_regex(strings, r"^(\d{4})(\d\d)", r"\1-\2-"), "-")


def _convert_numeric_times(numbers: Float[np.ndarray, " rows"], name: str) -> pd.Index:
    """Interprets `numbers` as spreadsheet serial dates, as Unix times, or else as plain numbers."""
    has_fractions = (numbers % 1).any()
    normalized_name = normalize_name(name)
    is_date_column = "date" in normalized_name or (normalized_name == "timestamp" and has_fractions)
    min_day, max_day = _SPREADSHEET_DAY_RANGE
    if is_date_column and numbers.min() > min_day and numbers.max() < max_day:
        seconds = np.rint(numbers * _SECONDS_PER_DAY).astype("timedelta64[s]")
        return pd.Timestamp(_SPREADSHEET_EPOCH) + pd.TimedeltaIndex(seconds)
    min_seconds, max_seconds = _UNIX_SECONDS_RANGE
    for tick_rate in _UNIX_TICKS_PER_SECOND:
        if numbers.min() / tick_rate > min_seconds and numbers.max() / tick_rate < max_seconds:
            return pd.DatetimeIndex(np.rint(numbers * (1e6 / tick_rate)).astype("datetime64[us]"))
    return pd.Index(numbers if has_fractions else numbers.astype(np.int64))


def _unwrap_midnight(times: pd.TimedeltaIndex) -> pd.TimedeltaIndex:
    """Adds whole days to times of day, so that consecutive rows are within 12 hours."""
    day = pd.Timedelta(days=1)
    day_offsets = np.cumsum(np.rint(-np.diff(times / day, prepend=times[0] / day)))
    return times + day_offsets.astype("timedelta64[D]")


def _parse_weeks_or_quarters(table: Table, year_name: str, period_name: str) -> pd.DatetimeIndex:
    """Returns the Monday of each ISO week, or the first day of each quarter."""
    year_starts = _combine_date_components(table, [year_name])
    is_week = normalize_name(period_name).startswith("week")
    period_count = 53 if is_week else 4
    digits = pd.Series(table.get_strings(period_name)).str.extract(r"(?i)^[qw]?(\d+)(?:\.0)?$")[0]
    period_indices = digits.astype(float).to_numpy() - 1
    table.check_cells(
        period_name,
        ~((period_indices >= 0) & (period_indices < period_count)),
        f"is not a {'week' if is_week else 'quarter'} number from 1 to {period_count}; correct it",
    )
    if is_week:
        # ISO week 1 is the week that contains the first Thursday of the year.
        first_monday_offsets = 3 - (year_starts.day_of_week.to_numpy() + 3) % 7
        return year_starts + (first_monday_offsets + 7 * period_indices).astype("timedelta64[D]")
    month_offsets = (3 * period_indices).astype("timedelta64[M]")
    return pd.DatetimeIndex(year_starts.to_numpy().astype("datetime64[M]") + month_offsets)


def _parse_date_columns(
    table: Table, names: Sequence[str], date_order: str | None
) -> tuple[pd.DatetimeIndex, Sequence[str]]:
    """Returns the dates, from one column or from up to three, and the remaining `names`."""
    if get_time_component(names[0]) is None:
        dates = _parse_time_column(table, names[0], date_order)
        if isinstance(dates, pd.DatetimeIndex):
            return dates, names[1:]
    if all(
        get_time_component(name) or table.has_format(name, TIME_OF_DAY_PATTERN) for name in names
    ):
        # Every column is recognized, so the given order does not matter. A time of day goes last.
        names = sorted(
            names, key=lambda name: TIME_COMPONENTS.index(get_time_component(name) or "second")
        )
    return _combine_date_components(table, names[:3]), names[3:]


def _combine_date_components(table: Table, names: Sequence[str]) -> pd.DatetimeIndex:
    """Returns the dates in the year, month and day columns. The month and day default to 1."""
    components = {"month": np.ones(len(table)), "day": np.ones(len(table))}
    for component, name in zip(TIME_COMPONENTS, names, strict=False):
        if component == "month" and not table.is_numeric(name):
            with table.locate_parse_errors(name):
                components[component] = parse_month_names(table.get_strings(name))
        else:
            components[component] = table.parse_numbers(name, allow_missing=False)
    dates = pd.DatetimeIndex(pd.to_datetime(pd.DataFrame(components), errors="coerce"))
    table.check_cells(
        names[-1],
        dates.isna(),
        f"does not give a valid date with columns {format_names(names)} as the year, month and "
        "day; correct the row",
    )
    return dates


def _add_time_of_day(
    table: Table, times: pd.DatetimeIndex, names: Sequence[str], date_order: str | None
) -> pd.DatetimeIndex:
    """Adds the columns `names`, which hold a time of day, or the hour, minute and second."""
    for name, (unit_seconds, max_value) in zip(names, _SUB_DAY_UNITS, strict=False):
        if table.has_format(name, TIME_OF_DAY_PATTERN):
            times = times + _parse_time_column(table, name, date_order)
            continue
        values = table.parse_numbers(name, allow_missing=False)
        table.check_cells(
            name,
            (values < 0) | (values > max_value),
            f"is outside the range 0 to {max_value} of this time component; correct it",
        )
        times = times + np.rint(values * unit_seconds * 1e6).astype("timedelta64[us]")
    return times
