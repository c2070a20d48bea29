"""`Forecast`: forecast values with their times, and their conversion to the user's format."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float

from tcnjax.data.columns import ColumnName
from tcnjax.data.frequency import TimeAxis
from tcnjax.errors import SettingsError
from tcnjax.estimators.forecasting.inputs import SeriesFormat

ForecastTable: TypeAlias = np.ndarray | pd.Series | pd.DataFrame
ForecastOutput: TypeAlias = ForecastTable | list[ForecastTable] | dict[Hashable, ForecastTable]


@dataclass(frozen=True, eq=False)
class Forecast:
    """The forecasts of one or several series.

    Attributes:
        values: The point forecast followed by the quantiles, on the last axis.
        time_axes: The times of each input series.
        origin_rows: The row of each series at which its forecast starts.
        target_names: The name of each column.
        quantiles: The quantile levels.
        series_format: The format in which forecasts are returned.
    """

    values: Float[np.ndarray, "series horizon columns 1_plus_quantiles"]
    time_axes: tuple[TimeAxis, ...]
    origin_rows: np.ndarray
    target_names: tuple[ColumnName, ...]
    quantiles: tuple[float, ...]
    series_format: SeriesFormat

    def make_index(self, series_index: int) -> pd.Index:
        """Returns the times of one series' forecast."""
        origin_row, horizon = self.origin_rows[series_index], self.values.shape[1]
        index = self.time_axes[series_index].make_index(origin_row, origin_row + horizon)
        return index.rename(self.series_format.index_name)

    def format_points(self) -> ForecastOutput:
        """Returns the point forecasts in `series_format`."""
        return self._format_values(self.values[..., 0])

    def format_quantiles(self) -> ForecastOutput:
        """Returns the quantiles in `series_format`, with a last axis or a column level for them.

        Raises:
            SettingsError: The model has no quantiles.
        """
        if not self.quantiles:
            raise SettingsError("the model has no quantiles; fit it with quantiles=(0.1, 0.9)")
        return self._format_values(self.values[..., 1:])

    def _format_values(self, values: np.ndarray) -> ForecastOutput:
        container = self.series_format.container
        if container == "array":
            return values
        tables = [self._format_series(values[index], index) for index in range(len(values))]
        if container == "dict":
            return dict(zip(self.series_format.series_names, tables, strict=True))
        return tables if container == "list" else tables[0]

    def _format_series(
        self, values: Float[np.ndarray, "horizon columns *quantiles"], series_index: int
    ) -> ForecastTable:
        is_one_dimensional, names = self.series_format.is_one_dimensional, self.target_names
        if self.series_format.table_type == "array":
            return values[:, 0] if is_one_dimensional else values
        index = self.make_index(series_index)
        if values.ndim == 2:
            frame = pd.DataFrame(values, index, list(names))
            return frame.iloc[:, 0].rename(names[0] or None) if is_one_dimensional else frame
        columns = pd.MultiIndex.from_product([names, self.quantiles], names=[None, "quantile"])
        frame = pd.DataFrame(values.reshape(len(index), -1), index, columns)
        return frame.droplevel(0, axis=1) if is_one_dimensional else frame
