"""`Panel`: any number of encoded series in one set of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from tcnjax.data.frequency import TimeAxis
from tcnjax.typing import AnyArray

Indices = Int[np.ndarray, " examples"]
SeriesRows = Int[np.ndarray, " series"]

TIME_VARYING_FIELDS = ("values", "past", "future", "phases")
ARRAY_FIELDS = (*TIME_VARYING_FIELDS, "static", "starts", "ends")


class WindowBatch(NamedTuple):
    """The data that is available at each example's origin, for one target column per example."""

    history: Float[AnyArray, "examples lookback"]
    column_indices: Int[AnyArray, " examples"]
    past: Float[AnyArray, "examples covariate_lookback past"]
    future: Float[AnyArray, "examples covariate_lookback_plus_horizon future"]
    phases: Float[AnyArray, "examples horizon cycles"]
    static: Float[AnyArray, "examples static"]


@dataclass(frozen=True, eq=False)
class Panel:
    """Series concatenated along the row axis, from which windows are copied one batch at a time.

    Each series is followed by `horizon` rows whose targets are NaN. An origin is the row of a
    forecast's first step.

    Attributes:
        values: The target columns, in their original units.
        past: The encoded past covariates.
        future: The encoded future covariates.
        phases: The elapsed fraction of each calendar cycle, or NaN for a series without times.
        static: The encoded static covariates.
        starts: The first row of each series.
        ends: The row after the last target of each series.
        time_axes: The times of each series, counted from its first row.
        horizon: The number of rows after each series.
    """

    values: Float[np.ndarray, "rows columns"]
    past: Float[np.ndarray, "rows past"]
    future: Float[np.ndarray, "rows future"]
    phases: Float[np.ndarray, "rows cycles"]
    static: Float[np.ndarray, "series static"]
    starts: SeriesRows
    ends: SeriesRows
    time_axes: tuple[TimeAxis, ...]
    horizon: int

    @property
    def series_count(self) -> int:
        """The number of series."""
        return len(self.starts)

    @property
    def column_count(self) -> int:
        """The number of target columns."""
        return self.values.shape[1]

    @property
    def lengths(self) -> SeriesRows:
        """The number of target rows in each series."""
        return self.ends - self.starts

    @property
    def end_positions(self) -> SeriesRows:
        """The grid position after the last target of each series."""
        return np.array([time_axis.start for time_axis in self.time_axes]) + self.lengths

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The array fields by name."""
        return {name: getattr(self, name) for name in ARRAY_FIELDS}

    def get_series_indices(self, rows: Indices) -> Indices:
        """Returns the index of the series that contains each of `rows`."""
        return np.searchsorted(self.starts, rows, "right") - 1

    def gather_rows(
        self, array: np.ndarray, origins: Indices, before_count: int, after_count: int
    ) -> Float[np.ndarray, "examples steps features"]:
        """Returns the rows of `array` around each origin, with NaN before the series' start."""
        rows = origins[:, None] + np.arange(-before_count, after_count)
        return self._mask_before_start(array.take(rows, axis=0, mode="clip"), rows, origins)

    def gather_values(
        self, origins: Indices, column_indices: Indices, before_count: int, after_count: int
    ) -> Float[np.ndarray, "examples steps"]:
        """Like `gather_rows`, for one column of `values` per origin."""
        rows = origins[:, None] + np.arange(-before_count, after_count)
        flat_indices = rows * self.column_count + column_indices[:, None]
        return self._mask_before_start(self.values.take(flat_indices, mode="clip"), rows, origins)

    def gather_windows(
        self, origins: Indices, column_indices: Indices, lookback: int, covariate_lookback: int
    ) -> WindowBatch:
        """Returns the inputs for forecasting one column at each origin."""
        return WindowBatch(
            history=self.gather_values(origins, column_indices, lookback, 0),
            column_indices=column_indices.astype(np.int32),
            past=self.gather_rows(self.past, origins, covariate_lookback, 0),
            future=self.gather_rows(self.future, origins, covariate_lookback, self.horizon),
            phases=self.gather_rows(self.phases, origins, 0, self.horizon),
            static=self.static[self.get_series_indices(origins)],
        )

    def select_series(self, index: int) -> "Panel":
        """Returns the panel of the series `index`."""
        start, end = self.starts[index], self.ends[index]
        rows = slice(start, end + self.horizon)
        return replace(
            self,
            **{name: getattr(self, name)[rows] for name in TIME_VARYING_FIELDS},
            static=self.static[index : index + 1],
            starts=np.array([0]),
            ends=np.array([end - start]),
            time_axes=(self.time_axes[index],),
        )

    def select_tails(self, lookback: int) -> "Panel":
        """Returns the last `lookback` rows of each series, padded on the left with NaN."""
        rows_per_series = lookback + self.horizon
        row_count = self.series_count * rows_per_series

        def gather_tails(array: np.ndarray) -> np.ndarray:
            tails = self.gather_rows(array, self.ends, lookback, self.horizon)
            return tails.reshape(row_count, array.shape[1])

        starts = np.arange(self.series_count) * rows_per_series
        return replace(
            self,
            **{name: gather_tails(getattr(self, name)) for name in TIME_VARYING_FIELDS},  # type: ignore[arg-type]
            starts=starts,
            ends=starts + lookback,
            time_axes=tuple(
                time_axis.shift_start(length - lookback)
                for time_axis, length in zip(self.time_axes, self.lengths, strict=True)
            ),
        )

    def extend_series(self, continuation: "Panel", start_row: int) -> "Panel":
        """Returns this series with the observed values of `continuation` written from `start_row`.

        Both panels have one series. The result ends with the last row of `continuation`, and keeps
        this panel's static covariates.
        """

        def merge_arrays(name: str) -> np.ndarray:
            existing, appended = getattr(self, name), getattr(continuation, name)
            row_count = start_row + len(appended)
            shape = (max(row_count, len(existing)), existing.shape[1])
            merged = np.full(shape, np.nan, existing.dtype)
            merged[: len(existing)] = existing
            if appended.shape[1]:
                np.copyto(merged[start_row:row_count], appended, where=~np.isnan(appended))
            return merged[:row_count]

        start_position = continuation.time_axes[0].start - int(start_row)
        return replace(
            self,
            **{name: merge_arrays(name) for name in TIME_VARYING_FIELDS},  # type: ignore[arg-type]
            ends=start_row + continuation.ends,
            time_axes=(replace(self.time_axes[0], start=start_position),),
        )

    def _mask_before_start(
        self, windows: np.ndarray, rows: np.ndarray, origins: Indices
    ) -> np.ndarray:
        windows[rows < self.starts[self.get_series_indices(origins), None]] = np.nan
        return windows


def concatenate_panels(panels: Sequence[Panel]) -> Panel:
    """Returns the panel of all series in `panels`, which share their columns and horizon."""
    if len(panels) == 1:
        return panels[0]
    row_offsets = np.cumsum([0, *(len(panel.values) for panel in panels[:-1])])
    series_offsets = row_offsets.repeat([panel.series_count for panel in panels])
    arrays = {
        name: np.concatenate([getattr(panel, name) for panel in panels]) for name in ARRAY_FIELDS
    }
    arrays["starts"] += series_offsets
    arrays["ends"] += series_offsets
    time_axes = tuple(time_axis for panel in panels for time_axis in panel.time_axes)
    return Panel(**arrays, time_axes=time_axes, horizon=panels[0].horizon)
