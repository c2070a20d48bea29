"""Parsing of the series and covariates that the user passes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from tcnjax.data.columns import (
    TableLike,
    find_column,
    format_names,
    select_columns,
    to_column_name,
    to_frame,
)
from tcnjax.data.frequency import is_datetime_index
from tcnjax.errors import DataError
from tcnjax.estimators.forecasting.series import TimeSeries

SeriesLike: TypeAlias = TableLike | Mapping[Hashable, TableLike]
"""One table, or several as a list, a dict or an array `[series, time, columns]`."""

CovariateLike: TypeAlias = SeriesLike | Mapping[Hashable, object] | str | float | None
"""Data in the form of the series, the names of columns in the series, or None."""

Container = Literal["one", "list", "array", "dict"]


class Covariates(NamedTuple):
    """The user's covariate arguments. The field names are the covariate roles."""

    past: CovariateLike = None
    future: CovariateLike = None
    static: CovariateLike = None


COVARIATE_ROLES = Covariates._fields


@dataclass(frozen=True)
class SeriesFormat:
    """The Python types in which series were passed, and in which forecasts are returned.

    Attributes:
        container: The type of the collection of series, or "one" for a single series.
        table_type: The type of each series.
        is_one_dimensional: Whether the series had no column axis.
        series_names: The keys, if `container` is "dict".
        index_name: The name of the time index.
    """

    container: Container
    table_type: Literal["array", "pandas"]
    is_one_dimensional: bool = False
    series_names: tuple[str | int, ...] = ()
    index_name: str | None = None


def parse_series(
    series: SeriesLike, covariates: Covariates
) -> tuple[list[TimeSeries], SeriesFormat]:
    """Splits the user's arguments into unaligned series, and records their format.

    Raises:
        DataError: A series is empty or malformed, or a covariate does not match the series.
    """
    tables, container = _split_series(series)
    if not tables:
        raise DataError("there are no series; pass at least one")
    names = tuple(series) if isinstance(series, dict) else ()
    covariates_by_role = {
        role: split_covariate(covariate, role, len(tables), container, names)
        for role, covariate in covariates._asdict().items()
    }
    parsed_series = []
    for index, table in enumerate(tables):
        frame = set_time_index(to_frame(table, "the series"))
        if frame.empty:
            label = "the series" if container == "one" else f"series {index}"
            raise DataError(f"{label} is empty")
        arguments = {role: values[index] for role, values in covariates_by_role.items()}
        parsed_series.append(_attach_covariates(frame, arguments))
    index_name = parsed_series[0].target.index.name
    return parsed_series, SeriesFormat(
        container=container,
        table_type="pandas" if isinstance(tables[0], pd.Series | pd.DataFrame) else "array",
        is_one_dimensional=np.ndim(tables[0]) == 1,
        series_names=tuple(map(to_column_name, names)),
        index_name=None if index_name is None else str(index_name),
    )


def split_covariate(
    covariate: Any, role: str, series_count: int, container: Container, names: Sequence[Hashable]
) -> Sequence[Any]:
    """Returns the part of a covariate argument that belongs to each series.

    Args:
        covariate: A `CovariateLike`. One pandas table of past or future values applies to all.
        role: The argument's name: "past", "future" or "static".
        series_count: The number of series.
        container: The type of the collection of series, or "one" for a single series.
        names: The keys of the series, if they were a dict.

    Raises:
        DataError: `covariate` does not have an entry for every series.
    """
    is_table = isinstance(covariate, pd.DataFrame | pd.Series)
    is_shared = covariate is None or _is_column_names(covariate) or (is_table and role != "static")
    if is_shared or container == "one":
        return [covariate] * series_count
    if is_table:
        covariate = _split_static_table(pd.DataFrame(covariate), names)
    if isinstance(covariate, dict):
        covariate = [covariate[name] for name in names if name in covariate]
    entry_count = len(list(covariate)) if np.iterable(covariate) else "a single value"
    if entry_count != series_count:
        raise DataError(
            f"{role} must have an entry for each of {series_count} series, got {entry_count}"
        )
    return covariate


def select_covariate_columns(
    frame: pd.DataFrame, names: Sequence[Hashable], role: str
) -> pd.DataFrame:
    """Selects covariates from a series' own columns. Static ones take their last observed value."""
    columns = select_columns(frame, names, "the series")
    return columns.ffill().iloc[-1:] if role == "static" else columns


def set_time_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Returns `frame` indexed by times or numbers, from its index or its only datetime column.

    Raises:
        DataError: The index holds text that is not in ISO 8601 format.
    """
    index = frame.index
    if is_datetime_index(index):
        return frame
    datetime_columns = [name for name, dtype in frame.dtypes.items() if dtype.kind == "M"]
    if len(datetime_columns) == 1:
        return frame.set_index(datetime_columns[0])
    is_increasing = index.is_monotonic_increasing and index.is_unique
    if index.dtype.kind == "i" and index.name is None and not is_increasing:
        return frame.reset_index(drop=True)  # These are row labels from a sort or a concatenation.
    if types.is_numeric_dtype(index) or isinstance(index, pd.TimedeltaIndex):
        return frame
    try:
        return frame.set_axis(pd.to_datetime(index, format="ISO8601"))
    except (TypeError, ValueError):
        raise DataError(
            f"the index must contain times or numbers, but starts with {index[0]!r}; "
            "use pandas.to_datetime, or tcnjax.read_series for a file"
        ) from None


def _split_series(series: Any) -> tuple[list[TableLike], Container]:
    if isinstance(series, dict):
        return list(series.values()), "dict"
    if isinstance(series, list | tuple):
        is_list_of_numbers = len(series) > 0 and np.ndim(series[0]) == 0
        return ([series], "one") if is_list_of_numbers else (list(series), "list")
    return (list(np.asarray(series)), "array") if np.ndim(series) == 3 else ([series], "one")


def _is_column_names(covariate: object) -> bool:
    if isinstance(covariate, list | tuple):
        return len(covariate) > 0 and all(isinstance(name, str) for name in covariate)
    return isinstance(covariate, str)


def _attach_covariates(frame: pd.DataFrame, arguments: Mapping[str, Any]) -> TimeSeries:
    """Converts one series' covariate arguments, and removes named columns from the target."""
    target, covariates = frame, {}
    for role, argument in arguments.items():
        if argument is None:
            continue
        if _is_column_names(argument):
            names = [argument] if isinstance(argument, str) else list(argument)
            covariates[role] = select_covariate_columns(frame, names, role)
            indices = [find_column(name, list(frame.columns)) for name in names]
            target = target.drop(columns=frame.columns[indices], errors="ignore")
        elif role == "static":
            covariates[role] = _to_static_row(argument)
        else:
            covariates[role] = set_time_index(to_frame(argument, role))
    return TimeSeries(target, covariates)


def _split_static_table(table: pd.DataFrame, names: Sequence[Hashable]) -> list[pd.DataFrame]:
    """Returns one row per series: by name if the index holds series names, else by position."""
    has_row_labels = not table.index.equals(pd.RangeIndex(len(table)))
    if (names and has_row_labels) or set(names) & set(table.index):
        if missing_names := [name for name in names if name not in table.index]:
            raise DataError(f"static has no row for series {format_names(missing_names)}")
        table = table.loc[list(names)]
    return [table.iloc[index : index + 1] for index in range(len(table))]


def _to_static_row(values: object) -> pd.DataFrame:
    if isinstance(values, dict | pd.Series):
        return pd.DataFrame([dict(values)])
    if not isinstance(values, pd.DataFrame):
        return pd.DataFrame([np.ravel(np.asarray(values, object))]).infer_objects()
    if len(values) != 1:
        raise DataError(f"static must have one row per series, got {len(values)}")
    return values
