"""Forecasts of a fitted model for the user's data, or for the end of its training series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tcnjax.data.columns import format_names, to_frame
from tcnjax.data.frequency import is_datetime_index
from tcnjax.errors import DataError, warn_about_data
from tcnjax.estimators.forecasting.fitted import FittedForecastModel
from tcnjax.estimators.forecasting.forecast import Forecast
from tcnjax.estimators.forecasting.inputs import (
    CovariateLike,
    Covariates,
    SeriesFormat,
    SeriesLike,
    set_time_index,
    split_covariate,
)
from tcnjax.estimators.forecasting.origins import find_origins
from tcnjax.estimators.forecasting.panel import Panel, SeriesRows
from tcnjax.estimators.forecasting.preprocessing import (
    encode_batch_tails,
    encode_panel,
    is_numeric_array_batch,
    prepare_series,
)
from tcnjax.estimators.spectrum import MAX_SPECTRUM_EXAMPLES, compute_amplitudes


def forecast_after_history(
    model: FittedForecastModel, history: SeriesLike | None, covariates: Covariates
) -> Forecast:
    """Forecasts the steps after `history`, or after the training series if it is None.

    Raises:
        DataError: The data does not match the training data, or a covariate is missing.
    """
    schema = model.schema
    if history is None:
        if covariates.past is not None or covariates.static is not None:
            raise DataError("past and static covariates require a history; pass `history`")
        tails = replace_future_covariates(model, model.tails, covariates.future)
        return forecast_tails(model, tails, schema.series_format)
    has_covariates = any(covariate is not None for covariate in covariates)
    if (
        isinstance(history, np.ndarray)
        and not has_covariates
        and is_numeric_array_batch(history, schema)
    ):
        tails = encode_batch_tails(history, schema, model.lookback, model.horizon)
        return forecast_tails(model, tails, SeriesFormat("array", "array"))
    panel, series_format = prepare_panel(model, history, covariates)
    return forecast_tails(model, panel.select_tails(model.lookback), series_format)


def prepare_panel(
    model: FittedForecastModel, series: SeriesLike, covariates: Covariates
) -> tuple[Panel, SeriesFormat]:
    """Converts the user's data to a panel with the model's schema."""
    all_series, series_format = prepare_series(series, covariates, model.horizon, model.schema)
    return encode_panel(all_series, model.schema, model.horizon), series_format


def forecast_tails(
    model: FittedForecastModel, tails: Panel, series_format: SeriesFormat
) -> Forecast:
    """Forecasts the steps after each series of `tails`, a panel of last lookback windows.

    Raises:
        DataError: A future covariate is missing at the last step of the horizon.
    """
    is_missing = np.isnan(tails.future[tails.ends + model.horizon - 1]).any(0)
    if is_missing.any():
        names = np.array(model.schema.future.names, object)[is_missing]
        raise DataError(
            f"the future covariates {format_names(names)} are required for the {model.horizon} "
            "steps after the end of the series; in a file, add those rows with an empty target"
        )
    if np.isnan(tails.gather_rows(tails.values, tails.ends, model.lookback, 0)).all(1).any():
        warn_about_data(
            f"a column has no value in its last {model.lookback} steps, "
            "so its forecast starts from its training mean"
        )
    return forecast_at_origins(model, tails, tails.ends, series_format)


def forecast_at_origins(
    model: FittedForecastModel, panel: Panel, origins: SeriesRows, series_format: SeriesFormat
) -> Forecast:
    """Forecasts every column of each series, from that series' entry in `origins`."""
    series_count, column_count = panel.series_count, panel.column_count
    column_indices = np.tile(np.arange(column_count), series_count)
    values = model.forecast_examples(panel, origins.repeat(column_count), column_indices)
    values = values.reshape(series_count, column_count, model.horizon, -1).swapaxes(1, 2)
    return Forecast(
        values=values[..., 1:],  # Without the ridge forecast.
        time_axes=panel.time_axes,
        origin_rows=origins - panel.starts,
        target_names=model.schema.target_names,
        quantiles=model.quantiles,
        series_format=series_format,
    )


def replace_future_covariates(
    model: FittedForecastModel, tails: Panel, future: CovariateLike
) -> Panel:
    """Returns a copy of `tails` whose future covariates are overwritten with those in `future`.

    If `future` has no times, its last row is aligned with the last step of the horizon.

    Raises:
        DataError: The model has no future covariates, or `future` is shorter than the horizon.
    """
    if future is None:
        return tails
    schema, row_count = model.schema, model.lookback + model.horizon
    if not len(schema.future):
        raise DataError("the model was trained without future covariates")
    container, names = schema.series_format.container, schema.series_format.series_names
    tables = split_covariate(future, "future", tails.series_count, container, names)
    encoded = tails.future.copy()
    for start_row, time_axis, table in zip(tails.starts, tails.time_axes, tables, strict=True):
        frame = set_time_index(to_frame(table, "future"))
        if schema.frequency.is_datetime and is_datetime_index(frame.index):
            rows = schema.frequency.to_positions(frame.index)[0] - time_axis.start
        elif len(frame) < model.horizon:
            raise DataError(f"future must have the next {model.horizon} rows, got {len(frame)}")
        else:
            rows = np.arange(row_count - len(frame), row_count)
        is_in_range = (rows >= 0) & (rows < row_count)
        encoded[start_row + rows[is_in_range]] = schema.future.encode(frame[is_in_range], "future")
    return replace(tails, future=encoded)


def compute_series_amplitudes(
    model: FittedForecastModel, series: SeriesLike, covariates: Covariates
) -> pd.DataFrame:
    """Returns the amplitude spectrum over a sample of the windows in `series`."""
    panel, _ = prepare_panel(model, series, covariates)
    origins = find_origins(panel, panel.starts, panel.ends)
    example_indices = origins.sample_examples(MAX_SPECTRUM_EXAMPLES)
    windows = model.gather_windows(panel, *origins.locate_examples(example_indices))
    x, extras, _ = model.make_head_inputs(windows)
    return compute_amplitudes(model.ensemble, model.ensemble.head.patch_size, x, **extras)
