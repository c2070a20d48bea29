"""Parsing of numbers with locale-specific decimal marks, thousands separators and signs."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool, Float

from tcnjax.io.cells import CellParseError, check_cells, is_missing, map_slices, match_pattern

_IGNORED_CHARACTERS_PATTERN = "[\\s\u00a0\u202f'\u2019$€£¥%]"
"""Spaces and apostrophes, which may separate thousands, and currency and percent signs."""
_UNICODE_MINUS = "\u2212"
_EXPONENT_PATTERN = r"([eE][+-]?\d+)?$"
_NUMBER_PATTERN_BY_DECIMAL_MARK = {
    ".": rf"^[+-]?((\d+|[1-9]\d{{0,2}}(,\d\d)*(,\d{{3}})+)(\.\d*)?|\.\d+){_EXPONENT_PATTERN}",
    ",": rf"^[+-]?((\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)(,\d*)?|,\d+){_EXPONENT_PATTERN}",
}
_NUMBER_PATTERN = "|".join(_NUMBER_PATTERN_BY_DECIMAL_MARK.values())


def is_number(cells: pa.Array) -> Bool[np.ndarray, " rows"]:
    """Returns which `cells` hold a number with either decimal mark."""
    return _match_normalized(cells, _NUMBER_PATTERN)


def is_number_string(text: str) -> bool:
    """Returns whether `text` is a number with either decimal mark.

    Unlike `is_number`, this does not accept a negative number written in parentheses.
    """
    normalized = re.sub(_IGNORED_CHARACTERS_PATTERN, "", text).replace(_UNICODE_MINUS, "-")
    return bool(re.match(_NUMBER_PATTERN, normalized.removesuffix("-")))


def detect_decimal_mark(cells: pa.Array) -> str | None:
    """Returns the mark, "." or ",", with which more `cells` are valid numbers, or None on a tie."""
    point_count = _match_normalized(cells, _NUMBER_PATTERN_BY_DECIMAL_MARK["."]).sum()
    comma_count = _match_normalized(cells, _NUMBER_PATTERN_BY_DECIMAL_MARK[","]).sum()
    if point_count == comma_count:
        return None
    return "." if point_count > comma_count else ","


def parse_numbers(
    cells: pa.Array, decimal_mark: str | None, get_default_mark: Callable[[], str | None]
) -> Float[np.ndarray, " rows"]:
    """Parses a column of numbers.

    Args:
        cells: The text of the column.
        decimal_mark: "." or ",". If None, it is detected from `cells`.
        get_default_mark: Returns the decimal mark of the file, or None if that is ambiguous. It
            is called only if `decimal_mark` is None and `cells` are ambiguous.

    Returns:
        The numbers as float64, with NaN for missing values.

    Raises:
        CellParseError: A cell is not a finite number, or the decimal mark is ambiguous.
    """
    is_missing_value = is_missing(cells)
    has_separator = match_pattern(cells, "[.,]") & ~is_missing_value
    if decimal_mark is None and has_separator.any():
        decimal_mark = detect_decimal_mark(cells) or get_default_mark()
    elif decimal_mark is None:
        decimal_mark = "."

    pattern = _NUMBER_PATTERN_BY_DECIMAL_MARK[decimal_mark or "."]
    is_invalid = ~(is_missing_value | _match_normalized(cells, pattern))
    if is_invalid.any():
        row_index = int(is_invalid.argmax())
        qualifier = " with the column's decimal mark" if is_number(cells)[row_index] else ""
        raise CellParseError(
            row_index,
            f"is not a number{qualifier}; correct or clear the cell, or list the column in "
            "`categories` or `ignore`",
        )
    if decimal_mark is None:
        raise CellParseError(
            int(has_separator.argmax()),
            "has a separator that may mark decimals or thousands; "
            "set `decimal='.'` or `decimal=','`",
        )

    numbers = map_slices(partial(_cast_to_float, decimal_mark=decimal_mark), cells)
    check_cells(np.isinf(numbers), "is too large for float64; correct or clear the cell")
    return numbers


def _normalize_numbers(cells: pa.Array) -> pa.Array:
    """Removes the ignored characters, and rewrites the negative forms "(3)" and "3-" as "-3"."""
    stripped = pc.replace_substring_regex(cells, _IGNORED_CHARACTERS_PATTERN, "")
    stripped = pc.replace_substring(stripped, _UNICODE_MINUS, "-")
    return pc.replace_substring_regex(stripped, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")


def _match_normalized(cells: pa.Array, pattern: str) -> Bool[np.ndarray, " rows"]:
    """Returns which `cells` match `pattern` after `_normalize_numbers`."""
    return map_slices(
        lambda cell_slice: match_pattern(_normalize_numbers(cell_slice), pattern), cells
    )


def _cast_to_float(cells: pa.Array, decimal_mark: str) -> pa.Array:
    thousands_separator = "," if decimal_mark == "." else "."
    strings = pc.replace_substring(_normalize_numbers(cells), thousands_separator, "")
    strings = pc.replace_substring(strings, ",", ".")
    return pc.cast(pc.if_else(is_missing(cells), "nan", strings), pa.float64())
