"""Detection of the columns that hold the time of each row."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

import pyarrow.compute as pc

from tcnjax.data.columns import format_names, normalize_name
from tcnjax.errors import DataError
from tcnjax.io.cells import match_pattern
from tcnjax.io.date_parsing import DATE_PATTERN, TIME_OF_DAY_PATTERN
from tcnjax.io.table import Table

TIME_COMPONENTS = ("year", "month", "day", "hour", "minute", "second")
COMPACT_DATE_PATTERN = r"^(19|20)\d\d(0\d|1[0-2])([0-3]\d)?$"
"""Matches YYYYMM and YYYYMMDD."""

_COMPONENT_BY_ABBREVIATION = {
    "yr": "year",
    "mon": "month",
    "mnth": "month",
    "hr": "hour",
    "min": "minute",
    "sec": "second",
}
_TIME_COLUMN_NAMES = ("timestamp", "datetime", "date", "time", "ds", "t", "timestep", "step")
"""The normalized names that identify a time column, in order of preference."""
_WEEK_OR_QUARTER_NAMES = ("quarter", "qtr", "week", "weekofyear")
_NON_MIDNIGHT_TIME_PATTERN = r"[1-9]\d?:\d\d|:(0[1-9]|[1-5])"
_WIDE_TABLE_COLUMN_COUNT = 200
_EDGE_COLUMN_COUNT = 20
"""With `_WIDE_TABLE_COLUMN_COUNT` or more columns, only this many at each end are searched."""


def get_time_component(name: str) -> str | None:
    """Returns the element of `TIME_COMPONENTS` that the column name `name` denotes, or None."""
    normalized_name = normalize_name(name)
    component = _COMPONENT_BY_ABBREVIATION.get(normalized_name, normalized_name)
    return component if component in TIME_COMPONENTS else None


def is_week_or_quarter(name: str) -> bool:
    """Returns whether the column name `name` denotes a week or a quarter of the year."""
    return normalize_name(name) in _WEEK_OR_QUARTER_NAMES


def detect_time_columns(table: Table, names: Sequence[str]) -> tuple[str, ...]:
    """Finds the columns that together hold the time of each row.

    In order of preference, these are a date with an optional time of day; a year with a week or
    quarter; separate columns for the year, month and finer components; or a single column that
    holds a time of day, has a name such as "time", or holds the year.

    Args:
        table: The table to search.
        names: The candidate columns.

    Returns:
        The column names, from the coarsest to the finest. The tuple is empty if there are none.

    Raises:
        DataError: Several columns hold dates, and their names do not identify the time column.
    """
    if len(names) >= _WIDE_TABLE_COLUMN_COUNT:
        names = [*names[:_EDGE_COLUMN_COUNT], *names[-_EDGE_COLUMN_COUNT:]]
    name_by_component: dict[str, str] = {}
    for name in names:
        if component := get_time_component(name):
            name_by_component.setdefault(component, name)
    time_of_day_names = [name for name in names if table.has_format(name, TIME_OF_DAY_PATTERN)]

    date_name = _find_date_column(table, names)
    if date_name is not None:
        sub_day_names = _get_leading_components(name_by_component, TIME_COMPONENTS[3:])
        return date_name, *_select_time_of_day(table, date_name, time_of_day_names, sub_day_names)

    period_names = list(filter(is_week_or_quarter, names))
    if period_names and "year" in name_by_component and "month" not in name_by_component:
        return name_by_component["year"], period_names[0]

    component_names = _get_leading_components(name_by_component, TIME_COMPONENTS)
    if len(component_names) == 3:  # The year, month and day.
        return *component_names, *time_of_day_names[:1]
    if len(component_names) > 1:
        return tuple(component_names)

    numeric_time_names = [
        name
        for time_name in _TIME_COLUMN_NAMES
        for name in names
        if normalize_name(name) == time_name and table.is_numeric(name)
    ]
    candidates = [*time_of_day_names, *numeric_time_names, *component_names]
    return tuple(candidates[:1])


def _find_date_column(table: Table, names: Sequence[str]) -> str | None:
    time_names = [name for name in names if normalize_name(name) in _TIME_COLUMN_NAMES]
    date_names = [name for name in names if table.has_format(name, DATE_PATTERN)]
    if not date_names:
        date_names = [name for name in time_names if table.has_format(name, COMPACT_DATE_PATTERN)]
    date_names = [name for name in date_names if name in time_names] or date_names
    if len(date_names) > 1:
        raise DataError(
            f"{table.path} has dates in columns {format_names(date_names)}; "
            "set `time` to one of them"
        )
    return date_names[0] if date_names else None


def _select_time_of_day(
    table: Table, date_name: str, time_of_day_names: list[str], component_names: list[str]
) -> list[str]:
    """Returns the columns that add a time of day to the dates, unless the dates include one.

    Args:
        table: The table that has the columns.
        date_name: The column of dates.
        time_of_day_names: The columns with cells such as "18:30", which are preferred.
        component_names: The separate columns for the hour, minute and second.
    """
    dates = table.get_strings(date_name)
    if time_of_day_names and pc.count_distinct(dates).as_py() == len(dates):
        # The dates already identify the rows, so a column such as "sunset" is a measurement.
        time_of_day_names = [
            name
            for name in time_of_day_names
            if normalize_name(name) in (*_TIME_COLUMN_NAMES, "hour")
        ]
    selected_names = time_of_day_names[:1] or component_names
    if selected_names and match_pattern(dates, _NON_MIDNIGHT_TIME_PATTERN).any():
        return []
    return selected_names


def _get_leading_components(
    name_by_component: Mapping[str, str], components: Sequence[str]
) -> list[str]:
    """Returns the column names of `components`, up to the first component that has no column."""
    present_components = takewhile(lambda component: component in name_by_component, components)
    return [name_by_component[component] for component in present_components]
