"""One time series with its covariates, as pandas tables."""

from dataclasses import dataclass, field, replace

import pandas as pd

from tcnjax.data.frequency import Frequency, TimeAxis


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """One series between input parsing and encoding. Encoded series form a `Panel`.

    After `align_series`, the tables have one row per grid step, and `time_axis` has their times.

    Attributes:
        target: The columns to forecast.
        covariates: The tables of the roles "past", "future" and "static" that are present. The
            future table continues past the target's end, and the static table has one row.
        time_axis: The location of row 0 on the grid.
    """

    target: pd.DataFrame
    covariates: dict[str, pd.DataFrame] = field(default_factory=dict)
    time_axis: TimeAxis = field(default=TimeAxis(Frequency(), start=0, offset=0.0))

    def __len__(self) -> int:
        return len(self.target)

    def slice_rows(self, start: int, stop: int | None = None) -> "TimeSeries":
        """Returns the rows of an aligned series from `start` up to `stop`."""
        covariates = {
            role: frame if role == "static" else frame[start:stop]
            for role, frame in self.covariates.items()
        }
        return replace(
            self,
            target=self.target[start:stop],
            covariates=covariates,
            time_axis=self.time_axis.shift_start(start),
        )
