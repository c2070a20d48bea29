"""Reading of a file as recordings for `Classifier` and `Regressor`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tcnjax.data.columns import format_names
from tcnjax.errors import DataError, warn_about_data
from tcnjax.io import long_format, wide_format
from tcnjax.io.files import validate_input_path
from tcnjax.io.layout import TableLayout
from tcnjax.io.npz_reader import read_npz
from tcnjax.io.row_groups import NO_ID, RowsById, get_id_per_row, group_rows_by_id
from tcnjax.io.table import Table
from tcnjax.io.table_reader import read_table
from tcnjax.io.targets import detect_target_column, parse_labels, parse_targets
from tcnjax.io.ts_reader import read_ts
from tcnjax.validation import check_choice


class RecordingsFile(NamedTuple):
    """The recordings of a file.

    Attributes:
        x: An array of shape `[recordings, time, features]`, or a list with an array or DataFrame
            of shape `[time, features]` for each recording.
        y: One target per recording, or a list with the per-step targets of each recording. None
            if the file has no targets. The regression targets of a .ts file are strings.
        groups: The validation group of each recording, or None.
        ids: The ID of each recording, or None if the file has no ID column.
        times: The times or step numbers of each recording, or None unless each row is a step.
    """

    x: np.ndarray | list[np.ndarray] | list[pd.DataFrame]
    y: np.ndarray | list[np.ndarray] | list[str] | None
    groups: np.ndarray | None = None
    ids: list[str] | None = None
    times: list[pd.Index] | None = None


def read_recordings(
    path: str | Path, task: str = "classify", **layout: str | Sequence[str] | None
) -> RecordingsFile:
    """Reads recordings for a `Classifier` or `Regressor` from a file.

    A table may have one row per time step or one row per recording. Its delimiter, header, number
    format and date format are detected.

    Args:
        path: A CSV, TSV, Parquet, .ts or .npz file.
        task: "classify" to parse the targets as class labels, or "regress" for numbers.
        **layout: The column options of the `tcnjax` command. `target`, `time`, `id`, `group`,
            `ignore` and `categories` each take a column name or a list of names. `rows` is "steps"
            or "recordings", `decimal` is "." or ",", and `date_order` is "dmy" or "mdy".

    Returns:
        A named tuple of the recordings `x`, their targets `y`, their validation `groups`, their
        `ids`, and the `times` of their steps. A field is None if the file does not provide it.

    Raises:
        DataError: The file is missing, malformed or ambiguous, or lacks a named column.
        SettingsError: `task` or an option has an invalid value, or a column has several roles.
        TypeError: `layout` has an unknown option.

    Example:
        >>> import pathlib, tempfile, tcnjax
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "motors.csv")
        ...     _ = path.write_text("unit,rpm,label\\na,10,ok\\na,11,ok\\nb,3,worn\\nb,9,worn\\n")
        ...     recordings = tcnjax.read_recordings(path, id="unit")
        >>> recordings.ids, recordings.y.tolist(), recordings.x[0].shape
        (['a', 'b'], ['ok', 'worn'], (2, 1))
    """
    check_choice("task", task, ("classify", "regress"))
    recordings, _ = read_recordings_with_layout(
        path,
        TableLayout().replace(**layout),
        is_classification=task == "classify",
        is_training_file=True,
    )
    return recordings


def read_recordings_with_layout(
    path: str | Path,
    layout: TableLayout,
    is_classification: bool,
    is_training_file: bool,
    with_targets: bool = True,
) -> tuple[RecordingsFile, TableLayout]:
    """Reads recordings as `read_recordings` does, and also returns the completed layout.

    Args:
        path: A CSV, TSV, Parquet, .ts or .npz file.
        layout: The user's layout for a training file, or else the layout of the training file.
        is_classification: Whether the targets are class labels, as opposed to numbers.
        is_training_file: Whether the file must have every column that `layout` names. Groups are
            read only from a training file.
        with_targets: Whether to parse the target columns of a table.

    Returns:
        The recordings, and `layout` with the fields that were inferred from the file.

    Raises:
        DataError: The file is missing, malformed or ambiguous, or lacks a required column.
    """
    path = validate_input_path(path)
    if path.suffix.lower() == ".npz":
        return _read_npz_recordings(path), layout
    if path.suffix.lower() == ".ts":
        recordings, labels = read_ts(path)
        y = parse_labels(labels) if labels and is_classification else labels
        return RecordingsFile(recordings, y), layout

    table = read_table(path, layout.decimal)
    layout = _infer_target_and_time(table, layout, is_classification, is_training_file)
    rows_by_id = _group_rows_by_recording(table, layout)
    if not layout.rows:
        layout = layout.replace(rows=_infer_row_type(table, layout, rows_by_id))
    row_targets = parse_targets(table, layout.target, is_classification) if with_targets else None
    row_groups = None
    if is_training_file and layout.group:
        row_groups = get_id_per_row(table, group_rows_by_id(table, layout.group))

    if layout.rows == "steps":
        layout = layout.infer_inputs(table)
        return _parse_long_recordings(table, layout, rows_by_id, row_targets, row_groups), layout
    x, layout = wide_format.parse_wide_recordings(table, layout)
    ids = None if NO_ID in rows_by_id else list(get_id_per_row(table, rows_by_id))
    return RecordingsFile(x, row_targets, row_groups, ids), layout


def _read_npz_recordings(path: Path) -> RecordingsFile:
    """Reads the arrays "x", "y" and "groups", and removes the padding if there are "lengths"."""
    arrays = read_npz(path)
    x, y, groups, lengths = (
        arrays["x"],
        arrays.get("y"),
        arrays.get("groups"),
        arrays.get("lengths"),
    )
    if lengths is None:
        return RecordingsFile(x, y, groups)
    if not (
        x.ndim > 1
        and lengths.shape == x.shape[:1]
        and lengths.dtype.kind in "iu"
        and 0 < lengths.min() <= lengths.max() <= x.shape[1]
    ):
        raise DataError(
            f"{path}: lengths must have one integer per recording, from 1 to the number of steps "
            f"in x; got {lengths.dtype} of shape {lengths.shape} for x of shape {x.shape}"
        )

    def remove_padding(array: np.ndarray) -> list[np.ndarray]:
        return [sequence[:length] for sequence, length in zip(array, lengths, strict=True)]

    if y is not None and y.shape[:2] == x.shape[:2]:  # There is one target per step.
        return RecordingsFile(remove_padding(x), remove_padding(y), groups)
    return RecordingsFile(remove_padding(x), y, groups)


def _infer_target_and_time(
    table: Table, layout: TableLayout, is_classification: bool, is_training_file: bool
) -> TableLayout:
    if is_training_file:
        layout = layout.resolve_names(table)
    if not table.has_header and layout.rows != "steps" and not (layout.id or layout.time):
        return wide_format.infer_headerless_layout(
            table, layout, is_classification, is_training_file
        )
    if not layout.target:
        layout = layout.replace(target=detect_target_column(table, layout))
    return layout if layout.rows == "recordings" else layout.infer_time(table)


def _group_rows_by_recording(table: Table, layout: TableLayout) -> RowsById:
    """Groups the rows by `layout.id`.

    A file for prediction may lack the ID columns if each row is a recording, or if the file is a
    single recording. The latter requires that it has no unknown column, such as a renamed ID.
    """
    has_unknown_columns = bool(layout.get_unlisted_columns(table))
    if table.has_columns(layout.id) or (layout.rows != "recordings" and has_unknown_columns):
        return group_rows_by_id(table, layout.id)
    if layout.rows == "steps":
        warn_about_data(
            f"{table.path} has no column {format_names(layout.id)}, so it is read as one recording"
        )
    return group_rows_by_id(table, ())


def _infer_row_type(table: Table, layout: TableLayout, rows_by_id: RowsById) -> str:
    """Returns the value of `TableLayout.rows` that the IDs or the column names imply."""
    if layout.id:
        return "steps" if len(rows_by_id) < len(table) else "recordings"
    has_step_columns = wide_format.is_wide_format(layout.get_unassigned_columns(table))
    if has_step_columns == bool(layout.time):
        raise DataError(
            f"{table.path}: cannot infer whether each row is a recording or a time step; set "
            "`rows='recordings'` or `rows='steps'`, or set `id` to the column that identifies "
            "each recording"
        )
    return "recordings" if has_step_columns else "steps"


def _parse_long_recordings(
    table: Table,
    layout: TableLayout,
    rows_by_id: RowsById,
    row_targets: np.ndarray | None,
    row_groups: np.ndarray | None,
) -> RecordingsFile:
    """Builds one recording per ID from a table with one row per time step."""
    if not layout.inputs:
        raise DataError(f"{table.path} has no input columns; add a column with no other role")
    frame = table.parse_frame(layout.inputs, layout.categories)
    recording_rows, times = long_format.sort_steps_by_time(table, layout, list(rows_by_id.values()))
    y = None
    if row_targets is not None:
        y = long_format.group_targets(table, row_targets, recording_rows)
    groups = None if row_groups is None else row_groups[[rows[0] for rows in recording_rows]]
    ids = None if NO_ID in rows_by_id else list(rows_by_id)
    return RecordingsFile([frame.iloc[rows] for rows in recording_rows], y, groups, ids, times)
