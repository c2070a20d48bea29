"""Rolling-origin evaluation that scores only rows on which the model was not trained."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from tcnjax.data.columns import select_columns
from tcnjax.errors import DataError, SettingsError, warn_about_data
from tcnjax.estimators.forecasting.fitted import FittedForecastModel
from tcnjax.estimators.forecasting.inputs import SeriesFormat
from tcnjax.estimators.forecasting.metrics import compute_backtest_metrics
from tcnjax.estimators.forecasting.origins import find_origins
from tcnjax.estimators.forecasting.panel import Panel, SeriesRows, concatenate_panels
from tcnjax.estimators.forecasting.preprocessing import encode_panel
from tcnjax.estimators.forecasting.series import TimeSeries

DEFAULT_START_FRACTION = 0.8

BacktestStart: TypeAlias = int | float | str | date | np.datetime64
"""A row number, a fraction of the rows, or a time."""


@dataclass(frozen=True, eq=False)
class BacktestPlan:
    """The series of a backtest, and the rows that it scores.

    Attributes:
        all_series: The aligned series.
        series_format: Their format.
        start_rows: The first origin of each series.
        training_series: The rows before `start_rows` if a model must be trained on them, and None
            if the fitted model has not been trained on any scored row.
    """

    all_series: list[TimeSeries]
    series_format: SeriesFormat
    start_rows: SeriesRows
    training_series: list[TimeSeries] | None


def plan_backtest(
    model: FittedForecastModel | None,
    all_series: list[TimeSeries],
    series_format: SeriesFormat,
    start: BacktestStart | None,
    horizon: int,
) -> BacktestPlan:
    """Resolves `start`, and determines whether `model` may be scored on the rows after it.

    Raises:
        DataError: Fewer than `horizon` rows follow `start`.
        SettingsError: `start` is invalid.
    """
    unseen_rows = None if model is None else _find_unseen_rows(model, all_series)
    start_rows = _choose_start_rows(all_series, start, unseen_rows, horizon)
    if unseen_rows is not None and (start_rows >= unseen_rows).all():
        return BacktestPlan(all_series, series_format, start_rows, training_series=None)
    if model is not None:
        warn_about_data(
            "the model may have been trained on the rows to be scored, so a copy is trained on "
            "the rows before them"
        )
    training_series = _truncate_series(all_series, start_rows, model)
    return BacktestPlan(all_series, series_format, start_rows, training_series)


def score_backtest(model: FittedForecastModel, plan: BacktestPlan, stride: int) -> pd.DataFrame:
    """Returns the errors of `model` at every `stride`-th origin of `plan`."""
    panel, start_rows = encode_panel(plan.all_series, model.schema, model.horizon), plan.start_rows
    if plan.training_series is None:
        panel, start_rows = _ensure_history(model, panel, plan.series_format, start_rows)
    origins = find_origins(panel, panel.starts + start_rows, panel.ends, model.horizon)
    origins = replace(origins, rows=origins.rows[::stride])
    return compute_backtest_metrics(model, origins, np.arange(origins.example_count))


def _choose_start_rows(
    all_series: Sequence[TimeSeries],
    start: BacktestStart | None,
    unseen_rows: SeriesRows | None,
    horizon: int,
) -> SeriesRows:
    lengths = np.array([len(series) for series in all_series])
    if start is None and unseen_rows is not None and (lengths - unseen_rows >= horizon).any():
        return unseen_rows
    start_rows = resolve_start_rows(DEFAULT_START_FRACTION if start is None else start, all_series)
    if not (lengths - start_rows >= horizon).any():
        raise DataError(f"a backtest requires {horizon} rows after `start`; choose an earlier one")
    return start_rows


def resolve_start_rows(start: BacktestStart, all_series: Sequence[TimeSeries]) -> SeriesRows:
    """Converts `start` to a row of each aligned series. A negative row counts from the end.

    Raises:
        SettingsError: `start` is neither a row number, a fraction, nor a time of the series.
    """
    lengths = np.array([len(series) for series in all_series])
    start_positions = np.array([series.time_axis.start for series in all_series])
    frequency = all_series[0].time_axis.frequency
    if isinstance(start, Integral):
        row = int(start)
        return np.clip(row + lengths if row < 0 else row, 0, lengths)
    if isinstance(start, Real) and 0 < float(start) < 1:
        if not frequency.is_datetime:
            return (lengths * float(start)).astype(int)
        # All series split at one time, so that no training row is later than a scored row.
        position = _find_split_position(start_positions, lengths, float(start))
        return np.clip(position - start_positions, 0, lengths)
    error = SettingsError(
        f"`start` must be a fraction, a row number or a time of the series, got {start!r}"
    )
    if isinstance(start, Real) or not frequency.is_datetime:
        raise error
    try:
        positions, _ = frequency.to_positions(pd.DatetimeIndex([start]))
    except (TypeError, ValueError):
        raise error from None
    return np.clip(positions[0] - start_positions, 0, lengths)


def _find_split_position(start_positions: SeriesRows, lengths: SeriesRows, fraction: float) -> int:
    """Returns the first grid position that has `fraction` of all rows before it."""

    def count_rows_before(position: int) -> int:
        return np.clip(position - start_positions, 0, lengths).sum()

    positions = range(start_positions.min(), (start_positions + lengths).max() + 1)
    row_count = int(lengths.sum() * fraction)
    return positions[bisect.bisect_left(positions, row_count, key=count_rows_before)]


def _find_unseen_rows(
    model: FittedForecastModel, all_series: Sequence[TimeSeries]
) -> SeriesRows | None:
    """Returns each series' first row after the training data, or None if it is not identifiable.

    Series with times are compared by time. A series without times must contain the last window of
    its training series exactly once.
    """
    tails = model.tails
    time_axes = [series.time_axis for series in all_series]
    if all(axis.frequency.is_datetime for axis in (*tails.time_axes, *time_axes)):
        rows = tails.end_positions.max() - np.array([axis.start for axis in time_axes])
        return np.clip(rows, 0, [len(series) for series in all_series])
    if len(all_series) != tails.series_count:
        return None
    unseen_rows = []
    for series, start, end in zip(all_series, tails.starts, tails.ends, strict=True):
        values = encode_panel([series], model.schema, model.horizon).values[: len(series)]
        match_ends = _find_match_ends(tails.values[start:end], values)
        if match_ends.size != 1:
            return None
        unseen_rows.append(match_ends[0])
    return np.array(unseen_rows)


def _find_match_ends(pattern: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Returns the row after each occurrence of `pattern` in `values`. NaN matches NaN."""
    ends = np.arange(len(pattern), len(values) + 1)
    for lag, row in enumerate(pattern[::-1], 1):
        ends = ends[np.isclose(values[ends - lag], row, rtol=0, atol=0, equal_nan=True).all(1)]
    return ends


def _ensure_history(
    model: FittedForecastModel, panel: Panel, series_format: SeriesFormat, start_rows: SeriesRows
) -> tuple[Panel, SeriesRows]:
    """Returns a panel and start rows such that the first origins have input rows before them.

    If the series continue the training series after a gap of at most one horizon, the last training
    windows are prepended. Otherwise, the start rows move later.
    """
    tails, lookback = model.tails, model.lookback
    if (start_rows >= lookback).all():
        return panel, start_rows
    has_training_series = (
        panel.series_count == tails.series_count
        and series_format.series_names == model.schema.series_format.series_names
    )
    if model.schema.frequency.is_datetime and has_training_series:
        gaps = panel.end_positions - panel.lengths - tails.end_positions
        if (gaps <= model.horizon).all():
            warn_about_data(
                "the series continues the training data, whose last rows are used as the history "
                "of the first forecasts"
            )
            prefix_lengths = np.maximum(lookback + gaps, 0)
            return _prepend_tails(tails, panel, prefix_lengths), start_rows + prefix_lengths
    history_lengths = np.minimum(lookback, (panel.lengths - model.horizon) // 2)
    delayed_start_rows = np.maximum(start_rows, history_lengths)
    if (delayed_start_rows > start_rows).any():
        warn_about_data(
            f"the first {delayed_start_rows.max()} rows are not scored, because they are the "
            "history of the first forecast"
        )
    return panel, delayed_start_rows


def _prepend_tails(tails: Panel, panel: Panel, prefix_lengths: SeriesRows) -> Panel:
    series_panels = []
    for index, prefix_length in enumerate(prefix_lengths.tolist()):
        series_panel = panel.select_series(index)
        if prefix_length:
            series_panel = tails.select_series(index).extend_series(series_panel, prefix_length)
        series_panels.append(series_panel)
    return concatenate_panels(series_panels)


def _truncate_series(
    all_series: Sequence[TimeSeries], lengths: SeriesRows, model: FittedForecastModel | None
) -> list[TimeSeries]:
    """Returns each series' first `lengths` rows, if any, with only the targets of `model`."""
    truncated_series = []
    for series, length in zip(all_series, lengths.tolist(), strict=True):
        if not length:
            continue
        if model and series.target.shape[1] > 1:
            target = select_columns(series.target, model.schema.target_names, "the series")
            series = replace(series, target=target)
        truncated_series.append(series.slice_rows(0, length))
    return truncated_series
