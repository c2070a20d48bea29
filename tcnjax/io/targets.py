"""Detection and parsing of the class labels or regression targets of recordings."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from tcnjax.data.columns import format_names, normalize_name
from tcnjax.errors import DataError, warn_about_data
from tcnjax.io.layout import TableLayout
from tcnjax.io.number_parsing import is_number
from tcnjax.io.table import Table

_DEFAULT_TARGET_NAMES = ("label", "class", "target", "y")
"""The column names that identify the target if none is specified, in order of preference."""
_INTEGER_LABEL_PATTERN = r"-?(0|[1-9]\d{0,17})([.,]0+)?|-?\d\.\d+e\+0\d"
"""Matches labels such as "1", "1.0" and "1.000e+00", but not "01"."""
_MAX_NONINTEGER_CLASS_COUNT = 20
"""Above this count, numeric labels that are mostly unique are assumed to be regression targets."""


def detect_target_column(table: Table, layout: TableLayout) -> str | None:
    """Returns the column of `table` that has a conventional target name and no role in `layout`."""
    name_by_key = {normalize_name(name): name for name in layout.get_unassigned_columns(table)}
    if "x" in name_by_key and "z" in name_by_key:
        name_by_key.pop("y", None)  # Next to "x" and "z", "y" is a coordinate.
    return next((name_by_key[key] for key in _DEFAULT_TARGET_NAMES if key in name_by_key), None)


def parse_targets(table: Table, names: Sequence[str], is_classification: bool) -> np.ndarray | None:
    """Parses the target of each row.

    Args:
        table: The table that has the columns.
        names: The target columns.
        is_classification: Whether the targets are class labels, as opposed to numbers.

    Returns:
        An array of shape `[rows]`, or `[rows, targets]` for several columns. None if `names` is
        empty or `table` lacks one of them.

    Raises:
        DataError: A target is missing or invalid, or a classification has several target columns.
    """
    if not names or not table.has_columns(names):
        return None
    names = table.resolve_names(names)
    if not is_classification:
        y = np.stack([table.parse_numbers(name, allow_missing=False) for name in names], axis=1)
        return y[:, 0] if len(names) == 1 else y
    if len(names) > 1:
        raise DataError(
            f"`target` must name one column for classification, got {format_names(names)}"
        )
    return parse_labels(table.parse_categories(names[0], allow_missing=False))


def parse_labels(strings: Sequence[str] | pd.Categorical) -> np.ndarray:
    """Returns the class labels `strings` as integers if all are integers, and otherwise as strings.

    The conversion makes "1" in one file and "1.0" in another the same label.

    Raises:
        DataError: The labels appear to be regression targets.
    """
    codes, labels = pd.factorize(pd.Series(strings))
    if all(re.fullmatch(_INTEGER_LABEL_PATTERN, label) for label in labels):
        numbers = [_parse_numeric_label(label) for label in labels]
        if all(number % 1 == 0 for number in numbers):
            return np.array([int(number) for number in numbers])[codes]
    if (
        len(labels) > _MAX_NONINTEGER_CLASS_COUNT
        and len(labels) > len(codes) / 2
        and is_number(pa.array(list(labels))).all()
    ):
        raise DataError(
            f"the target has {len(labels):,} distinct numeric values, too many for class labels; "
            "to predict a quantity, set `task='regress'`"
        )
    is_near_duplicate = pd.Index(labels).str.casefold().str.rstrip(".").duplicated(keep=False)
    if is_near_duplicate.any():
        warn_about_data(
            f"the labels {format_names(labels[is_near_duplicate])} differ only in letter case or "
            "a final period, but are treated as different classes"
        )
    return np.array(list(labels), object)[codes]


def _parse_numeric_label(label: str) -> int | float:
    """Parses a match of `_INTEGER_LABEL_PATTERN`, without rounding large integers."""
    return float(label) if "e" in label else int(re.split("[.,]", label)[0])
