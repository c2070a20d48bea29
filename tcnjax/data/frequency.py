"""The regular time grid of a series: fixed steps, months, or business days and hours.

A tick is the unit in which a grid measures time: a microsecond for times and durations, a month
for monthly grids, and 1 for a numeric index. A slot is an interval of one step, numbered from tick
0. A business grid contains only the open slots: those on its weekdays and within its hours. A
position is the integer index of a slot among those on the grid.
"""

from dataclasses import dataclass
from datetime import timedelta, timezone
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

TICKS_PER_SECOND = 10**6
TICKS_PER_DAY = 86_400 * TICKS_PER_SECOND
TICKS_PER_CYCLE = {
    "day": TICKS_PER_DAY,
    "week": 7 * TICKS_PER_DAY,
    "year": 365.2425 * TICKS_PER_DAY,
}
WEEKS_PER_YEAR = 52.18
MIN_STEPS_PER_CYCLE = 1.5
"""A calendar cycle must be longer than this, so that its phase differs between steps."""
MAX_OFFSET_SAMPLES = 1000
"""The number of final rows from which a series' offset is estimated."""
MAX_JITTER_PHASE = 0.25
"""Jittered timestamps whose mean offset is below this fraction of a step have the offset 0."""

Positions = Int[np.ndarray, " rows"]


def is_datetime_index(index: pd.Index) -> bool:
    """Returns whether `index` holds timestamps or periods."""
    return isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


@dataclass(frozen=True)
class Frequency:
    """A regular grid, which converts between index values and positions.

    Each series also has an offset: the number of ticks by which its times follow the grid's.

    Attributes:
        kind: The type of the index values.
        step: The number of ticks between positions.
        time_zone: A time zone name, an offset from UTC in seconds, or None for naive times.
        uses_wall_time: Whether steps follow local time across changes of the UTC offset.
        weekdays: The days on the grid, with Thursday (1970-01-01) as 0. Empty means all days.
        day_slots: The open slots of each day, counted from midnight. Empty if `weekdays` is empty.
        day_of_month: The day of each step of a monthly grid. A shorter month uses its last day.
        period_frequency: The pandas frequency string, if the index held periods.
    """

    kind: Literal["number", "time", "duration", "month"] = "number"
    step: float = 1.0
    time_zone: str | int | None = None
    uses_wall_time: bool = True
    weekdays: tuple[int, ...] = ()
    day_slots: tuple[int, ...] = ()
    day_of_month: int = 1
    period_frequency: str | None = None

    @property
    def is_datetime(self) -> bool:
        """Whether the index holds timestamps or periods."""
        return self.kind in ("time", "month")

    @property
    def calendar_seasons(self) -> list[int]:
        """The numbers of steps in a day, a week and a year, omitting those below 2."""
        if not self.is_datetime:
            return []
        if self.kind == "month":
            lengths = [12 / self.step]
        else:
            steps_per_day = len(self.day_slots) or TICKS_PER_DAY / self.step
            steps_per_week = steps_per_day * (len(self.weekdays) or 7)
            lengths = [steps_per_day, steps_per_week, steps_per_week * WEEKS_PER_YEAR]
        return [round(length) for length in lengths if length >= 2]

    def format_step(self) -> str:
        """Formats the step for a message."""
        if self.kind == "number":
            return f"{self.step:g}"
        if self.kind == "month":
            return f"{self.step:g} months"
        return str(timedelta(microseconds=self.step)).removesuffix(", 0:00:00")

    def select_cycles(self, step_count: int) -> tuple[str, ...]:
        """Returns the calendar cycles that exceed a step and occur twice in `step_count` steps."""
        if not self.is_datetime:
            return ()
        step_ticks = self.step * (TICKS_PER_CYCLE["year"] / 12 if self.kind == "month" else 1)
        mean_step_ticks = step_ticks
        if self.weekdays:
            mean_step_ticks = TICKS_PER_CYCLE["week"] / len(self._open_slots)
        return tuple(
            name
            for name, cycle_ticks in TICKS_PER_CYCLE.items()
            if MIN_STEPS_PER_CYCLE * step_ticks < cycle_ticks <= step_count * mean_step_ticks / 2
        )

    def to_wall_times(self, index: pd.Index) -> pd.DatetimeIndex:
        """Converts `index` to naive local times in the grid's time zone."""
        return self._convert_time_zone(index).tz_localize(None)

    def to_ticks(self, index: pd.Index) -> np.ndarray:
        """Converts `index` to ticks, counted from 1970 for times."""
        if self.kind == "number":
            return index.to_numpy(float)
        if self.kind == "duration":
            return index.as_unit("us").asi8
        times = self.to_wall_times(index) if self.uses_wall_time else self._convert_time_zone(index)
        if self.kind == "month":
            return times.to_numpy().astype("M8[M]").astype(np.int64)
        return times.as_unit("us").asi8

    def to_positions(self, index: pd.Index) -> tuple[Positions, float]:
        """Returns the position nearest to each value of `index`, and the series' offset."""
        ticks = self.to_ticks(index)
        offset = self._estimate_offset(ticks)
        slots = ticks - offset
        slots = np.rint(np.divide(slots, self.step, out=slots), out=slots).astype(np.int64)
        if not self.weekdays:
            return slots, offset
        weeks, week_slots = np.divmod(slots, self._slots_per_week)
        open_indices = np.searchsorted(self._open_slots, week_slots, "right") - 1
        return weeks * len(self._open_slots) + open_indices, offset

    def to_index(self, positions: Positions, offset: float) -> pd.Index:
        """Inverts `to_positions`."""
        slots = positions
        if self.weekdays:
            weeks, open_indices = np.divmod(positions, len(self._open_slots))
            slots = weeks * self._slots_per_week + self._open_slots[open_indices]
        ticks: np.ndarray
        if float(self.step).is_integer() and float(offset).is_integer():
            ticks = slots * int(self.step) + int(offset)
        else:
            ticks = np.round(slots * self.step + offset, 9)
        if self.kind == "number":
            return pd.Index(ticks)
        if self.kind == "duration":
            return pd.TimedeltaIndex(ticks.astype("m8[us]"))
        if self.kind == "month":
            ticks = self._convert_months_to_dates(ticks)
        times = pd.DatetimeIndex(ticks.astype("M8[us]"))
        if self.period_frequency:
            return times.to_period(self.period_frequency)
        if self.time_zone is None or self.uses_wall_time:
            return self._localize_times(times)
        return times.tz_localize("UTC").tz_convert(self._tzinfo)

    def compute_phases(
        self, index: pd.Index, cycles: tuple[str, ...]
    ) -> Float[np.ndarray, "rows cycles"]:
        """Returns the elapsed fraction of each calendar cycle at each local time, from 1970."""
        ticks = self.to_wall_times(index).as_unit("us").asi8
        return np.stack([np.float32(ticks / TICKS_PER_CYCLE[name] % 1) for name in cycles], axis=1)

    @property
    def _tzinfo(self) -> timezone | str | None:
        if isinstance(self.time_zone, int):
            return timezone(timedelta(seconds=self.time_zone))
        return self.time_zone

    @property
    def _slots_per_week(self) -> int:
        return int(7 * TICKS_PER_DAY // self.step)

    @cached_property
    def _open_slots(self) -> Positions:
        """The slots of a week that are on the grid, in ascending order."""
        day_starts = np.multiply(self.weekdays, TICKS_PER_DAY // int(self.step))
        return np.add.outer(day_starts, self.day_slots).ravel()

    def _estimate_offset(self, ticks: np.ndarray) -> float:
        """Returns the most frequent remainder, or the circular mean if the times have jitter."""
        remainders = ticks[-MAX_OFFSET_SAMPLES:] % self.step
        offset = float(pd.Series(remainders).mode()[0])
        if (remainders == offset).mean() >= 0.5:
            return offset
        mean_phase = np.angle(np.exp(2j * np.pi * remainders / self.step).mean()) / (2 * np.pi)
        is_aligned = self.is_datetime and abs(mean_phase) < MAX_JITTER_PHASE
        return 0.0 if is_aligned else float(mean_phase * self.step)

    def _convert_months_to_dates(self, months: np.ndarray) -> np.ndarray:
        one_day = np.timedelta64(1, "D")
        first_days = months.astype("M8[M]").astype("M8[D]")
        last_days = (months + 1).astype("M8[M]").astype("M8[D]") - one_day
        return np.minimum(first_days + (self.day_of_month - 1) * one_day, last_days)

    def _localize_times(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """Attaches the time zone. An ambiguous time is taken as daylight saving time."""
        is_daylight_saving = np.ones(len(times), bool)
        return times.tz_localize(self._tzinfo, is_daylight_saving, "shift_forward")

    def _convert_time_zone(self, index: pd.Index) -> pd.DatetimeIndex:
        times = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
        if self.time_zone is None:
            return times.tz_localize(None)
        return self._localize_times(times) if times.tz is None else times.tz_convert(self._tzinfo)


@dataclass(frozen=True)
class TimeAxis:
    """The location of one series on a grid.

    Attributes:
        frequency: The grid.
        start: The position of row 0.
        offset: The number of ticks by which the series' times follow the grid's.
    """

    frequency: Frequency
    start: int
    offset: float

    def make_index(self, start_row: int, stop_row: int) -> pd.Index:
        """Returns the index values of the rows from `start_row` up to `stop_row`."""
        return self.frequency.to_index(self.start + np.arange(start_row, stop_row), self.offset)

    def shift_start(self, row_count: int) -> "TimeAxis":
        """Returns an axis that starts `row_count` rows later."""
        return TimeAxis(self.frequency, self.start + int(row_count), self.offset)
