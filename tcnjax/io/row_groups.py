"""Grouping of a table's rows by the values of its ID columns."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from jaxtyping import Int, Shaped

from tcnjax.data.columns import format_names
from tcnjax.errors import DataError
from tcnjax.io.table import Table

RowsById: TypeAlias = dict[str, Int[np.ndarray, " rows"]]
"""The ascending row indices of each ID."""

NO_ID = ""
"""The only key of a `RowsById` for a table without ID columns."""


def group_rows_by_id(table: Table, id_names: Sequence[str]) -> RowsById:
    """Groups the rows of `table` by the columns `id_names`.

    Returns:
        The row indices of each ID, in order of first appearance. The values of several columns
        are joined with "/" into one ID. If `id_names` is empty, all rows are under `NO_ID`.

    Raises:
        DataError: A column or one of its values is missing, or joined IDs are not unique.
    """
    columns = [
        table.parse_categories(name, allow_missing=False) for name in table.resolve_names(id_names)
    ]
    if not columns:
        return {NO_ID: np.arange(len(table))}
    codes = np.ravel_multi_index(
        [column.codes for column in columns], [len(column.categories) for column in columns]
    )
    sort_order = np.argsort(codes, kind="stable")
    groups = np.split(sort_order, np.flatnonzero(np.diff(codes[sort_order])) + 1)
    groups.sort(key=lambda rows: rows[0])
    rows_by_id = {"/".join(column[rows[0]] for column in columns): rows for rows in groups}
    if len(rows_by_id) < len(groups):
        raise DataError(
            f"{table.path}: the values of columns {format_names(id_names)} are ambiguous when "
            'joined with "/"; remove "/" from the values'
        )
    return rows_by_id


def get_id_per_row(table: Table, rows_by_id: RowsById) -> Shaped[np.ndarray, " rows"]:
    """Returns an object array with the ID that `rows_by_id` gives each row of `table`."""
    ids = np.empty(len(table), object)
    for group_id, rows in rows_by_id.items():
        ids[rows] = group_id
    return ids
