"""Conversion of the user's data to a `Panel`: parsing, alignment and encoding."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from jaxtyping import Float

from tcnjax.data.columns import (
    ColumnName,
    find_column,
    format_names,
    select_columns,
    to_float_array,
)
from tcnjax.data.frequency import Frequency, TimeAxis
from tcnjax.data.frequency_inference import infer_frequency
from tcnjax.errors import DataError
from tcnjax.estimators.forecasting.alignment import align_series
from tcnjax.estimators.forecasting.inputs import (
    Covariates,
    SeriesFormat,
    SeriesLike,
    parse_series,
    select_covariate_columns,
)
from tcnjax.estimators.forecasting.panel import Panel, concatenate_panels
from tcnjax.estimators.forecasting.schema import PanelSchema
from tcnjax.estimators.forecasting.series import TimeSeries


def prepare_series(
    series: SeriesLike, covariates: Covariates, horizon: int, schema: PanelSchema | None = None
) -> tuple[list[TimeSeries], SeriesFormat]:
    """Parses the user's data, and aligns each series to the time grid.

    Args:
        series: One or several series.
        covariates: Their covariates.
        horizon: The number of steps to forecast.
        schema: The grid and covariates of a fitted model. None infers the grid from `series`.

    Raises:
        DataError: The data is malformed, or does not match `schema`.
    """
    all_series, series_format = parse_series(series, covariates)
    if schema is None:
        frequency = infer_frequency([parsed.target.index for parsed in all_series])
    else:
        frequency = schema.frequency
        all_series = [extract_missing_covariates(parsed, schema) for parsed in all_series]
    labels = [f"series {name!r}" for name in series_format.series_names or range(len(all_series))]
    if series_format.container == "one":
        labels = ["the series"]
    aligned_series = [
        align_series(parsed, frequency, horizon, label)
        for parsed, label in zip(all_series, labels, strict=True)
    ]
    return aligned_series, series_format


def extract_missing_covariates(series: TimeSeries, schema: PanelSchema) -> TimeSeries:
    """Takes the covariates that `schema` has, and that were not passed, from the target's columns.

    Raises:
        DataError: A covariate is missing, or the model was trained without that role.
    """
    covariates = dict(series.covariates)
    for role, encoder in schema.encoders.items():
        if role in covariates and not encoder.names:
            raise DataError(f"the model was trained without {role} covariates")
        if role not in covariates and encoder.names:
            if not has_columns(series.target, encoder.names):
                raise DataError(
                    f"the model requires the {role} covariates {format_names(encoder.names)}"
                )
            covariates[role] = select_covariate_columns(series.target, encoder.names, role)
    return replace(series, covariates=covariates)


def has_columns(frame: pd.DataFrame, names: Sequence[ColumnName]) -> bool:
    """Returns whether all `names` are strings that match a column of `frame`."""
    columns = list(frame.columns)
    return all(isinstance(name, str) and find_column(name, columns) is not None for name in names)


def encode_panel(all_series: Sequence[TimeSeries], schema: PanelSchema, horizon: int) -> Panel:
    """Encodes aligned series as one panel."""
    return concatenate_panels([_encode_series(series, schema, horizon) for series in all_series])


def _encode_series(series: TimeSeries, schema: PanelSchema, horizon: int) -> Panel:
    row_count, time_axis = len(series) + horizon, series.time_axis
    values = np.full((row_count, len(schema.target_names)), np.nan)
    for index, (name, column) in enumerate(_select_targets(series.target, schema).items()):
        values[: len(series), index] = to_float_array(column, f"column {name!r}")
    if schema.cycles and time_axis.frequency.is_datetime:
        times = time_axis.make_index(0, row_count)
        phases = time_axis.frequency.compute_phases(times, schema.cycles)
    else:
        phases = np.full((row_count, len(schema.cycles)), np.nan, np.float32)
    return Panel(
        values=values,
        past=_encode_covariate(series, schema, "past", row_count),
        future=_encode_covariate(series, schema, "future", row_count),
        phases=phases,
        static=_encode_covariate(series, schema, "static", 1),
        starts=np.array([0]),
        ends=np.array([len(series)]),
        time_axes=(time_axis,),
        horizon=horizon,
    )


def _select_targets(frame: pd.DataFrame, schema: PanelSchema) -> pd.DataFrame:
    """Selects the target columns by name.

    If `frame` and `schema` each have one column, any name matches except that of a covariate.
    """
    has_covariate = any(has_columns(frame, [name]) for name in schema.covariate_names)
    if len(schema.target_names) == frame.shape[1] == 1 and not has_covariate:
        return frame
    return select_columns(frame, schema.target_names, "the series")


def _encode_covariate(
    series: TimeSeries, schema: PanelSchema, role: str, row_count: int
) -> Float[np.ndarray, "rows columns"]:
    encoder = schema.encoders[role]
    if not len(encoder):
        return np.empty((row_count, 0), np.float32)
    encoded = encoder.encode(series.covariates[role][:row_count], role)
    return np.pad(encoded, [(0, row_count - len(encoded)), (0, 0)], constant_values=np.nan)


def is_numeric_array_batch(history: np.ndarray, schema: PanelSchema) -> bool:
    """Returns whether `history` is a valid `[series, time, columns]` input without covariates."""
    return (
        type(history) is np.ndarray
        and not schema.covariate_names
        and history.shape[2:] == (len(schema.target_names),)
        and history.size > 0
        and history.dtype.kind in "fiu"
        and not np.isinf(history).any()
    )


def encode_batch_tails(
    history: Float[np.ndarray, "series time columns"],
    schema: PanelSchema,
    lookback: int,
    horizon: int,
) -> Panel:
    """Returns the last `lookback` rows of each series as a panel, without the cost of pandas.

    `history` must satisfy `is_numeric_array_batch`.
    """
    series_count, length, column_count = history.shape
    tails = history[:, -lookback:].astype(float)
    padding = [(0, 0), (lookback - tails.shape[1], horizon), (0, 0)]
    values = np.pad(tails, padding, constant_values=np.nan).reshape(-1, column_count)
    no_covariates = np.empty((len(values), 0), np.float32)
    starts = np.arange(series_count) * (lookback + horizon)
    return Panel(
        values=values,
        past=no_covariates,
        future=no_covariates,
        phases=np.full((len(values), len(schema.cycles)), np.nan, np.float32),
        static=no_covariates[:series_count],
        starts=starts,
        ends=starts + lookback,
        time_axes=(TimeAxis(Frequency(), length - lookback, 0.0),) * series_count,
        horizon=horizon,
    )
