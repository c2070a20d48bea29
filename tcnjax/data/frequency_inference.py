"""Inference of a `Frequency` from time indexes that may have gaps, duplicates and jitter.

`pandas.infer_freq` is not used, because it returns None for an index with any of those.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo

import numpy as np
import pandas as pd

from tcnjax.data.frequency import (
    TICKS_PER_DAY,
    TICKS_PER_SECOND,
    Frequency,
    Positions,
    is_datetime_index,
)
from tcnjax.errors import DataError

DAYS_PER_MONTH = 30.44
ROUND_STEP_UNITS = (TICKS_PER_DAY, 3600 * TICKS_PER_SECOND, 60 * TICKS_PER_SECOND, TICKS_PER_SECOND)

MIN_MONTHLY_STEP_DAYS = 27
MAX_DAY_OF_MONTH_DEVIATION = 2
"""A monthly grid's limit on the median absolute deviation of the day of the month."""
SHORTEST_MONTH_DAYS = 28

MAX_INTERVAL_SAMPLES = 100_000
MIN_MODE_FRACTION = 0.25
"""The most frequent interval is the step only if at least this fraction of intervals equal it."""
MIN_MULTIPLE_FRACTION = 0.9
"""The most frequent interval is the step only if it divides more than this fraction of them."""
MAX_RELATIVE_JITTER = 0.5
"""An interval that deviates more from the median is a gap or a near-duplicate, and is ignored."""
STEP_ROUNDING_TOLERANCE = 0.005

MIN_DAYS_TO_INFER_HOURS = 4
MIN_DAYS_TO_INFER_WEEKDAYS = 12
MIN_OPEN_SLOT_COVERAGE = 0.75
"""Business hours are inferred only if more than this fraction of their slots have a row."""


def infer_frequency(indexes: Sequence[pd.Index]) -> Frequency:
    """Infers the grid that `indexes` share. The longest index determines its kind.

    Raises:
        DataError: All values are equal, or the time zone has no name.
    """
    longest_index = max(indexes, key=len)
    if isinstance(longest_index, pd.RangeIndex):
        return Frequency(step=abs(longest_index.step))
    if is_datetime_index(longest_index):
        return _infer_datetime_frequency(indexes, longest_index)
    frequency = Frequency("duration" if isinstance(longest_index, pd.TimedeltaIndex) else "number")
    return replace(frequency, step=_estimate_step(frequency, indexes))


def _infer_datetime_frequency(indexes: Sequence[pd.Index], longest_index: pd.Index) -> Frequency:
    is_period_index = isinstance(longest_index, pd.PeriodIndex)
    frequency = Frequency(
        "time",
        time_zone=None if is_period_index else _get_time_zone_id(longest_index.tz),
        period_frequency=longest_index.freqstr if is_period_index else None,
    )
    step = _estimate_step(frequency, indexes)
    days = frequency.to_wall_times(longest_index).day.to_numpy()
    median_day = np.median(days)
    has_stable_day = np.median(abs(days - median_day)) <= MAX_DAY_OF_MONTH_DEVIATION
    if step >= MIN_MONTHLY_STEP_DAYS * TICKS_PER_DAY and has_stable_day:
        is_month_end = median_day >= SHORTEST_MONTH_DAYS and len(set(days)) > 1
        return replace(
            frequency,
            kind="month",
            step=round(step / TICKS_PER_DAY / DAYS_PER_MONTH),
            day_of_month=31 if is_month_end else int(median_day),
        )
    frequency = replace(frequency, step=step)
    if step >= TICKS_PER_SECOND and TICKS_PER_DAY % step == 0:
        slots = np.concatenate([frequency.to_positions(index)[0] for index in indexes])
        weekdays, day_slots = _infer_business_hours(slots, int(TICKS_PER_DAY // step))
        frequency = replace(frequency, weekdays=weekdays, day_slots=day_slots)
    return replace(frequency, uses_wall_time=step >= TICKS_PER_DAY or bool(frequency.weekdays))


def _get_time_zone_id(time_zone: tzinfo | None) -> str | int | None:
    """Returns the zoneinfo or pytz name of `time_zone`, or else its offset from UTC in seconds."""
    if time_zone is None:
        return None
    if name := getattr(time_zone, "key", None) or getattr(time_zone, "zone", None):
        return name
    utc_offset = time_zone.utcoffset(None)
    if utc_offset is None:
        raise DataError(f"the time zone {time_zone} has no name; call tz_convert with a named zone")
    return int(utc_offset.total_seconds())


def _estimate_step(frequency: Frequency, indexes: Sequence[pd.Index]) -> float:
    """Returns the typical number of ticks between consecutive values."""
    intervals = np.concatenate([np.diff(np.sort(frequency.to_ticks(index))) for index in indexes])
    intervals = intervals[intervals > 0]
    if not len(intervals):
        raise DataError("all rows have the same time; check which column holds the time")
    fractions = pd.Series(intervals[-MAX_INTERVAL_SAMPLES:]).value_counts(normalize=True)
    mode = fractions.index[0]
    if (
        fractions.iloc[0] >= MIN_MODE_FRACTION
        and fractions[fractions.index % mode == 0].sum() > MIN_MULTIPLE_FRACTION
    ):
        return float(mode)
    median = np.quantile(intervals, 0.5, method="lower")
    step = float(intervals[abs(intervals / median - 1) < MAX_RELATIVE_JITTER].mean())
    # With jitter, the nominal step is usually a round number.
    for unit in (*ROUND_STEP_UNITS, 10 ** np.floor(np.log10(step))):
        rounded_step = round(step / unit) * unit
        if abs(rounded_step / step - 1) < STEP_ROUNDING_TOLERANCE:
            return float(rounded_step)
    return step


def _infer_business_hours(
    slots: Positions, slots_per_day: int
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Returns the weekdays and the day slots that occur in `slots`, which it sorts in place.

    Both are empty if all of them occur, or if the data is too short or sparse to distinguish
    closed periods from gaps.
    """
    slots.sort()
    unique_count = 1 + np.count_nonzero(slots[1:] != slots[:-1])
    days, day_slots = np.unique(slots // slots_per_day), np.unique(slots % slots_per_day)
    day_span = np.ptp(days) + 1
    weekdays = np.unique(days % 7) if day_span >= MIN_DAYS_TO_INFER_WEEKDAYS else np.arange(7)
    is_dense = unique_count > MIN_OPEN_SLOT_COVERAGE * len(days) * len(day_slots)
    is_always_open = len(weekdays) * len(day_slots) == 7 * slots_per_day
    if day_span < MIN_DAYS_TO_INFER_HOURS or not is_dense or is_always_open:
        return (), ()
    return tuple(weekdays.tolist()), tuple(day_slots.tolist())
