"""Calibration of the networks' correction and of the quantiles on validation data."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tcnjax.data.batching import make_batch_indices
from tcnjax.estimators.forecasting.examples import ResidualExamples
from tcnjax.estimators.forecasting.fitted import INFERENCE_BATCH_SIZE, FittedForecastModel

CORRECTION_WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)


def calibrate_model(examples: ResidualExamples) -> FittedForecastModel:
    """Returns `examples.model` with its correction weight and quantile offsets fitted.

    The weight minimizes the product of MAE and RMSE. Each offset gives its quantile the nominal
    coverage on `examples`.
    """
    batches = zip(*_predict_batches(examples), strict=True)
    outputs, ridge_residuals, error_weights = map(np.concatenate, batches)
    corrections, predicted_offsets = outputs[:, 0], outputs[:, 1:].T

    def compute_selection_loss(weight: float) -> float:
        errors = (ridge_residuals - weight * corrections).astype(np.float64) * error_weights
        return abs(errors).mean() * math.sqrt(np.square(errors).mean())

    correction_weight = min(CORRECTION_WEIGHTS, key=compute_selection_loss)
    residuals = ridge_residuals - correction_weight * corrections
    quantile_offsets = tuple(
        float(np.quantile(residuals - offsets, level))
        for level, offsets in zip(examples.model.quantiles, predicted_offsets, strict=True)
    )
    return replace(
        examples.model, correction_weight=correction_weight, quantile_offsets=quantile_offsets
    )


def _predict_batches(
    examples: ResidualExamples,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yields the mean outputs, the targets and the weights at the observed targets."""
    for indices in make_batch_indices(np.arange(len(examples)), INFERENCE_BATCH_SIZE, 1):
        batch = examples.gather(indices)
        assert batch.extras is not None and batch.weights is not None
        outputs = np.asarray(examples.model.ensemble.apply(np, batch.x, **batch.extras)).mean(0)
        mask = batch.example_mask[:, None] & ~np.isnan(batch.y)
        yield outputs[mask], batch.y[mask], batch.weights[mask]
