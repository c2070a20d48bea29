"""Streaming forecasts of one series."""

from dataclasses import replace

import pandas as pd

from tcnjax.data.encoding import TableEncoder
from tcnjax.data.frequency import is_datetime_index
from tcnjax.errors import DataError
from tcnjax.estimators.forecasting.alignment import align_series
from tcnjax.estimators.forecasting.fitted import FittedForecastModel
from tcnjax.estimators.forecasting.forecast import Forecast, ForecastOutput
from tcnjax.estimators.forecasting.inputs import (
    CovariateLike,
    Covariates,
    parse_series,
    set_time_index,
)
from tcnjax.estimators.forecasting.panel import Panel
from tcnjax.estimators.forecasting.prediction import forecast_tails, replace_future_covariates
from tcnjax.estimators.forecasting.preprocessing import (
    encode_panel,
    extract_missing_covariates,
    has_columns,
)
from tcnjax.estimators.samples import SamplesLike, to_sample_frame


class ForecastStream:
    """Forecasts as samples arrive, from the end of the training series on.

    `Forecaster.stream()` returns one. Each forecast depends only on the last window, so errors do
    not accumulate.
    """

    def __init__(self, model: FittedForecastModel) -> None:
        self._model = model
        self._tails = model.tails

    def reset(self) -> None:
        """Discards all samples, and returns to the end of the training series."""
        self._tails = self._model.tails

    def update(
        self, samples: SamplesLike, *, past: SamplesLike | None = None, future: CovariateLike = None
    ) -> ForecastOutput:
        """Appends samples and forecasts. If it raises an error, the stream is unchanged.

        Args:
            samples: One sample or a table of several. Without times, they are the next steps.
            past: The past covariates of `samples`, unless they are among its columns.
            future: The future covariates of the next horizon, optionally preceded by those of
                `samples`.

        Returns:
            The forecast for the steps after `samples`, in the format of the training series.

        Raises:
            DataError: The model has several series, `samples` precede the stream's position, or
                the columns or covariates do not match the training data.
        """
        if self._tails.series_count > 1:
            raise DataError(
                f"a stream supports one series, but the model has {self._tails.series_count}; "
                "call predict with their recent rows"
            )
        tails = _append_samples(self._model, self._tails, samples, past)
        tails = replace_future_covariates(self._model, tails, future)
        forecast = self._forecast_tails(tails).format_points()
        self._tails = tails
        return forecast

    def predict_quantiles(self) -> ForecastOutput:
        """Predicts the quantiles of the current forecast.

        Returns:
            The quantiles, in the format of `Forecaster.predict_quantiles`.

        Raises:
            SettingsError: The model was fitted without `quantiles`.
            DataError: A future covariate is missing at the last step of the horizon.
        """
        return self._forecast_tails(self._tails).format_quantiles()

    def _forecast_tails(self, tails: Panel) -> Forecast:
        return forecast_tails(self._model, tails, self._model.schema.series_format)


def _append_samples(
    model: FittedForecastModel, tails: Panel, samples: SamplesLike, past: SamplesLike | None
) -> Panel:
    """Returns the last window of the series that consists of `tails` followed by `samples`."""
    frame = _make_indexed_frame(model, tails, samples)
    past_frame = None
    if past is not None:
        past_frame = to_sample_frame(past, len(model.schema.past))
        if len(past_frame) != len(frame):
            raise DataError(f"past has {len(past_frame)} rows, but there are {len(frame)} samples")
        past_frame = past_frame.set_axis(frame.index)
    # `tails` already has the static covariates, and future ones are optional among the samples.
    schema = replace(model.schema, static=TableEncoder())
    if not has_columns(frame, schema.future.names):
        schema = replace(schema, future=TableEncoder())
    (series,), _ = parse_series(frame, Covariates(past=past_frame))
    series = extract_missing_covariates(series, schema)
    series = align_series(series, schema.frequency, model.horizon, "the samples")
    skipped_count = series.time_axis.start - int(tails.end_positions[0])
    if skipped_count < 0:
        raise DataError(f"the stream is already past {series.time_axis.make_index(0, 1)[0]}")
    # Skipped steps are NaN. Beyond the length of `tails`, their number has no effect.
    start_row = model.lookback + min(skipped_count, model.lookback + model.horizon)
    continuation = encode_panel([series], schema, model.horizon)
    return tails.extend_series(continuation, start_row).select_tails(model.lookback)


def _make_indexed_frame(
    model: FittedForecastModel, tails: Panel, samples: SamplesLike
) -> pd.DataFrame:
    """Returns `samples` with their own times, or else with the times that follow `tails`."""
    frame = set_time_index(to_sample_frame(samples, len(model.schema.target_names)))
    if model.schema.frequency.is_datetime and is_datetime_index(frame.index):
        return frame
    next_times = tails.time_axes[0].make_index(model.lookback, model.lookback + len(frame))
    return frame.set_axis(next_times)
