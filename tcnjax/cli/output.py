"""CSV output that a spreadsheet opens without evaluating any cell as a formula."""

import csv
import io
import math
import re
import sys
from collections.abc import Iterable

import pandas as pd

_FORMULA_PREFIX = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_csv(table: pd.DataFrame) -> None:
    """Writes `table` to standard output as UTF-8, with ISO 8601 times and without its index."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_escape_formula, table.columns))
    writer.writerows(zip(*(_format_column(column) for _, column in table.items()), strict=True))


def _escape_formula(value: object) -> str:
    """Prefixes an apostrophe to text that a spreadsheet would evaluate as a formula."""
    text = str(value).replace("\r", "\n")
    is_formula = _FORMULA_PREFIX.match(str(value)) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def _format_column(column: pd.Series) -> Iterable[str]:
    if column.dtype.kind == "f":
        return ("" if math.isnan(value) else f"{value:.10g}" for value in column)
    if column.dtype.kind == "M":
        has_only_dates = (column == column.dt.normalize()).all()
        return (time.date().isoformat() if has_only_dates else time.isoformat() for time in column)
    return map(_escape_formula, column)
