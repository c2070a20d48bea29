"""Conversion of tables to DataFrames, and matching of their columns by name."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float
from pandas.api import types

from tcnjax.errors import DataError

ColumnName: TypeAlias = str | int
"""A column's name, or its position if the table has no names."""

TableLike: TypeAlias = np.ndarray | pd.DataFrame | pd.Series | Sequence[Any]
"""Data of shape `[rows]` or `[rows, columns]`."""


def to_column_name(name: Hashable) -> ColumnName:
    """Converts a pandas label to a Python `int` or `str`, which JSON can store."""
    return int(name) if isinstance(name, int | np.integer) else str(name)


def normalize_name(name: object) -> str:
    """Returns `name` case-folded, without whitespace and underscores."""
    return re.sub(r"[\s_]+", "", str(name)).casefold()


def format_names(names: Iterable[object], max_count: int = 12) -> str:
    """Formats up to `max_count` of `names` for a message, followed by the number omitted."""
    quoted = [repr(name.item() if isinstance(name, np.generic) else name) for name in names]
    text = ", ".join(quoted[:max_count])
    omitted_count = len(quoted) - max_count
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text


def find_column(name: object, columns: Sequence[Hashable]) -> int | None:
    """Returns the index of `name` in `columns`, or None if it is absent.

    An exact match takes precedence over a match of normalized names.

    Raises:
        DataError: Several columns match.
    """
    for get_key in (str, normalize_name):
        key = get_key(name)
        indices = [index for index, column in enumerate(columns) if get_key(column) == key]
        if len(indices) > 1:
            raise DataError(f"several columns are named {name!r}; rename all but one")
        if indices:
            return indices[0]
    return None


def check_unique_columns(frame: pd.DataFrame) -> None:
    """Raises a `DataError` if two columns of `frame` have the same name."""
    if frame.columns.has_duplicates:
        duplicates = frame.columns[frame.columns.duplicated()]
        raise DataError(f"several columns are named {format_names(duplicates)}; rename all but one")


def has_column_names(frame: pd.DataFrame) -> bool:
    """Returns whether the column labels are anything other than 0, 1, 2, ..."""
    return not frame.columns.equals(pd.RangeIndex(frame.shape[1]))


def is_text(values: pd.Series) -> bool:
    """Returns whether `values` is non-numeric and has at least one non-missing value."""
    return not types.is_numeric_dtype(values.infer_objects()) and bool(values.notna().any())


def select_columns(frame: pd.DataFrame, names: Sequence[Hashable], label: str) -> pd.DataFrame:
    """Selects columns by name, or by position if `frame` or `names` has only positions.

    Args:
        frame: The table.
        names: The columns to select, in the order of the result.
        label: The table's name in error messages.

    Raises:
        DataError: A column is missing, or the column counts differ in a match by position.
    """
    if list(map(str, frame.columns)) == list(map(str, names)):
        return frame
    if not has_column_names(frame) or list(names) == list(range(len(names))):
        if frame.shape[1] != len(names):
            raise DataError(
                f"{label} has {frame.shape[1]} columns, but the training data had {len(names)}"
            )
        return frame.set_axis(names, axis=1)
    indices = [find_column(name, list(frame.columns)) for name in names]
    if missing_names := [name for name, index in zip(names, indices, strict=True) if index is None]:
        raise DataError(
            f"{label} has no column {format_names(missing_names)}; "
            f"it has {format_names(frame.columns)}"
        )
    return frame.iloc[:, indices].set_axis(names, axis=1)


def to_frame(table: TableLike, label: str) -> pd.DataFrame:
    """Converts `table` to a DataFrame. An array's columns are numbered from 0.

    Args:
        table: Data of shape `[time]` or `[time, columns]`. Masked entries become NaN.
        label: The table's name in error messages.

    Raises:
        DataError: `table` is ragged or has another number of axes.
    """
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, pd.Series):
        return table.to_frame()
    try:
        is_masked = isinstance(table, np.ma.MaskedArray)
        array = (
            np.ma.filled(np.ma.asarray(table, float), np.nan) if is_masked else np.asarray(table)
        )
    except ValueError:
        raise DataError(f"the rows of {label} differ in length") from None
    if array.ndim not in (1, 2):
        raise DataError(f"{label} must have shape [time] or [time, columns], got {array.shape}")
    if array.dtype.kind in "US":  # NumPy converts numbers to strings when a list mixes the two.
        array = np.asarray(table, object)
    return pd.DataFrame(array, copy=False)


def to_float_array(values: pd.Series, label: str) -> Float[np.ndarray, " rows"]:
    """Converts a column to float64, with NaN for missing values.

    Args:
        values: The column.
        label: The column's name in error messages.

    Raises:
        DataError: A value is infinite or is not a real number.
    """
    if types.is_complex_dtype(values) or values.dtype.kind in "mM":
        raise DataError(f"{label} has dtype {values.dtype}; convert it to real numbers or drop it")
    try:
        numbers = values.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"{label} must contain numbers: {error}") from None
    if np.isinf(numbers).any():
        row = values.index[np.isinf(numbers).argmax()]
        raise DataError(f"{label} is infinite at row {row}; use NaN for a missing value")
    return numbers
