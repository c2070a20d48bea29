"""Forecast errors of a fitted model and of three baselines."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from tcnjax.errors import DataError
from tcnjax.estimators.forecasting.fitted import INFERENCE_BATCH_SIZE, FittedForecastModel
from tcnjax.estimators.forecasting.origins import OriginIndex
from tcnjax.estimators.forecasting.panel import Indices
from tcnjax.estimators.forecasting.seasons import impute_missing_values, repeat_last_season

METHODS = ("model", "linear", "seasonal_naive", "naive")
ERROR_METRICS = ("mae", "mse", "scaled_mae", "scaled_mse")
EXAMPLES_PER_CHUNK = 8 * INFERENCE_BATCH_SIZE


def compute_backtest_metrics(
    model: FittedForecastModel, origins: OriginIndex, example_indices: Indices
) -> pd.DataFrame:
    """Computes each method's errors over the observed targets of the examples.

    Returns:
        A table with one row per method. "scaled_" errors are in units of each column's training
        standard deviation, "coverage_q" is the fraction of targets at or below the quantile q, and
        "windows" is the number of origins.

    Raises:
        DataError: No target is observed.
    """
    error_totals = np.zeros((len(ERROR_METRICS), len(METHODS)))
    covered_counts, target_count = np.zeros(len(model.quantiles)), 0
    for start in range(0, len(example_indices), EXAMPLES_PER_CHUNK):
        chunk = example_indices[start : start + EXAMPLES_PER_CHUNK]
        rows, column_indices = origins.locate_examples(chunk)
        forecasts = model.forecast_examples(origins.panel, rows, column_indices)
        method_forecasts = (
            forecasts[..., 1],
            forecasts[..., 0],
            _forecast_seasonal_naive(model, origins, chunk, model.seasons[0]),
            _forecast_seasonal_naive(model, origins, chunk, 1),
        )
        targets = origins.gather_targets(chunk)
        is_observed = ~np.isnan(targets)
        errors = np.stack([abs(forecast - targets)[is_observed] for forecast in method_forecasts])
        scales = model.scaler.column_scales[column_indices].repeat(is_observed.sum(1))
        scaled_errors = errors / scales
        error_totals += [
            terms.sum(1) for terms in (errors, errors**2, scaled_errors, scaled_errors**2)
        ]
        covered_counts += (targets[..., None] <= forecasts[..., 2:])[is_observed].sum(0)
        target_count += is_observed.sum()
    if not target_count:
        raise DataError("every target in the evaluated rows is missing")
    methods = pd.Index(METHODS, name="method")
    metrics = pd.DataFrame(error_totals.T / target_count, methods, list(ERROR_METRICS))
    for level, covered_count in zip(model.quantiles, covered_counts, strict=True):
        metrics.loc["model", f"coverage_{level:g}"] = covered_count / target_count
    metrics["windows"] = len(np.unique(origins.locate_examples(example_indices)[0]))
    return metrics


def _forecast_seasonal_naive(
    model: FittedForecastModel, origins: OriginIndex, example_indices: Indices, season: int
) -> Float[np.ndarray, "examples horizon"]:
    _, column_indices = origins.locate_examples(example_indices)
    history = origins.gather_history(example_indices, max(model.lookback, 2 * season))
    values, level, scale = model.scaler.normalize(history, column_indices)
    forecast = repeat_last_season(impute_missing_values(values, season), season, model.horizon)
    return np.asarray(level + scale * forecast)
