"""Reader for Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from tcnjax.data.columns import format_names
from tcnjax.errors import DataError
from tcnjax.io.files import check_cell_count
from tcnjax.io.table import Table


def read_parquet(path: Path) -> Table:
    """Reads the Parquet file at `path`.

    Raises:
        DataError: The file is corrupt, has too many cells, or has a column of a nested type.
    """
    try:
        metadata = parquet.read_metadata(path)
        check_cell_count(path, metadata.num_rows * metadata.num_columns)
        arrow_table = parquet.read_table(path)
        # Without full validation, invalid UTF-8 would raise only when a column is used.
        arrow_table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise DataError(f"cannot read {path} as Parquet: {error}") from None
    nested_names = [field.name for field in arrow_table.schema if pa.types.is_nested(field.type)]
    if nested_names:
        raise DataError(
            f"{path}, column {format_names(nested_names)}: nested types such as lists are not "
            "supported; store one time step per row"
        )
    column_names = [name.strip() for name in arrow_table.column_names]
    columns = [column.combine_chunks() for column in arrow_table.columns]
    return Table(path, column_names, columns, row_numbers=np.arange(1, len(arrow_table) + 1))
