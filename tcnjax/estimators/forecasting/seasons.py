"""Season detection, seasonal imputation and the seasonal naive forecast.

A season is a period in steps.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import signal

from tcnjax.typing import AnyArray, ArrayNamespace

MAX_AUTOCORRELATION_STEPS = 20_000
MIN_OBSERVED_STEPS = 8
NOISE_STANDARD_ERRORS = 4
"""The noise level, in standard errors of the autocorrelation of white noise, `1 / sqrt(steps)`."""

Windows = Float[AnyArray, "examples steps"]


def detect_seasons(
    columns: Sequence[Float[np.ndarray, " steps"]], max_season: int, min_prominence: float
) -> list[int]:
    """Returns the lags of the first prominent peak and the highest peak of the autocorrelation.

    Args:
        columns: The series whose autocorrelations are averaged. They may contain NaN.
        max_season: The largest lag to return.
        min_prominence: The smallest prominence of a peak. It is raised to the noise level.
    """
    # Lags beyond `max_season` are needed to measure the prominence of a peak near it.
    autocorrelation = _compute_mean_autocorrelation(columns, max_season + max_season // 4 + 2)
    step_count = sum(min(len(values), MAX_AUTOCORRELATION_STEPS) for values in columns)
    noise_level = NOISE_STANDARD_ERRORS / np.sqrt(step_count)
    lags, properties = signal.find_peaks(
        autocorrelation, height=0, prominence=max(noise_level, min_prominence)
    )
    is_in_range = lags <= max_season
    if not is_in_range.any():
        return []
    lags = lags[is_in_range]
    prominences = properties["prominences"][is_in_range]
    first_prominent_lag = lags[prominences >= prominences.max() / 2][0]
    highest_lag = lags[properties["peak_heights"][is_in_range].argmax()]
    return sorted({int(first_prominent_lag), int(highest_lag)})


def _compute_mean_autocorrelation(
    columns: Sequence[Float[np.ndarray, " steps"]], lag_count: int
) -> Float[np.ndarray, " lags"]:
    """Interpolates and detrends each column, and skips those that are short or constant."""
    total, column_count = np.zeros(lag_count), 0
    for column in columns:
        values = column[-MAX_AUTOCORRELATION_STEPS:]
        observed_steps = np.flatnonzero(~np.isnan(values))
        if len(observed_steps) < MIN_OBSERVED_STEPS or not np.ptp(values[observed_steps]):
            continue
        interpolated = np.interp(np.arange(len(values)), observed_steps, values[observed_steps])
        detrended = signal.detrend(interpolated)
        covariances = signal.correlate(detrended, detrended, method="fft")[len(values) - 1 :]
        covariances = covariances[:lag_count]
        total[: len(covariances)] += covariances / (covariances[0] or 1)
        column_count += 1
    return total / max(column_count, 1)


def compute_seasonal_profile(
    x: Windows, season: int, xp: ArrayNamespace = np
) -> Float[AnyArray, "examples season"]:
    """Returns the mean observed value at each phase, starting with the phase of the next step."""

    def sum_by_phase(values: Windows) -> Float[AnyArray, "examples season"]:
        padded = xp.pad(values, [(0, 0), (-x.shape[1] % season, 0)])
        return padded.reshape(x.shape[0], padded.shape[1] // season, season).sum(1)

    is_observed = ~xp.isnan(x)
    totals = sum_by_phase(xp.where(is_observed, x, 0))
    return totals / xp.maximum(sum_by_phase(is_observed.astype(x.dtype)), 1)


def impute_missing_values(x: Windows, season: int, xp: ArrayNamespace = np) -> Windows:
    """Replaces each NaN in the zero-mean windows `x` with a seasonal estimate.

    The estimate is the window's mean at the same phase of `season`, plus the deviation of the last
    observed value from the mean at its own phase.
    """
    is_observed, steps = ~xp.isnan(x), np.arange(x.shape[1])
    if xp is np and is_observed.all():
        return x
    profile = compute_seasonal_profile(x, season, xp)[:, (steps - len(steps)) % season]
    last_observed_steps = xp.maximum.accumulate(xp.where(is_observed, steps[None], 0), axis=1)
    residuals = xp.where(is_observed, x - profile, 0)
    return xp.where(is_observed, x, profile + xp.take_along_axis(residuals, last_observed_steps, 1))


def repeat_last_season(x: Windows, season: int, horizon: int) -> Windows:
    """Returns the seasonal naive forecast of `horizon` steps."""
    return x[:, np.arange(horizon) % season + (x.shape[1] - season)]
