"""The role of each column of a table, and inference of the roles that are not specified."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tcnjax.data.columns import normalize_name
from tcnjax.errors import SettingsError, warn_about_data
from tcnjax.io.date_parsing import DATE_PATTERN, TIME_OF_DAY_PATTERN
from tcnjax.io.table import Table
from tcnjax.io.time_columns import detect_time_columns
from tcnjax.validation import check_choice

_EXCLUSIVE_ROLES = ("target", "time", "id", "group", "future", "static", "ignore")
"""The fields of `TableLayout` of which at most one may list a given column."""
_ROW_COUNTER_NAMES = (
    "no", "no.", "nr", "#", "id", "row", "index", "instant", "column1", "unnamed:0", "indexlevel0",
)  # fmt: skip
"""The normalized names of columns that are ignored if they hold distinct integers."""


@dataclass(frozen=True)
class TableLayout:
    """The roles of a table's columns, and the format of its cells.

    The readers infer unspecified fields from the training file. A saved model stores the
    completed layout and applies it to the input files of predictions. Every field of column names
    also accepts a single name, or any iterable of names.

    Attributes:
        target: The columns to predict.
        time: The time column, or the columns of its components from the year down.
        id: The columns that identify a recording or a series.
        group: The columns whose values keep recordings in the same split during validation.
        future: The covariates whose future values are known.
        static: The covariates that are constant within a series.
        ignore: The columns to exclude.
        inputs: The other input columns. None selects all columns that have no role.
        categories: The inputs and covariates to parse as text, even if they look numeric.
        rows: "steps" if each row is one time step, or "recordings" if it is a whole recording.
        decimal: The decimal mark, "." or ",".
        date_order: "dmy" if dates have the day first, or "mdy" if they have the month first.

    Raises:
        SettingsError: A column has several roles, or `rows`, `decimal` or `date_order` is invalid.
    """

    target: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    future: tuple[str, ...] = ()
    static: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    inputs: tuple[str, ...] | None = None
    categories: tuple[str, ...] = ()
    rows: str | None = None
    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        for field_name in (*_EXCLUSIVE_ROLES, "inputs", "categories"):
            value = getattr(self, field_name)
            if field_name == "inputs" and value is None:
                continue
            names = (value,) if isinstance(value, str) else tuple(value or ())
            object.__setattr__(self, field_name, names)
        check_choice("rows", self.rows, (None, "steps", "recordings"))
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("date_order", self.date_order, (None, "dmy", "mdy"))
        self._check_roles_are_exclusive()

    def replace(self, **fields: Any) -> Self:
        """Returns a copy in which `fields` have new values."""
        return dataclasses.replace(self, **fields)

    def get_unassigned_columns(self, table: Table) -> list[str]:
        """Returns the columns of `table` that have no role, which includes those in `inputs`."""
        assigned_names = {
            table.find_name(name) for role in _EXCLUSIVE_ROLES for name in getattr(self, role)
        }
        return [name for name in table.column_names if name not in assigned_names]

    def get_unlisted_columns(self, table: Table) -> list[str]:
        """Returns the columns of `table` that have no role and are not in `inputs`."""
        unassigned_names = self.get_unassigned_columns(table)
        input_names = {table.find_name(name) for name in self.inputs or ()}
        return [name for name in unassigned_names if name not in input_names]

    def resolve_names(self, table: Table) -> Self:
        """Returns a copy with the exact column names of the training file `table`.

        Raises:
            DataError: `table` lacks a column that has a role or is in `categories`.
        """
        field_names = (*_EXCLUSIVE_ROLES, "categories")
        return self.replace(
            **{name: table.resolve_names(getattr(self, name)) for name in field_names}
        )

    def infer_time(self, table: Table) -> Self:
        """Returns a copy whose `time` names the time columns of `table`, if it has any.

        They are detected if `time` is empty or not in `table`, because a file for prediction may
        store its time in other columns than the training file did.
        """
        if self.time and table.has_columns(self.time):
            return self.replace(time=table.resolve_names(self.time))
        candidates = self.replace(time=()).get_unlisted_columns(table)
        return self.replace(time=detect_time_columns(table, candidates))

    def infer_inputs(self, table: Table) -> Self:
        """Returns a copy with `inputs` and `categories` inferred from `table`, if `inputs` is None.

        The inputs are the columns without a role. Those that are empty, hold times or number the
        rows are excluded with a `DataWarning`.
        """
        if self.inputs is not None:
            return self
        inputs = []
        for name in self.get_unassigned_columns(table):
            reason = None if name in self.categories else _find_exclusion_reason(table, name)
            if reason:
                warn_about_data(f"{table.path}: column {name!r} is ignored because it {reason}")
            else:
                inputs.append(name)
        text_names = [
            name for name in (*inputs, *self.future, *self.static) if not table.is_numeric(name)
        ]
        categories = tuple(dict.fromkeys([*self.categories, *text_names]))
        return self.replace(inputs=inputs, categories=categories)

    def _check_roles_are_exclusive(self) -> None:
        role_by_name: dict[str, str] = {}
        for role in _EXCLUSIVE_ROLES:
            for name in getattr(self, role):
                previous_role = role_by_name.get(normalize_name(name))
                if previous_role == role:
                    raise SettingsError(
                        f"column {name!r} is listed twice in `{role}`; list it once"
                    )
                if previous_role:
                    raise SettingsError(
                        f"column {name!r} is listed in both `{previous_role}` and `{role}`; "
                        "each column must have one role"
                    )
                role_by_name[normalize_name(name)] = role


def _find_exclusion_reason(table: Table, name: str) -> str | None:
    """Returns a reason to exclude the column `name`, such as "is empty", or None to keep it."""
    if table.is_empty(name):
        return "is empty"
    if table.has_format(name, f"{DATE_PATTERN}|{TIME_OF_DAY_PATTERN}"):
        return "holds dates or times but is not the time column"
    if normalize_name(name) in _ROW_COUNTER_NAMES and table.has_header and table.is_numeric(name):
        numbers = table.parse_numbers(name)
        if not (numbers % 1).any() and len(np.unique(numbers)) == len(numbers):
            return "is a row counter"
    return None
