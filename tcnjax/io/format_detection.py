"""Detection of the delimiter, the header row and the footnotes of a delimited text file.

In this module, a value is a cell that holds a number, a date or a time of day, and a value column
is a column whose non-missing cells are mostly values.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from tcnjax.io.cells import MISSING_MARKERS
from tcnjax.io.date_parsing import DATE_PATTERN, TIME_OF_DAY_PATTERN
from tcnjax.io.number_parsing import is_number_string

_Row: TypeAlias = Sequence[str]

_DELIMITERS = ("\t", ";", "|", ",")
"""The candidates in order of preference. The comma is last because it may be a decimal mark."""
_MAX_SAMPLED_COLUMNS = 200
"""The number of leading columns that are searched for value columns."""
_MAX_SAMPLED_DATE_COLUMNS = 8
"""The number of leading value columns in which a date identifies a data row."""
_MIN_HEADER_FRACTION = 0.6
"""A header names at least this fraction of the data's columns, or else all but one of them."""


def detect_delimiter(lines: Sequence[str]) -> str:
    """Returns the delimiter that splits the largest number of the non-blank `lines`."""
    delimiter = max(_DELIMITERS, key=lambda candidate: _count_split_lines(lines, candidate))
    if delimiter == "," and _is_single_column_with_decimal_commas(lines):
        return ";"  # No data line has this delimiter, so each line is read as one cell.
    if not _count_split_lines(lines, delimiter) and _is_space_delimited(lines):
        return " "
    return delimiter


def detect_header(rows: Sequence[_Row]) -> tuple[int | None, int]:
    """Finds the header and the start of the data.

    Args:
        rows: The first non-blank rows of a file, without their trailing empty cells.

    Returns:
        The index of the header row, or None if there is none, and the index of the first data row.
    """
    value_columns = _find_value_columns(rows)
    if not value_columns:
        cell_counts = [_count_nonempty_cells(row) for row in rows]
        widest_row_index = cell_counts.index(max(cell_counts))
        return widest_row_index, widest_row_index + 1
    if _starts_with_pandas_header(rows, value_columns):
        return 0, 1

    data_indices = (i for i, row in enumerate(rows) if _is_data_row(row, rows[-1], value_columns))
    data_start = next(data_indices, len(rows) - 1)
    header_index = _find_header_before(rows, data_start, value_columns)
    if header_index is not None:
        # A row below the header that has any value is malformed data. Start the data at that
        # row, so that its invalid cell raises an error instead of being skipped.
        for row_index in range(header_index + 1, data_start):
            if _count_values(rows[row_index], value_columns):
                return header_index, row_index
        return header_index, data_start
    if _is_numeric_header(rows, data_start, value_columns):
        return data_start, data_start + 1
    return None, data_start


def is_footnote(row: _Row) -> bool:
    """Returns whether `row` is a single cell of prose, such as a source note below a table."""
    return not any(row[1:]) and " " in row[0] and not _is_value(row[0])


def _count_cells_per_line(lines: Sequence[str], delimiter: str) -> list[int]:
    return [len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]


def _count_split_lines(lines: Sequence[str], delimiter: str) -> int:
    return sum(cell_count > 1 for cell_count in _count_cells_per_line(lines, delimiter))


def _is_single_column_with_decimal_commas(lines: Sequence[str]) -> bool:
    """Returns whether every data line is one number, and only some lines contain a comma.

    The line above the data is included, because a header with two names implies two columns.
    """
    is_number_line = [bool(re.match(r"[+-]?[\d.]+(,\d+)?$", line.strip())) for line in lines]
    data_start = is_number_line.index(True) if any(is_number_line) else 0
    if not all(is_number_line[data_start:]):
        return False
    cell_counts = _count_cells_per_line(lines, ",")[max(data_start - 1, 0) :]
    return len(set(cell_counts)) > 1


def _is_space_delimited(lines: Sequence[str]) -> bool:
    """Returns whether each line after the first holds several values, and is not one timestamp."""
    rows = (line.split() for line in lines[1:])
    has_only_values = all(len(row) > 1 and all(map(_is_value, row)) for row in rows)
    return has_only_values and not re.match(DATE_PATTERN, lines[-1])


def _find_value_columns(rows: Sequence[_Row]) -> list[int]:
    """Returns the indices of the value columns, based on the second half of `rows`."""
    value_counts: Counter[int] = Counter()
    nonmissing_counts: Counter[int] = Counter()
    for row in rows[len(rows) // 2 :]:
        for column, cell in enumerate(row[:_MAX_SAMPLED_COLUMNS]):
            if _is_value(cell):
                value_counts[column] += 1
            if cell.lower() not in MISSING_MARKERS:
                nonmissing_counts[column] += 1
    return [
        column for column, count in value_counts.items() if count > nonmissing_counts[column] / 2
    ]


def _starts_with_pandas_header(rows: Sequence[_Row], value_columns: Sequence[int]) -> bool:
    """Returns whether the first row names every column but the first, as for a pandas index."""
    first_row, last_row = rows[0], rows[-1]
    has_unnamed_index = (
        not first_row[0] and all(first_row[1:]) and len(first_row) == len(last_row) and last_row[0]
    )
    if not has_unnamed_index:
        return False
    has_default_names = first_row[1] == "0"
    return (
        (has_default_names or not _is_data_row(first_row, last_row, value_columns))
        and len(rows) > 1
        and _is_data_row(rows[1], last_row, value_columns)
    )


def _find_header_before(
    rows: Sequence[_Row], data_start: int, value_columns: Sequence[int]
) -> int | None:
    """Returns the index of the most complete row of names above `data_start`, if there is one."""
    cell_counts = [_count_nonempty_cells(row) for row in rows]
    data_width = np.median(cell_counts[data_start:])
    # Narrower rows are titles. A header needs two cells, unless the data has only one column.
    min_cell_count = max(min(data_width - 1, _MIN_HEADER_FRACTION * data_width), min(data_width, 2))
    candidates = [
        index
        for index in range(data_start)
        if cell_counts[index] >= min_cell_count and not _is_units_row(rows[index])
    ]

    def score_candidate(index: int) -> tuple[float, int]:
        return min(cell_counts[index], data_width), _count_text_cells(rows[index], value_columns)

    # On a tie, the row closest to the data is chosen.
    return max(reversed(candidates), key=score_candidate, default=None)


def _is_numeric_header(rows: Sequence[_Row], index: int, value_columns: Sequence[int]) -> bool:
    """Returns whether `rows[index]` is a header of mostly numbers, such as "0,1,2,label".

    It is one if it has a word in a value column at either end, or if it holds consecutive integers
    and the next row does not.
    """
    row = rows[index]
    end_cells = [row[column] for column in {0, len(row) - 1} if column in value_columns]
    if any(cell.isalpha() and cell.lower() not in (*MISSING_MARKERS, "inf") for cell in end_cells):
        return True
    has_next_row = index + 1 < len(rows)
    return has_next_row and _is_enumeration(row) and not _is_enumeration(rows[index + 1])


def _is_enumeration(row: _Row) -> bool:
    """Returns whether `row` holds consecutive integers, apart from its first or last cell."""
    return _are_consecutive_integers(row[1:]) or _are_consecutive_integers(row[:-1])


def _are_consecutive_integers(cells: Sequence[str]) -> bool:
    if len(cells) < 3 or not cells[0].isdecimal():
        return False
    return list(cells) == [str(int(cells[0]) + offset) for offset in range(len(cells))]


def _is_data_row(row: _Row, last_row: _Row, value_columns: Sequence[int]) -> bool:
    """Returns whether `row` holds data. `last_row` serves as an example of a data row."""
    text_count = _count_text_cells(row, value_columns)
    if _count_values(row, value_columns) > text_count:
        return True
    if len(row) <= max(value_columns) or (len(row) > 1 and _is_units_row(row)):
        return False
    has_date = any(
        re.match(DATE_PATTERN, row[column]) and re.match(DATE_PATTERN, last_row[column])
        for column in value_columns[:_MAX_SAMPLED_DATE_COLUMNS]
        if column < len(last_row)
    )
    return has_date or not text_count


def _is_units_row(row: _Row) -> bool:
    """Returns whether every cell is empty, a dash, or in brackets such as "[MW]"."""
    return all(re.match(r"$|-$|[(\[].*[)\]]$", cell) for cell in row)


def _count_nonempty_cells(row: _Row) -> int:
    return sum(map(bool, row))


def _count_values(row: _Row, columns: Sequence[int]) -> int:
    return sum(_is_value(row[column]) for column in columns if column < len(row))


def _count_text_cells(row: _Row, columns: Sequence[int]) -> int:
    """Counts the cells in `columns` that are neither missing nor values."""
    cells = [row[column] for column in columns if column < len(row)]
    return sum(cell.lower() not in MISSING_MARKERS and not _is_value(cell) for cell in cells)


def _is_value(cell: str) -> bool:
    is_time = re.match(DATE_PATTERN, cell) or re.match(TIME_OF_DAY_PATTERN, cell)
    return bool(is_time) or is_number_string(cell)
