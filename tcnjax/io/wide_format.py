"""Recordings in wide format: one row per recording, and one column per step and channel."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from jaxtyping import Float

from tcnjax.data.columns import format_names, normalize_name
from tcnjax.errors import DataError, warn_about_data
from tcnjax.io.layout import TableLayout
from tcnjax.io.table import Table, make_default_column_name

_ColumnsByChannel: TypeAlias = dict[tuple[str, str], list[str]]
"""Column names in time order, keyed by the prefix and the suffix around their step number."""

_MIN_NUMBERED_COLUMN_COUNT = 8
"""The number of numbered columns in one channel from which a table is inferred to be wide."""
_CHANNEL_PREFIXES = ("ch", "chan", "channel", "sensor", "emg", "eeg", "feature", "feat")
"""The prefixes of column names whose number counts channels and not time steps."""
_NUMBERED_NAME_PATTERN = r"(.*?)(\d+(?:\.\d+)?)(\D*)"
"""Splits a column name into a prefix, its last number and a suffix."""
_LAG_PREFIX_PATTERN = r"(^|\b[t(])-$|lag"
"""Matches the prefix of names such as "t-3" and "lag3", whose numbers count back in time."""


def is_wide_format(names: Sequence[str]) -> bool:
    """Returns whether the column `names` include numbered time steps, such as t1 to t8."""
    channels = _keep_longest_channels(_group_numbered_columns(names))
    return any(
        len(step_names) >= _MIN_NUMBERED_COLUMN_COUNT and prefix not in _CHANNEL_PREFIXES
        for (prefix, _), step_names in channels.items()
    )


def infer_headerless_layout(
    table: Table, layout: TableLayout, is_classification: bool, is_training_file: bool
) -> TableLayout:
    """Completes the layout of a wide table that has no header.

    The target is the first column, as in the UCR archive, unless the last column holds class
    labels and the first holds either none or more than twice as many distinct ones.

    Args:
        table: The table.
        layout: The user's layout for a training file, or else the layout of the training file.
        is_classification: Whether the target is a class label.
        is_training_file: Whether `table` is the training file. Other files may have another number
            of steps, and may lack the target.

    Returns:
        A layout with one recording per row. Its `target` is empty if `table` has none.
    """
    first_name, last_name = table.column_names[0], table.column_names[-1]
    training_step_count = len(layout.inputs or ())
    target = layout.target
    if not target:
        is_label_last = is_classification and (
            2 * _count_classes(table, last_name) < _count_classes(table, first_name)
        )
        target = (last_name if is_label_last else first_name,)
    elif not is_training_file and table.find_name(target[0]) != first_name:
        was_last_in_training = target == (make_default_column_name(training_step_count + 1),)
        if was_last_in_training:
            target = (last_name,)
        elif not table.find_name(target[0]):
            target = (first_name,)

    if not is_training_file and len(table.column_names) == training_step_count:
        # The file either lacks the target, or has the target and one step fewer.
        has_target = is_classification and _is_label_column(table, table.resolve_names(target)[0])
        target = target if has_target else ()
    return layout.replace(target=target, rows="recordings", inputs=None)


def parse_wide_recordings(
    table: Table, layout: TableLayout
) -> tuple[Float[np.ndarray, "recordings time features"], TableLayout]:
    """Parses each row of `table` as one recording.

    Args:
        table: The table.
        layout: The column roles. If `inputs` is set, it determines the channels, but `table` may
            have more steps.

    Returns:
        The recordings, and `layout` with the step columns as its `inputs`.

    Raises:
        DataError: The channels differ in length, a cell is not a number, or a recording is empty.
    """
    channels = _select_step_columns(table, layout)
    step_names = [name for channel in channels for name in channel]
    if not step_names or len({len(channel) for channel in channels}) > 1:
        raise DataError(
            f"{table.path} must have the same number of step columns, at least 1, for every "
            f"channel; got {[len(channel) for channel in channels]}"
        )
    if ignored_names := sorted(set(layout.get_unassigned_columns(table)) - set(step_names)):
        warn_about_data(
            f"{table.path}: ignored columns that are not time steps: {format_names(ignored_names)}"
        )
    x = np.array([[table.parse_numbers(name) for name in channel] for channel in channels]).T
    is_empty = np.isnan(x).all(axis=(1, 2))
    table.check_cells(step_names[0], is_empty, "starts a recording with no values; delete the row")
    return x, layout.replace(inputs=step_names)


def _count_classes(table: Table, name: str) -> float:
    """Counts the distinct values of a column. Returns infinity if they cannot be class labels."""
    value_count = len(table.parse_categories(name).categories)
    is_discrete = not table.is_numeric(name) or (table.parse_numbers(name) % 1 == 0).all()
    return value_count if is_discrete and value_count > 1 else np.inf


def _is_label_column(table: Table, name: str) -> bool:
    """Returns whether the column `name` could hold class labels while the middle column cannot."""
    middle_name = table.column_names[len(table.column_names) // 2]
    return _count_classes(table, name) < np.inf and _count_classes(table, middle_name) == np.inf


def _select_step_columns(table: Table, layout: TableLayout) -> list[list[str]]:
    """Returns the column names of each channel, in time order."""
    unassigned_names = layout.get_unassigned_columns(table)
    input_names = list(table.resolve_names(layout.inputs)) if layout.inputs else unassigned_names
    channels = _keep_longest_channels(_group_numbered_columns(input_names))
    numbered_count = sum(map(len, channels.values()))
    # Step numbers are used if they cover half of the inputs, with at least two steps per channel.
    if numbered_count < max(len(input_names) / 2, 2 * len(channels), 1):
        return [input_names]
    table_channels = _group_numbered_columns(unassigned_names)
    return [table_channels[key] for key in channels]


def _group_numbered_columns(names: Sequence[str]) -> _ColumnsByChannel:
    numbered_names = defaultdict(list)
    for name in names:
        if match := re.fullmatch(_NUMBERED_NAME_PATTERN, normalize_name(name)):
            prefix, number, suffix = match.groups()
            is_lag = re.search(_LAG_PREFIX_PATTERN, prefix) or "ago" in suffix
            step = -float(number) if is_lag else float(number)
            numbered_names[prefix, suffix].append((step, name))
    return {
        key: [name for _, name in sorted(pairs)] for key, pairs in sorted(numbered_names.items())
    }


def _keep_longest_channels(channels: _ColumnsByChannel) -> _ColumnsByChannel:
    max_length = max(map(len, channels.values()), default=0)
    return {key: names for key, names in channels.items() if len(names) == max_length}
