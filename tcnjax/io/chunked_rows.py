"""Compact storage for the rows of a text file, before its header and columns are known."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool, Int


class RowChunk:
    """Consecutive rows of varying width, stored as one flat Arrow array.

    Attributes:
        cells: The cells of all rows, without surrounding whitespace.
        row_offsets: The index in `cells` at which each row starts, followed by `len(cells)`.
        row_widths: The number of cells in each row, up to its last non-empty cell.
    """

    def __init__(self, rows: list[list[str]]) -> None:
        list_array = pa.array(rows, pa.list_(pa.string()))
        self.cells = pc.utf8_trim_whitespace(list_array.values)
        self.row_offsets = np.asarray(list_array.offsets)
        # A row ends after the last non-empty cell that precedes the start of the next row.
        is_nonempty = np.asarray(pc.not_equal(self.cells, ""))
        nonempty_ends = np.append(0, np.flatnonzero(is_nonempty) + 1)
        row_ends = nonempty_ends[np.searchsorted(nonempty_ends, self.row_offsets[1:], "right") - 1]
        self.row_widths = np.maximum(row_ends - self.row_offsets[:-1], 0).astype(np.int32)

    def get_row(self, row_index: int) -> list[str]:
        """Returns the row at `row_index`, without its trailing empty cells."""
        start = self.row_offsets[row_index]
        return self.cells[start : start + self.row_widths[row_index]].to_pylist()

    def get_column(self, row_indices: Int[np.ndarray, " rows"], column_index: int) -> pa.Array:
        """Returns the cell at `column_index` of each given row, or "" if the row is too short."""
        is_out_of_range = self.row_widths[row_indices] <= column_index
        cell_indices = pa.array(self.row_offsets[row_indices] + column_index, mask=is_out_of_range)
        return self.cells.take(cell_indices).fill_null("")


class ChunkedRows:
    """A list of `RowChunk`s, indexed as one table without copying them.

    Arrays of row indices must be in ascending order.

    Attributes:
        row_widths: The number of cells in each row, up to its last non-empty cell.
    """

    def __init__(self, chunks: list[RowChunk]) -> None:
        self._chunks = chunks
        self._chunk_offsets = np.cumsum([0, *(len(chunk.row_widths) for chunk in chunks[:-1])])
        self.row_widths = np.concatenate([chunk.row_widths for chunk in chunks])

    def get_row(self, row_index: int) -> list[str]:
        """Returns the row at `row_index`, without its trailing empty cells."""
        chunk_index = np.searchsorted(self._chunk_offsets, row_index, "right") - 1
        return self._chunks[chunk_index].get_row(row_index - self._chunk_offsets[chunk_index])

    def is_cell_equal(
        self, row_indices: Int[np.ndarray, " rows"], column_index: int, text: str
    ) -> Bool[np.ndarray, " rows"]:
        """Returns which of the given rows have `text` at `column_index`."""
        pairs = zip(self._chunks, self._split_by_chunk(row_indices), strict=True)
        return np.concatenate(
            [pc.equal(chunk.get_column(indices, column_index), text) for chunk, indices in pairs]
        )

    def pop_columns(
        self, row_indices: Int[np.ndarray, " rows"], column_count: int
    ) -> list[pa.Array]:
        """Returns the first `column_count` columns of the given rows.

        Each chunk is released once it has been copied, to limit peak memory. The rows cannot be
        read again afterward.
        """
        fragments_by_column: list[list[pa.Array]] = [[] for _ in range(column_count)]
        for indices in self._split_by_chunk(row_indices):
            chunk = self._chunks.pop(0)
            for column_index, fragments in enumerate(fragments_by_column):
                fragments.append(chunk.get_column(indices, column_index))
        pa.default_memory_pool().release_unused()
        return [pa.concat_arrays(fragments_by_column.pop(0)) for _ in range(column_count)]

    def _split_by_chunk(self, row_indices: Int[np.ndarray, " rows"]) -> Iterator[np.ndarray]:
        """Yields the indices that fall in each chunk, relative to the start of that chunk."""
        groups = np.split(row_indices, np.searchsorted(row_indices, self._chunk_offsets[1:]))
        for indices, offset in zip(groups, self._chunk_offsets, strict=True):
            yield indices - offset
