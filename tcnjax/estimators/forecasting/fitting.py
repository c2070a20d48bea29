"""Fitting of a forecaster: the ridge regression, the networks, calibration and fine-tuning."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tcnjax.data.splits import Splits
from tcnjax.errors import DataError
from tcnjax.estimators.ensemble import Ensemble
from tcnjax.estimators.ensemble_training import TrainingPlan, train_ensemble
from tcnjax.estimators.fit_context import FitContext
from tcnjax.estimators.forecasting.calibration import calibrate_model
from tcnjax.estimators.forecasting.defaults import (
    make_default_head,
    make_default_plan,
    make_ridge_candidates,
    select_seasons,
)
from tcnjax.estimators.forecasting.examples import ResidualExamples
from tcnjax.estimators.forecasting.fitted import FittedForecastModel
from tcnjax.estimators.forecasting.inputs import SeriesFormat
from tcnjax.estimators.forecasting.metrics import compute_backtest_metrics
from tcnjax.estimators.forecasting.origins import OriginIndex, find_origins
from tcnjax.estimators.forecasting.panel import Panel, SeriesRows
from tcnjax.estimators.forecasting.preprocessing import encode_panel
from tcnjax.estimators.forecasting.ridge import fit_ridge, select_ridge
from tcnjax.estimators.forecasting.scaling import ExampleScaler, fit_example_scaler
from tcnjax.estimators.forecasting.schema import PanelSchema, infer_schema
from tcnjax.estimators.forecasting.series import TimeSeries
from tcnjax.estimators.forecasting.settings import ForecastSettings

MIN_HISTORY_ROWS = 2
"""The number of rows before a series' first training origin."""
MIN_ROWS_BEYOND_HORIZON = 4
"""The longest series must have this many more training rows than the horizon."""
MAX_EPOCH_SELECTION_EXAMPLES = 4096
MAX_CALIBRATION_EXAMPLES = 16_384
REFIT_TIME_FRACTION = 1 / 3
"""The fraction of the time budget that is reserved for fine-tuning on all rows."""


def fit_forecast_model(
    all_series: Sequence[TimeSeries],
    series_format: SeriesFormat,
    settings: ForecastSettings,
    context: FitContext,
) -> FittedForecastModel:
    """Fits a model to aligned series, whose final rows serve as validation data.

    Raises:
        DataError: The series are too short, or have too many missing values.
    """
    training_lengths = _compute_training_lengths(all_series, settings)
    schema = infer_schema(all_series, series_format, training_lengths)
    panel = encode_panel(all_series, schema, int(settings.horizon))
    split_rows = panel.starts + training_lengths
    scaler = fit_example_scaler(panel, split_rows, schema.target_names)
    valid_origins = find_origins(panel, split_rows, panel.ends)
    ridge_origins = _find_training_origins(panel, split_rows, panel.horizon)
    if not (valid_origins.example_count and ridge_origins.example_count):
        raise DataError("too many values are missing to form both training and validation examples")
    model = _fit_ridge_model(schema, scaler, ridge_origins, valid_origins, settings, context)

    train_examples = ResidualExamples(model, scaler, _find_training_origins(panel, split_rows))
    valid_subset = valid_origins.sample_examples(MAX_EPOCH_SELECTION_EXAMPLES)
    splits = Splits(train_examples, ResidualExamples(model, scaler, valid_origins, valid_subset))
    plan = make_default_plan(context.settings, train_examples)
    time_budget = context.settings.time_budget or 0
    reserved_seconds = REFIT_TIME_FRACTION * time_budget if settings.refit else 0
    first_stage_context = replace(context, deadline=context.deadline - reserved_seconds)
    member_splits = [splits] * plan.member_count
    ensemble = train_ensemble(model.ensemble.head, plan, member_splits, first_stage_context)

    model = _calibrate_and_evaluate(replace(model, ensemble=ensemble), scaler, valid_origins)
    return _refit_on_all_rows(model, scaler, panel, plan, context) if settings.refit else model


def _compute_training_lengths(
    all_series: Sequence[TimeSeries], settings: ForecastSettings
) -> SeriesRows:
    """Returns the number of rows in each series before its validation rows."""
    lengths, validation = np.array([len(series) for series in all_series]), settings.validation
    if validation < 1:
        validation_lengths = np.ceil(lengths * validation)
    else:
        validation_lengths = np.minimum(validation, lengths)
    training_lengths = lengths - validation_lengths.astype(int)
    min_length = settings.horizon + MIN_ROWS_BEYOND_HORIZON
    if training_lengths.max() < min_length:
        raise DataError(
            f"a horizon of {settings.horizon} requires {min_length} training rows before the "
            f"validation rows, but only {training_lengths.max()} of {lengths.max()} rows remain; "
            "shorten the horizon"
        )
    return training_lengths


def _find_training_origins(
    panel: Panel, stop_rows: SeriesRows, min_target_count: int = 1
) -> OriginIndex:
    return find_origins(panel, panel.starts + MIN_HISTORY_ROWS, stop_rows, min_target_count)


def _fit_ridge_model(
    schema: PanelSchema,
    scaler: ExampleScaler,
    train_origins: OriginIndex,
    valid_origins: OriginIndex,
    settings: ForecastSettings,
    context: FitContext,
) -> FittedForecastModel:
    """Returns a model with a fitted ridge regression, and an ensemble that has no members yet."""
    panel = train_origins.panel
    seasons = select_seasons(scaler, train_origins, schema.frequency)
    training_length = int((train_origins.stop_rows - panel.starts).max())
    candidates = make_ridge_candidates(settings, seasons, training_length)
    ridge, ridge_weights = select_ridge(scaler, train_origins, valid_origins, candidates)
    quantiles = settings.quantile_levels
    head = make_default_head(context.settings, schema, ridge.lookback, seasons, quantiles)
    tails = panel.select_tails(ridge.lookback)
    # A model directory stores one frequency, so the fitted model uses that one for every series.
    time_axes = tuple(replace(axis, frequency=schema.frequency) for axis in tails.time_axes)
    return FittedForecastModel(
        ensemble=Ensemble(head),
        schema=schema,
        scaler=scaler.window_scaler,
        ridge=ridge,
        ridge_weights=ridge_weights,
        seasons=seasons,
        tails=replace(tails, time_axes=time_axes),
    )


def _calibrate_and_evaluate(
    model: FittedForecastModel, scaler: ExampleScaler, valid_origins: OriginIndex
) -> FittedForecastModel:
    subset = valid_origins.sample_examples(MAX_CALIBRATION_EXAMPLES)
    model = calibrate_model(ResidualExamples(model, scaler, valid_origins, subset))
    metrics = compute_backtest_metrics(model, valid_origins, subset)
    # This drops the coverage columns, which calibration has just set to their nominal values.
    return replace(model, validation_metrics=metrics.dropna(axis=1))


def _refit_on_all_rows(
    model: FittedForecastModel,
    scaler: ExampleScaler,
    panel: Panel,
    plan: TrainingPlan,
    context: FitContext,
) -> FittedForecastModel:
    """Solves the regression again, and fine-tunes the members on all rows.

    Fine-tuning takes half of the steps up to the mean best epoch, at half the learning rate. A
    member for which no time remains keeps its variables.
    """
    origins = _find_training_origins(panel, panel.ends, panel.horizon)
    model = replace(model, ridge_weights=fit_ridge(scaler, origins, model.ridge))
    ensemble, settings = model.ensemble, plan.settings
    refit_plan = replace(
        plan,
        settings=replace(settings, epochs=1, learning_rate=settings.learning_rate / 2),
        step_count=math.ceil(plan.step_count * np.mean(ensemble.best_epochs) / settings.epochs / 2),
    )
    member_splits = [Splits(ResidualExamples(model, scaler, origins), None)] * len(ensemble.members)
    refitted = train_ensemble(ensemble.head, refit_plan, member_splits, context, ensemble.members)
    members = refitted.members + ensemble.members[len(refitted.members) :]
    return replace(model, ensemble=replace(ensemble, members=members))
