"""Vectorized operations on Arrow arrays of text cells, which the parsers share."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool

CELLS_PER_SLICE = 1 << 17
"""The number of cells that `map_slices` processes at a time."""
MISSING_MARKERS = (
    "", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", ".", "<na>", "nat",
)  # fmt: skip
"""The cell contents, in lower case, that denote a missing value."""


class CellParseError(Exception):
    """A cell is invalid or ambiguous.

    The message omits its subject, as in "is not a date". `Table.locate_parse_errors` prefixes it
    with the file, the column, the row and the content of the cell.

    Attributes:
        row_index: The index of the cell in its column.
    """

    def __init__(self, row_index: int, message: str) -> None:
        super().__init__(message)
        self.row_index = row_index


def check_cells(is_invalid: Bool[np.ndarray, " rows"], message: str) -> None:
    """Raises a `CellParseError` with `message` for the first cell that `is_invalid` marks."""
    if is_invalid.any():
        raise CellParseError(int(is_invalid.argmax()), message)


def match_pattern(cells: pa.Array, pattern: str) -> Bool[np.ndarray, " rows"]:
    """Returns which `cells` contain a match of the regular expression `pattern`."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def is_missing(cells: pa.Array) -> Bool[np.ndarray, " rows"]:
    """Returns which `cells` are null or hold one of `MISSING_MARKERS`, in any letter case."""

    def match_markers(cell_slice: pa.Array) -> pa.Array:
        return pc.is_in(pc.utf8_lower(cell_slice.fill_null("")), pa.array(MISSING_MARKERS))

    return map_slices(match_markers, cells)


def map_slices(
    function: Callable[[pa.Array], pa.Array | np.ndarray], cells: pa.Array
) -> np.ndarray:
    """Applies `function` to consecutive slices of `cells` and concatenates the results.

    This bounds the size of the intermediate arrays that `function` allocates.
    """
    offsets = range(0, max(len(cells), 1), CELLS_PER_SLICE)
    return np.concatenate([function(cells.slice(offset, CELLS_PER_SLICE)) for offset in offsets])
