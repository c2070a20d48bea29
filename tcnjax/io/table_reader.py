"""Reading of a tabular file in the format that its suffix indicates."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tcnjax.data.columns import format_names
from tcnjax.errors import DataError
from tcnjax.io.csv_reader import read_csv
from tcnjax.io.parquet_reader import read_parquet
from tcnjax.io.table import Table

_PARQUET_SUFFIXES = (".parquet", ".pq")


def read_table(path: Path, decimal_mark: str | None = None) -> Table:
    """Reads a Parquet file or a delimited text file.

    Args:
        path: The file. It is read as text unless it has a Parquet suffix.
        decimal_mark: "." or ",". If None, it is detected when a column is parsed.

    Returns:
        A table with at least one row and with unique column names.

    Raises:
        DataError: The file is malformed, has no data rows, or has duplicate column names.
    """
    table = read_parquet(path) if path.suffix.lower() in _PARQUET_SUFFIXES else read_csv(path)
    if not len(table):
        raise DataError(f"{path} has no rows of data")
    names = pd.Index(table.column_names)
    if duplicate_names := names[names.duplicated()].tolist():
        raise DataError(
            f"{path} has several columns named {format_names(duplicate_names)}; "
            "make the column names unique"
        )
    pa.default_memory_pool().release_unused()
    return replace(table, decimal_mark=decimal_mark)
