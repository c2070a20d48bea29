"""The file workflow of `Forecaster`."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tcnjax.estimators.forecasting.backtest import BacktestStart
from tcnjax.estimators.forecasting.fitted import FittedForecastModel
from tcnjax.estimators.forecasting.forecast import Forecast
from tcnjax.estimators.forecasting.forecaster import Forecaster
from tcnjax.estimators.forecasting.inputs import Covariates, SeriesFormat
from tcnjax.estimators.forecasting.prediction import forecast_after_history, forecast_at_origins
from tcnjax.estimators.forecasting.preprocessing import encode_panel, prepare_series
from tcnjax.estimators.forecasting.settings import MAX_WINDOW_STEPS
from tcnjax.io.layout import TableLayout
from tcnjax.io.series import SeriesFile, read_series_with_layout
from tcnjax.plotting import plot_forecast
from tcnjax.workflows.base import (
    Evaluation,
    FileWorkflow,
    InputFile,
    make_layout_from_encoders,
    make_table,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PLOTTED_ROWS = 5 * MAX_WINDOW_STEPS
"""Covers the longest horizon together with the history that `plot_forecast` shows."""


class ForecastWorkflow(FileWorkflow[Forecaster, SeriesFile]):
    """Applies a forecaster to files of series."""

    def make_empty_input(self, overrides: Mapping[str, object]) -> InputFile[SeriesFile]:
        """Returns the input for which `predict` continues the training series."""
        return InputFile(SeriesFile(None), self.get_layout(overrides))

    def predict(self, file: InputFile[SeriesFile], *, with_probabilities: bool) -> pd.DataFrame:
        """Returns one row per series and step, with a column per target and quantile."""
        series, *covariates = file.data
        forecast = forecast_after_history(self.estimator.fitted_, series, Covariates(*covariates))
        return _make_forecast_table(forecast, id_name="/".join(file.layout.id) or "series")

    def evaluate(
        self, file: InputFile[SeriesFile], *, start: BacktestStart | None, stride: int
    ) -> Evaluation:
        """Runs a backtest. The plot shows the forecast of the first series' last horizon."""
        metrics = self.estimator.backtest(*file.data, start=start, stride=stride).reset_index()
        return Evaluation(metrics, partial(_plot_last_horizon, self.estimator.fitted_, file.data))

    def plot_fit(self, file: InputFile[SeriesFile]) -> Iterator[tuple[str, "Figure"]]:
        """Adds the forecast of the first series' last horizon to the shared plots."""
        yield from super().plot_fit(file)
        yield "forecast", _plot_last_horizon(self.estimator.fitted_, file.data)

    def _read_data(
        self, path: Path, layout: TableLayout, is_training_file: bool, with_targets: bool
    ) -> tuple[SeriesFile, TableLayout]:
        return read_series_with_layout(path, layout, is_training_file)

    def _fit_estimator(
        self, file: InputFile[SeriesFile], checkpoint_directory: Path | None
    ) -> None:
        self.estimator.fit(*file.data, folder=checkpoint_directory)

    def _infer_layout(self) -> TableLayout:
        schema = self.estimator.fitted_.schema
        encoders = {"inputs": schema.past, "future": schema.future, "static": schema.static}
        return make_layout_from_encoders(encoders, schema.target_names, rows=None)

    def _compute_amplitudes(self, file: InputFile[SeriesFile]) -> pd.DataFrame:
        return self.estimator.amplitudes(*file.data)


def _make_forecast_table(forecast: Forecast, id_name: str) -> pd.DataFrame:
    series_count, horizon, *_ = forecast.values.shape
    series_format = forecast.series_format
    columns: list[tuple[str, object]] = []
    if series_format.container != "one":
        ids = np.array(series_format.series_names or range(1, series_count + 1), object)
        columns.append((id_name, ids.repeat(horizon)))
    first_index, *other_indexes = map(forecast.make_index, range(series_count))
    times = first_index.append(other_indexes)
    default_time_name = "step" if times.dtype.kind in "if" else "time"
    columns.append((series_format.index_name or default_time_name, times))
    suffixes = ["", *(f"_q{level:g}" for level in forecast.quantiles)]
    columns += [
        (f"{name}{suffix}", forecast.values[..., column_index, output_index].ravel())
        for column_index, name in enumerate(forecast.target_names)
        for output_index, suffix in enumerate(suffixes)
    ]
    return make_table(columns)


def _plot_last_horizon(model: FittedForecastModel, data: SeriesFile) -> "Figure":
    series, *covariates = data
    all_series, _ = prepare_series(series, Covariates(*covariates), model.horizon, model.schema)
    recent_series = all_series[0].slice_rows(max(len(all_series[0]) - MAX_PLOTTED_ROWS, 0))
    panel = encode_panel([recent_series], model.schema, model.horizon)
    origins = np.maximum(panel.ends - model.horizon, 0)
    forecast = forecast_at_origins(model, panel, origins, SeriesFormat("one", "pandas"))
    times = recent_series.time_axis.make_index(0, len(recent_series))
    actual = pd.DataFrame(panel.values[: len(times)], times, list(model.schema.target_names))
    quantiles = forecast.format_quantiles() if model.quantiles else None
    return plot_forecast(actual, forecast.format_points(), quantiles)
