"""Tests of `Forecaster.backtest`."""

import copy

import numpy as np
import pandas as pd
import pytest

from tcnjax import DataWarning
from tcnjax.estimators.forecasting.backtest import resolve_start_rows
from tcnjax.estimators.forecasting.inputs import Covariates
from tcnjax.estimators.forecasting.preprocessing import prepare_series
from tests.unit.estimators.forecasting.helpers import FORECASTER_MARKS, SERIES, make_forecaster

pytestmark = FORECASTER_MARKS


def test_backtest_equals_predict_at_every_origin_after_training(fitted_forecaster):
    scores = fitted_forecaster.backtest(SERIES[:1020])
    assert scores["windows"].tolist() == [15] * 4

    values, season = SERIES.to_numpy(), fitted_forecaster.fitted_.seasons[0]
    errors_by_method = {"model": [], "naive": [], "seasonal_naive": []}
    for origin in range(1000, 1015):
        targets = values[origin : origin + 6]
        forecast = fitted_forecaster.predict(SERIES[:origin]).to_numpy()
        errors_by_method["model"].append(forecast - targets)
        errors_by_method["naive"].append(values[origin - 1] - targets)
        errors_by_method["seasonal_naive"].append(values[origin - season :][:6] - targets)
    for method, errors in errors_by_method.items():
        assert scores.loc[method, "mae"] == pytest.approx(np.abs(errors).mean(), rel=1e-4)
        assert scores.loc[method, "mse"] == pytest.approx(np.square(errors).mean(), rel=1e-4)


def test_quantiles_are_calibrated_and_model_outperforms_seasonal_naive(fitted_forecaster):
    scores = fitted_forecaster.backtest(SERIES)
    assert scores.loc["model", "coverage_0.1"] == pytest.approx(0.1, abs=0.04)
    assert scores.loc["model", "coverage_0.9"] == pytest.approx(0.9, abs=0.04)
    assert scores.loc["model", "mae"] < 0.9 * scores.loc["seasonal_naive", "mae"]


def test_backtest_of_array_starts_after_training_rows(fitted_forecaster):
    assert fitted_forecaster.backtest(SERIES.to_numpy())["windows"].iloc[0] == 495


def test_backtest_of_continuation_uses_training_series_as_history(fitted_forecaster):
    with pytest.warns(DataWarning, match="continues the training data"):
        scores = fitted_forecaster.backtest(SERIES[1000:])
    pd.testing.assert_frame_equal(scores, fitted_forecaster.backtest(SERIES))


def test_backtest_after_gap_skips_first_lookback_rows(fitted_forecaster):
    with pytest.warns(DataWarning, match="first 48 rows are not scored"):
        scores = fitted_forecaster.backtest(SERIES[1200:])
    assert scores["windows"].iloc[0] == 300 - 48 - 5


def test_backtest_of_training_series_fits_copy_on_earlier_rows(fitted_forecaster):
    with pytest.warns(DataWarning, match="a copy is trained"):
        scores = fitted_forecaster.backtest(SERIES[:1000])
    expected = make_forecaster().fit(SERIES[:800]).backtest(SERIES[:1000])
    pd.testing.assert_frame_equal(scores, expected)


def test_start_fraction_resolves_to_same_time_in_all_series():
    all_series, _ = prepare_series([SERIES[:600], SERIES[400:800]], Covariates(), horizon=6)
    assert resolve_start_rows(0.7, all_series).tolist() == [550, 150]


def test_backtest_without_training_ignores_changed_settings(fitted_forecaster):
    forecaster = copy.copy(fitted_forecaster).set_params(steps=0, horizon=3)
    expected = fitted_forecaster.backtest(SERIES[:1020])
    pd.testing.assert_frame_equal(forecaster.backtest(SERIES[:1020]), expected)


@pytest.mark.slow
def test_backtest_trains_copy_with_current_horizon(fitted_forecaster):
    forecaster = copy.copy(fitted_forecaster).set_params(horizon=3)
    with pytest.warns(DataWarning, match="a copy is trained"):
        scores = forecaster.backtest(SERIES[:1000])
    assert scores["windows"].iloc[0] == 200 - 2
