"""Ridge regression from a normalized window to the horizon, with its settings chosen on validation.

With inputs X, targets Y and prior weights P, the weights W minimize

    |X W - Y|^2 + penalty * mean_eigenvalue(X^T X) * |W - P|^2.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from tcnjax.estimators.forecasting.origins import OriginIndex
from tcnjax.estimators.forecasting.scaling import ExampleScaler
from tcnjax.estimators.forecasting.seasons import impute_missing_values, repeat_last_season

PENALTIES = tuple((10.0 ** np.arange(-6, 1.5, 0.5)).tolist())
LOOKBACK_ERROR_TOLERANCE = 1.01
"""The shortest lookback is selected whose validation error is within this factor of the lowest."""
MAX_TRAINING_EXAMPLES = 1 << 16
MAX_VALIDATION_EXAMPLES = 1 << 12
EXAMPLES_PER_CHUNK = 1 << 11

RidgeWeights = Float[np.ndarray, "lookback horizon"]


@dataclass(frozen=True)
class RidgeSettings:
    """The settings of the regression.

    Attributes:
        lookback: The number of input steps.
        horizon: The number of output steps.
        imputation_season: The season with which missing values are imputed.
        penalty: The regularization strength, relative to the mean variance of an input.
        prior_season: The season of the seasonal naive forecast toward which the penalty shrinks the
            forecast. If 0, the forecast shrinks toward the window's mean.
    """

    lookback: int
    horizon: int
    imputation_season: int
    penalty: float = 1.0
    prior_season: int = 0

    def make_prior_weights(self) -> RidgeWeights:
        """Returns the weights toward which the penalty shrinks."""
        if not self.prior_season:
            return np.zeros((self.lookback, self.horizon))
        return np.asarray(
            repeat_last_season(np.eye(self.lookback), self.prior_season, self.horizon)
        )


class _NormalEquations(NamedTuple):
    """`X^T X`, its eigendecomposition, and `X^T Y`, which serve every penalty and prior."""

    gram_matrix: Float[np.ndarray, "lookback lookback"]
    eigenvalues: Float[np.ndarray, " lookback"]
    eigenvectors: Float[np.ndarray, "lookback lookback"]
    cross_products: Float[np.ndarray, "lookback horizon"]


class _Trial(NamedTuple):
    error: float
    settings: RidgeSettings
    weights: RidgeWeights


def fit_ridge(scaler: ExampleScaler, origins: OriginIndex, settings: RidgeSettings) -> RidgeWeights:
    """Solves the regression with `settings` on the examples of `origins`."""
    equations = _build_normal_equations(scaler, origins, settings)
    return next(_solve_for_penalties(equations, settings, [settings.penalty]))


def select_ridge(
    scaler: ExampleScaler,
    train_origins: OriginIndex,
    valid_origins: OriginIndex,
    candidates: Sequence[RidgeSettings],
) -> tuple[RidgeSettings, RidgeWeights]:
    """Selects the lookback, prior and penalty on `valid_origins`, and returns their weights too.

    `candidates` has one entry per lookback, in ascending order.
    """
    best_trials = [
        min(
            _run_trials(scaler, train_origins, valid_origins, settings),
            key=lambda trial: trial.error,
        )
        for settings in candidates
    ]
    max_error = LOOKBACK_ERROR_TOLERANCE * min(trial.error for trial in best_trials)
    selected = next(trial for trial in best_trials if trial.error <= max_error)
    return selected.settings, selected.weights


def _run_trials(
    scaler: ExampleScaler,
    train_origins: OriginIndex,
    valid_origins: OriginIndex,
    settings: RidgeSettings,
) -> Iterator[_Trial]:
    """Yields the validation error of each prior and penalty at one lookback."""
    equations = _build_normal_equations(scaler, train_origins, settings)
    example_indices = valid_origins.sample_examples(MAX_VALIDATION_EXAMPLES)
    x, y, error_weights = scaler.gather_examples(valid_origins, example_indices, settings.lookback)
    x = impute_missing_values(x, settings.imputation_season)
    error_weights, y = error_weights * ~np.isnan(y), np.nan_to_num(y)
    for prior_season in {0, 1, settings.imputation_season}:
        prior_settings = replace(settings, prior_season=prior_season)
        solutions = _solve_for_penalties(equations, prior_settings, PENALTIES)
        for penalty, weights in zip(PENALTIES, solutions, strict=True):
            error = float(np.square((x @ weights - y) * error_weights).sum())
            yield _Trial(error, replace(prior_settings, penalty=penalty), weights)


def _build_normal_equations(
    scaler: ExampleScaler, origins: OriginIndex, settings: RidgeSettings
) -> _NormalEquations:
    lookback, season = settings.lookback, settings.imputation_season
    example_indices = origins.sample_examples(MAX_TRAINING_EXAMPLES)
    products = np.zeros((lookback, lookback + settings.horizon))
    for start in range(0, len(example_indices), EXAMPLES_PER_CHUNK):
        chunk = example_indices[start : start + EXAMPLES_PER_CHUNK]
        x, y, weights = scaler.gather_examples(origins, chunk, lookback)
        # Down-weight windows with imputed values in `x` or `y`.
        weights = weights * ((~np.isnan(x)).mean(1) ** 2 * (~np.isnan(y)).mean(1) ** 4)[:, None]
        windows = np.concatenate([impute_missing_values(x, season), y], axis=1)
        weighted_windows = impute_missing_values(windows, season) * weights
        products += weighted_windows[:, :lookback].T @ weighted_windows
    gram_matrix, cross_products = np.split(products, [lookback], axis=1)
    eigenvalues, eigenvectors = np.linalg.eigh(gram_matrix)
    return _NormalEquations(gram_matrix, eigenvalues, eigenvectors, cross_products)


def _solve_for_penalties(
    equations: _NormalEquations, settings: RidgeSettings, penalties: Sequence[float]
) -> Iterator[RidgeWeights]:
    gram_matrix, eigenvalues, eigenvectors, cross_products = equations
    prior_weights = settings.make_prior_weights()
    mean_eigenvalue = eigenvalues.mean() or 1.0
    projections = eigenvectors.T @ (cross_products - gram_matrix @ prior_weights)
    for penalty in penalties:
        coefficients = projections / (eigenvalues + penalty * mean_eigenvalue)[:, None]
        yield (prior_weights + eigenvectors @ coefficients).astype(np.float32)
