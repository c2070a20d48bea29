"""Parsing of dates, times of day and month names, and detection of the day-month order."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float, Int
from pandas.tseries.api import guess_datetime_format

from tcnjax.io.cells import CellParseError, check_cells, map_slices, match_pattern

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

DATE_PATTERN = (
    r"(?i)^([a-z]{3,9},? )?"  # An optional weekday.
    r"(\d{4}([-/.]\d\d?[-/.]\d|[-/]\d\d?$|[- ]?q[1-4]$|\d{4}T\d)"  # 2021-02-10, 2021-02, 2021Q1
    r"|\d\d?[-/.] ?\d\d?[-/.] ?\d\d"  # 10.02.2021, 2/10/21
    r"|\d\d?/\d{4}$"  # 2/2021
    rf"|(\d{{1,4}}\w{{0,2}}\.?[- ])?({'|'.join(_MONTH_NAMES)})[a-z]*[-., ]+\d)"  # 10 Feb 2021
)
"""Matches the start of a date, which a time may follow."""
TIME_OF_DAY_PATTERN = r"(?i)^\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?$"

_YEAR_LAST_PATTERN = (
    r"^(?P<first>\d\d?)[./-] ?(?P<second>\d\d?)[./-] ?(?P<year>\d{4}|\d\d),?(?P<time>$|[ T].*)"
)
"""Matches a numeric date that ends with the year, whose day-month order may be ambiguous."""
_TIME_FIELDS_PATTERN = r"(?i)(?P<hour>\d+):(?P<minute>\d+):?(?P<second>[\d.]*) ?(?P<am_pm>[ap]?)"
_UTC_OFFSET_PATTERN = r"\d:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$"


def parse_dates(cells: pa.Array, date_order: str | None) -> pd.DatetimeIndex:
    """Parses a column of dates, which may include times.

    Args:
        cells: The text of the column.
        date_order: "dmy" or "mdy", for numeric dates that end with the year. If None, the order
            is detected from a field above 12, from dots as separators (day first), or as the only
            order that gives evenly spaced dates.

    Returns:
        The dates. If they have UTC offsets, all are converted to the offset of the latest date.

    Raises:
        CellParseError: A cell is not a valid date, or the day-month order is ambiguous.
    """
    check_cells(~match_pattern(cells, DATE_PATTERN), "is not a date; correct it, or delete the row")
    is_year_last = match_pattern(cells, _YEAR_LAST_PATTERN)
    if not is_year_last.any():
        return _parse_timestamps(cells)

    first_fields, second_fields, years = map_slices(_extract_date_fields, cells).T
    latest_year = _infer_latest_year(years)

    def parse_in_order(order: str) -> pd.DatetimeIndex:
        return _parse_timestamps(
            cells, partial(_rewrite_as_iso, date_order=order, latest_year=latest_year)
        )

    if date_order is None and ((first_fields > 12).any() or (second_fields > 12).any()):
        date_order = "dmy" if (first_fields > 12).sum() >= (second_fields > 12).sum() else "mdy"
    if date_order:
        return parse_in_order(date_order)
    is_order_irrelevant = (first_fields == second_fields).all()
    # By convention, dates with dots as separators have the day first.
    if is_order_irrelevant or match_pattern(cells, r"^\d+\.")[is_year_last].all():
        return parse_in_order("dmy")
    candidates = list(filter(_is_evenly_spaced, map(parse_in_order, ("dmy", "mdy"))))
    if len(candidates) != 1:
        raise CellParseError(
            int((first_fields != second_fields).argmax()),
            "may have the day or the month first; set `date_order='dmy'` or `date_order='mdy'`",
        )
    return candidates[0]


def parse_times_of_day(cells: pa.Array) -> pd.TimedeltaIndex:
    """Parses `cells` such as "18:30" or "6:30:15 PM" as durations since midnight.

    Raises:
        CellParseError: A cell is not a time of day.
    """
    check_cells(
        ~match_pattern(cells, TIME_OF_DAY_PATTERN),
        "is not a time of day; correct it, or delete the row",
    )
    fields = pc.extract_regex(pc.replace_substring(cells, ",", "."), _TIME_FIELDS_PATTERN)
    hours, minutes, seconds = (
        np.asarray(pc.cast(pc.utf8_lpad(fields.field(unit), 1, "0"), pa.float64()))
        for unit in ("hour", "minute", "second")
    )
    is_12_hour_format = match_pattern(fields.field("am_pm"), ".")
    is_pm = match_pattern(fields.field("am_pm"), "(?i)p")
    hours = np.where(is_12_hour_format, hours % 12 + 12 * is_pm, hours)
    microseconds = np.rint(1e6 * (3600 * hours + 60 * minutes + seconds))
    return pd.TimedeltaIndex(microseconds.astype("timedelta64[us]"))


def parse_month_names(cells: pa.Array) -> Float[np.ndarray, " rows"]:
    """Parses `cells` that hold English month names as numbers from 1 to 12.

    Raises:
        CellParseError: A cell does not start with the first three letters of a month's name.
    """
    prefixes = pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, 3))
    month_indices = pc.index_in(prefixes, pa.array(_MONTH_NAMES))
    check_cells(
        np.asarray(month_indices.is_null()),
        "is not an English month name; write the months as numbers",
    )
    return np.asarray(month_indices) + 1.0


def _split_year_last_dates(cells: pa.Array) -> pa.StructArray:
    """Extracts the groups of `_YEAR_LAST_PATTERN`. Cells in other formats get a placeholder."""
    dates = pc.if_else(match_pattern(cells, _YEAR_LAST_PATTERN), cells, "1/1/2000")
    return pc.extract_regex(dates, _YEAR_LAST_PATTERN)


def _extract_date_fields(cells: pa.Array) -> Int[np.ndarray, "rows 3"]:
    """Returns the first field, the second field and the year of each year-last date."""
    fields = _split_year_last_dates(cells).flatten()[:3]
    return np.stack([pc.cast(field, pa.int16()) for field in fields], axis=1)


def _infer_latest_year(years: Int[np.ndarray, " rows"]) -> int:
    """Returns the four-digit form of the latest two-digit year, or 0 if there are none.

    The latest year is the one before the largest gap modulo 100, so that a range such as 98, 99,
    00 stays contiguous. It is assumed to lie between 1950 and 2049.
    """
    two_digit_years = np.unique(years[years < 100])
    if not len(two_digit_years):
        return 0
    gaps = np.diff(two_digit_years, append=two_digit_years[0] + 100)
    latest_year = int(two_digit_years[gaps.argmax()])
    return (2000 if latest_year < 50 else 1900) + latest_year


def _rewrite_as_iso(cells: pa.Array, date_order: str, latest_year: int) -> pa.Array:
    """Rewrites the year-last dates in `cells` as year-month-day, with four-digit years."""
    first_fields, second_fields, years = _extract_date_fields(cells).T
    years = np.where(years < 100, latest_year - (latest_year - years) % 100, years)
    if date_order == "dmy":
        fields = (years, second_fields, first_fields)
    else:
        fields = (years, first_fields, second_fields)
    padded_fields = [pc.utf8_lpad(pc.cast(field, pa.string()), 2, "0") for field in fields]
    dates = pc.binary_join_element_wise(*padded_fields, "-")
    timestamps = pc.binary_join_element_wise(dates, _split_year_last_dates(cells).field("time"), "")
    return pc.if_else(match_pattern(cells, _YEAR_LAST_PATTERN), timestamps, cells)


def _is_evenly_spaced(times: pd.DatetimeIndex) -> bool:
    """Returns whether the intervals between distinct times differ by less than 20%."""
    intervals = np.diff(np.sort(times.asi8))
    intervals = intervals[intervals > 0]
    return len(intervals) < 2 or intervals.max() < 1.2 * intervals.min()


def _parse_timestamps(
    cells: pa.Array, preprocess: Callable[[pa.Array], pa.Array] = lambda cells: cells
) -> pd.DatetimeIndex:
    """Parses `cells` one slice at a time, applying `preprocess` to each slice first."""
    has_offset = match_pattern(cells, _UTC_OFFSET_PATTERN)
    if has_offset.any():
        check_cells(~has_offset, "has no UTC offset, but other rows do; add its offset")
    times = map_slices(lambda cell_slice: _parse_with_fallbacks(preprocess(cell_slice)), cells)
    check_cells(np.isnat(times), "is not a valid date; correct it, or check `date_order`")
    index = pd.DatetimeIndex(times)
    if not has_offset.any():
        return index
    latest_timestamp = preprocess(cells.slice(times.argmax(), 1))[0].as_py()
    return index.tz_localize("UTC").tz_convert(pd.Timestamp(latest_timestamp).tz)


def _parse_with_fallbacks(cells: pa.Array) -> np.ndarray:
    """Tries ISO 8601, then one inferred format, then a format per cell. Failures become NaT."""
    strings = np.asarray(cells)
    times = np.full(len(cells), np.datetime64("NaT", "us"))
    for date_format in ("ISO8601", None, "mixed"):
        is_unparsed = np.isnat(times)
        if is_unparsed.any():
            times[is_unparsed] = _parse_with_format(strings[is_unparsed], date_format)
    return times


def _parse_with_format(strings: np.ndarray, date_format: str | None) -> np.ndarray:
    """Parses `strings` as UTC. If `date_format` is None, it is inferred from the first string."""
    if date_format != "ISO8601":
        # Spreadsheets write January 2020 as "Jan-20", which pandas would parse as January 20.
        month_pattern = r"^([A-Za-z]{3,9})[- ](\d\d)$"
        dates = pd.Series(strings).str.replace(month_pattern, r"1 \1 \2", regex=True)
        strings = dates.to_numpy(object)
    with warnings.catch_warnings(action="ignore"):
        date_format = date_format or guess_datetime_format(strings[0]) or "mixed"
        if date_format.startswith("%Y") and date_format.find("%d") < date_format.find("%m"):
            # No locale writes year-day-month, so treat such a cell as an invalid ISO date.
            date_format = "ISO8601"
        times = pd.to_datetime(strings, format=date_format, errors="coerce", utc=True)
    return times.tz_localize(None).as_unit("us").to_numpy()
