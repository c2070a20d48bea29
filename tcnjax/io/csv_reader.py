"""Reader for delimited text files, which skips titles, units, footnotes and repeated headers."""

import csv
import io
from collections.abc import Iterator
from itertools import islice, pairwise, tee
from pathlib import Path

import numpy as np
import pyarrow as pa
from jaxtyping import Int

from tcnjax.data.columns import format_names
from tcnjax.errors import DataError, warn_about_data
from tcnjax.io.cells import match_pattern
from tcnjax.io.chunked_rows import ChunkedRows, RowChunk
from tcnjax.io.files import check_cell_count, read_text
from tcnjax.io.format_detection import detect_delimiter, detect_header, is_footnote
from tcnjax.io.table import Table, make_default_column_name

SAMPLE_ROW_COUNT = 200
"""The number of rows from which the delimiter and the header are detected."""
CHARACTERS_PER_CHUNK = 1 << 22
"""The approximate amount of text that is parsed at a time, which bounds the peak memory."""


def read_csv(path: Path) -> Table:
    """Reads the delimited text file at `path`, detecting its delimiter and header.

    Skipped rows are reported in a `DataWarning`.

    Raises:
        DataError: The file is empty or binary, has too many cells, has invalid quoting, or has a
            row that is wider than its header.
    """
    rows, delimiter = _read_rows(path)
    header, data_indices = _locate_data(path, rows)
    column_count = int(rows.row_widths[data_indices].max(initial=len(header)))
    if header and column_count > len(header):
        row_index = data_indices[(rows.row_widths[data_indices] > len(header)).argmax()]
        raise DataError(
            f"{path}, row {row_index + 1}: the row has {rows.row_widths[row_index]} cells, but the "
            f"header has {len(header)}; name every column, and quote cells that contain "
            f"{delimiter!r}"
        )
    if column_count == 1:
        _warn_about_blank_rows(path, data_indices)
    check_cell_count(path, column_count * len(data_indices))
    column_names, columns = _name_columns(header, rows.pop_columns(data_indices, column_count))
    return Table(
        path,
        column_names,
        columns,
        row_numbers=data_indices + 1,
        has_header=bool(header),
        delimiter=delimiter,
    )


def _read_rows(path: Path) -> tuple[ChunkedRows, str]:
    """Returns all rows of the file, and the detected delimiter."""
    lines, lookahead = tee(_consume_lines(_split_into_blocks(read_text(path))))
    sample_lines = list(islice(filter(str.strip, lookahead), SAMPLE_ROW_COUNT))
    del lookahead  # Otherwise `tee` would buffer every line for it.
    if not sample_lines:
        raise DataError(f"{path} is empty")
    rows_per_chunk = CHARACTERS_PER_CHUNK // len(sample_lines[-1]) + 1
    chunks = []
    reader = csv.reader([])  # Provides `line_num` if the delimiter detection raises.
    try:
        delimiter = detect_delimiter(sample_lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        while chunk_rows := list(islice(reader, rows_per_chunk)):
            chunks.append(RowChunk(chunk_rows))
    except csv.Error as error:
        raise DataError(
            f"{path}, line {reader.line_num}: {error}; check its quotation marks"
        ) from None
    return ChunkedRows(chunks), delimiter


def _split_into_blocks(text: str) -> list[str]:
    """Splits `text` at line ends into blocks, each of which can be freed once it is parsed."""
    boundaries = [0]
    while boundaries[-1] < len(text):
        newline_index = text.find("\n", boundaries[-1] + CHARACTERS_PER_CHUNK)
        boundaries.append(len(text) if newline_index < 0 else newline_index + 1)
    return [text[start:end] for start, end in pairwise(boundaries)]


def _consume_lines(blocks: list[str]) -> Iterator[str]:
    """Yields the lines of `blocks`, removing each block from the list."""
    while blocks:
        yield from io.StringIO(blocks.pop(0), newline="")


def _locate_data(path: Path, rows: ChunkedRows) -> tuple[list[str], Int[np.ndarray, " rows"]]:
    """Returns the header, which is empty if there is none, and the indices of the data rows."""
    nonblank_indices = np.flatnonzero(rows.row_widths).astype(np.int32)
    if not len(nonblank_indices):
        raise DataError(f"{path} is empty")
    sample_rows = [rows.get_row(index) for index in nonblank_indices[:SAMPLE_ROW_COUNT]]
    header_position, data_start = detect_header(sample_rows)
    header = [] if header_position is None else sample_rows[header_position]
    skipped_indices = [
        nonblank_indices[position] for position in range(data_start) if position != header_position
    ]
    data_indices = nonblank_indices[data_start:]

    if len(header) > 1:
        while len(data_indices) > 1 and is_footnote(rows.get_row(data_indices[-1])):
            skipped_indices.append(data_indices[-1])
            data_indices = data_indices[:-1]
    if header:
        repeated_indices = _find_repeated_headers(rows, data_indices, header)
        skipped_indices += repeated_indices
        data_indices = data_indices[~np.isin(data_indices, repeated_indices)]
    if skipped_indices:
        row_numbers = np.sort(skipped_indices) + 1
        warn_about_data(f"{path}: skipped rows that are not data: {format_names(row_numbers)}")
    return header, data_indices


def _find_repeated_headers(
    rows: ChunkedRows, row_indices: Int[np.ndarray, " rows"], header: list[str]
) -> list[int]:
    """Returns the `row_indices` whose rows equal `header`, as happens in concatenated files.

    Only the first `SAMPLE_ROW_COUNT` rows that have the header's last cell are compared.
    """
    candidates = row_indices[rows.is_cell_equal(row_indices, len(header) - 1, header[-1])]
    return [index for index in candidates[:SAMPLE_ROW_COUNT] if rows.get_row(index) == header]


def _warn_about_blank_rows(path: Path, data_indices: Int[np.ndarray, " rows"]) -> None:
    """Warns about blank rows in a single-column file, where they may denote missing values."""
    if not len(data_indices):
        return
    blank_count = data_indices[-1] - data_indices[0] + 1 - len(data_indices)
    if blank_count:
        warn_about_data(f"{path}: skipped {blank_count:,} blank rows; write NA for a missing value")


def _name_columns(header: list[str], columns: list[pa.Array]) -> tuple[list[str], list[pa.Array]]:
    """Returns a name for each column, and the columns, omitting those that are unnamed and empty.

    Without a header, only leading empty columns are omitted, since columns are positional.
    """
    names = header or [""] * len(columns)
    kept_indices = [
        index
        for index, column in enumerate(columns)
        if names[index] or match_pattern(column, ".").any()
    ]
    if not header:
        kept_indices = list(range(kept_indices[0], len(columns)))
    kept_names = [
        names[index] or make_default_column_name(position)
        for position, index in enumerate(kept_indices, start=1)
    ]
    return kept_names, [columns[index] for index in kept_indices]
