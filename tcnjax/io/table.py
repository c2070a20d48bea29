"""The in-memory form of a tabular file, with errors that name the file, column and row."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool, Float, Int

from tcnjax.data.columns import find_column, format_names
from tcnjax.errors import DataError
from tcnjax.io import number_parsing
from tcnjax.io.cells import CellParseError, is_missing, match_pattern

_MAX_SAMPLED_CELLS = 2000
"""The maximum number of cells from which the type of a column is detected."""
_DECIMAL_SAMPLE_ROW_COUNT = 10_000
_DECIMAL_SAMPLE_COLUMN_COUNT = 200
"""The numbers of leading rows and columns from which the table's decimal mark is detected."""


def make_default_column_name(position: int | str) -> str:
    """Returns the name of the unnamed column at the 1-based `position`. Saved models store it."""
    return f"column {position}"


@dataclass(frozen=True, eq=False)
class Table:
    """The columns of a CSV, TSV or Parquet file, which are parsed on demand.

    Methods that take one `name` require an exact element of `column_names`. `find_name` and
    `resolve_names` convert user-supplied names to that form.

    Attributes:
        path: The file, for error messages.
        column_names: The name of each column.
        columns: The cells of each column. Those of a text file are strings.
        row_numbers: The 1-based number of each row in the file, as a spreadsheet shows it.
        has_header: Whether the column names come from the file.
        delimiter: The delimiter of a text file.
        decimal_mark: The decimal mark that the user specified, or None to detect it.
    """

    path: Path
    column_names: list[str]
    columns: list[pa.Array]
    row_numbers: Int[np.ndarray, " rows"]
    has_header: bool = True
    delimiter: str = ","
    decimal_mark: str | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find_name(self, name: str) -> str | None:
        """Returns the element of `column_names` that `name` refers to, or None.

        Letter case, spaces and underscores are ignored. In a file without a header, `name` may
        also be a 1-based position.
        """
        if name in self._index_by_name:
            return name
        if not self.has_header and name.isdecimal():
            name = make_default_column_name(name)
        index = find_column(name, self.column_names)
        return None if index is None else self.column_names[index]

    def has_columns(self, names: Sequence[str]) -> bool:
        """Returns whether `find_name` finds all `names`."""
        return all(map(self.find_name, names))

    def resolve_names(self, names: Sequence[str]) -> tuple[str, ...]:
        """Applies `find_name` to all `names`, and raises a `DataError` if any is not found."""
        matches = [self.find_name(name) for name in names]
        missing_names = [name for name, match in zip(names, matches, strict=True) if match is None]
        if missing_names:
            raise DataError(
                f"{self.path} has no column {format_names(missing_names)}; "
                f"it has {format_names(self.column_names)}"
            )
        return tuple(filter(None, matches))

    def get_cells(self, name: str) -> pa.Array:
        """Returns the column `name` in its stored type."""
        return self.columns[self._index_by_name[name]]

    def get_strings(self, name: str) -> pa.Array:
        """Returns the column `name` as strings, with "" for nulls."""
        return self._cast_to_strings(name, self.get_cells(name)).fill_null("")

    def is_empty(self, name: str) -> bool:
        """Returns whether every cell of the column `name` is missing."""
        return not len(self._sample_strings(name))

    def is_numeric(self, name: str) -> bool:
        """Returns whether the column `name` is empty or mostly numbers, ignoring missing cells."""
        sample = self._sample_strings(name)
        return not len(sample) or number_parsing.is_number(sample).mean() > 0.5

    def has_format(self, name: str, pattern: str) -> bool:
        """Returns whether most non-missing cells of the column `name` match `pattern`."""
        sample = self._sample_strings(name)
        return len(sample) > 0 and match_pattern(sample, pattern).mean() > 0.5

    def parse_numbers(self, name: str, allow_missing: bool = True) -> Float[np.ndarray, " rows"]:
        """Returns the column `name` as float64, with NaN for missing values.

        Raises:
            DataError: A cell is not a finite number, or is missing and `allow_missing` is False.
        """
        cells = self.get_cells(name)
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            numbers = cells.to_numpy(zero_copy_only=False).astype(float, copy=False)
            self.check_cells(name, np.isinf(numbers), "is infinite; correct or clear the cell")
        else:
            with self.locate_parse_errors(name):
                numbers = number_parsing.parse_numbers(
                    self.get_strings(name), self.decimal_mark, lambda: self._detected_decimal_mark
                )
        if not allow_missing:
            self.check_not_missing(name, numbers)
        return numbers

    def parse_categories(self, name: str, allow_missing: bool = True) -> pd.Categorical:
        """Returns the column `name` as categorical text.

        Only empty cells are missing, because "NA" and "None" may be labels.

        Raises:
            DataError: A cell is empty and `allow_missing` is False.
        """
        strings = self.get_strings(name)
        nullable_strings = pc.if_else(pc.equal(strings, ""), None, strings)
        categories = nullable_strings.dictionary_encode().to_pandas().array
        if not allow_missing:
            self.check_not_missing(name, categories)
        return categories

    def parse_frame(self, names: Sequence[str], categorical_names: Sequence[str]) -> pd.DataFrame:
        """Parses several columns.

        Args:
            names: The columns, in any form that `resolve_names` accepts.
            categorical_names: The elements of `names` to parse as text. The others are numeric.

        Returns:
            A DataFrame whose columns are labeled `names`.
        """
        columns = {}
        for name, resolved_name in zip(names, self.resolve_names(names), strict=True):
            parse = self.parse_categories if name in categorical_names else self.parse_numbers
            columns[name] = parse(resolved_name)
        return pd.DataFrame(columns, pd.RangeIndex(len(self)), copy=False)

    def make_cell_error(self, name: str, row_index: int | np.integer, message: str) -> DataError:
        """Returns an error about the cell at `row_index` of the column `name`.

        Its text gives the location and content of the cell, followed by `message`, which
        completes the sentence, as in "is not a date".
        """
        cell = self.get_strings(name)[int(row_index)].as_py()
        subject = f"{cell!r:.60}" if cell else "the empty cell"
        return DataError(
            f"{self.path}, column {name!r}, row {self.row_numbers[row_index]}: {subject} {message}"
        )

    def check_cells(self, name: str, is_invalid: Bool[np.ndarray, " rows"], message: str) -> None:
        """Raises the result of `make_cell_error` for the first row that `is_invalid` marks."""
        if is_invalid.any():
            raise self.make_cell_error(name, is_invalid.argmax(), message)

    def check_not_missing(self, name: str, values: np.ndarray | pd.Categorical | pd.Index) -> None:
        """Raises a `DataError` if any of the parsed `values` of the column `name` is missing."""
        message = "is a missing value in a required column; enter a value, or delete the row"
        self.check_cells(name, np.asarray(pd.isna(values)), message)

    @contextmanager
    def locate_parse_errors(self, name: str) -> Iterator[None]:
        """Converts a `CellParseError` in the column `name` to a `DataError` with its location."""
        try:
            yield
        except CellParseError as error:
            raise self.make_cell_error(name, error.row_index, str(error)) from None

    def _sample_strings(self, name: str) -> pa.Array:
        """Returns an evenly spaced sample of the non-missing cells of a column, as strings."""
        cells = self.get_cells(name)
        is_present = ~is_missing(cells) if pa.types.is_string(cells.type) else cells.is_valid()
        indices = np.flatnonzero(is_present)
        if not len(indices):
            return pa.array([], pa.string())
        stride = len(indices) // _MAX_SAMPLED_CELLS + 1
        return self._cast_to_strings(name, cells.take(indices[::stride]))

    def _cast_to_strings(self, name: str, cells: pa.Array) -> pa.Array:
        try:
            return pc.cast(cells, pa.string())
        except pa.ArrowException:
            raise DataError(
                f"{self.path}, column {name!r}: cells of type {cells.type} are neither text nor "
                "numbers; remove the column"
            ) from None

    @cached_property
    def _index_by_name(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.column_names)}

    @cached_property
    def _detected_decimal_mark(self) -> str | None:
        """The decimal mark that the table as a whole implies, or None if it is ambiguous."""
        if self.delimiter == ",":
            return "."
        names = self.column_names[:_DECIMAL_SAMPLE_COLUMN_COUNT]
        sample = pa.concat_arrays(
            [self.get_strings(name)[:_DECIMAL_SAMPLE_ROW_COUNT] for name in names]
        )
        has_comma_numbers = match_pattern(sample, r"^\W?[\d.]*,\d+$").any()
        default_mark = None if has_comma_numbers or self.delimiter == ";" else "."
        return number_parsing.detect_decimal_mark(sample) or default_mark
