"""Tests of the forecasts, the persistence and the input validation of `Forecaster`."""

import copy
import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import tcnjax
from tcnjax import DataError, SettingsError
from tests.unit.estimators.forecasting.helpers import (
    FORECASTER_MARKS,
    NOISELESS_SERIES,
    SERIES,
    TIMES,
    make_forecaster,
)

pytestmark = FORECASTER_MARKS
MAX_COLUMN_ERRORS = [8, 0.16]


def test_forecast_has_units_and_times_of_training_series(fitted_forecaster):
    forecast = fitted_forecaster.predict()
    assert forecast.index.tolist() == TIMES[1000:1006].tolist()
    assert forecast.index.name == "timestamp"
    assert (abs(forecast - NOISELESS_SERIES[1000:1006]).max() < MAX_COLUMN_ERRORS).all()


def test_default_history_is_training_series(fitted_forecaster):
    actual = fitted_forecaster.predict(SERIES[:1000])
    pd.testing.assert_frame_equal(actual, fitted_forecaster.predict())


def test_history_is_sorted_by_time_and_matched_by_column_name(fitted_forecaster):
    actual = fitted_forecaster.predict(SERIES[952:1000].iloc[::-1, ::-1])
    pd.testing.assert_frame_equal(actual, fitted_forecaster.predict())


def test_history_is_not_sorted_by_integer_row_labels(fitted_forecaster):
    history = SERIES[:100].reset_index(drop=True)
    actual = fitted_forecaster.predict(history.set_axis(range(99, -1, -1)))
    pd.testing.assert_frame_equal(actual, fitted_forecaster.predict(history))


def test_quantiles_are_sorted_and_enclose_point_forecast(fitted_forecaster):
    forecast, quantiles = fitted_forecaster.predict(), fitted_forecaster.predict_quantiles()
    assert list(quantiles) == [("load", 0.1), ("load", 0.9), ("heat", 0.1), ("heat", 0.9)]
    assert (quantiles["heat", 0.1] < forecast["heat"]).all()
    assert (forecast["heat"] < quantiles["heat", 0.9]).all()


def test_array_batch_and_list_histories_give_equal_forecasts(fitted_forecaster):
    batch = np.stack([SERIES[start : start + 100] for start in (0, 7, 500)])
    forecasts = fitted_forecaster.predict(batch)
    assert forecasts.shape == (3, 6, 2)
    assert fitted_forecaster.predict_quantiles(batch).shape == (3, 6, 2, 2)
    # Differences are compared with 0, because a relative tolerance would be too large at 1e9.
    np.testing.assert_allclose(fitted_forecaster.predict(batch[1]) - forecasts[1], 0, atol=1e-3)
    np.testing.assert_allclose(fitted_forecaster.predict(list(batch)) - forecasts, 0, atol=1e-3)
    assert (abs(forecasts[2] - NOISELESS_SERIES[600:606]).max() < MAX_COLUMN_ERRORS).all()


def test_batch_of_short_histories_with_nan_equals_list(fitted_forecaster):
    batch = np.stack([SERIES[start : start + 30] for start in (0, 7, 500)])
    batch[1, 20:25, 0] = np.nan
    differences = fitted_forecaster.predict(list(batch)) - fitted_forecaster.predict(batch)
    np.testing.assert_allclose(differences, 0, atol=1e-3)


def test_predict_rejects_history_with_different_frequency(fitted_forecaster):
    with pytest.raises(DataError, match="step of 1:00:00"):
        fitted_forecaster.predict(SERIES[::24])


@pytest.mark.parametrize("method_name", ["predict", "predict_quantiles"])
def test_prediction_methods_reject_positional_covariate(method_name, fitted_forecaster):
    with pytest.raises(TypeError, match="positional argument"):
        getattr(fitted_forecaster, method_name)(SERIES[:100], SERIES[100:106])


def test_fitted_model_is_frozen(fitted_forecaster):
    model = fitted_forecaster.fitted_
    with pytest.raises(FrozenInstanceError):
        model.correction_weight = model.correction_weight
    with pytest.raises(FrozenInstanceError):
        model.tails.values = model.tails.values


def test_clone_pickle_and_save_preserve_forecaster(fitted_forecaster, tmp_path):
    assert clone(fitted_forecaster).get_params() == fitted_forecaster.get_params()
    fitted_forecaster.save(tmp_path)
    expected_quantiles = fitted_forecaster.predict_quantiles()
    for restored in (pickle.loads(pickle.dumps(fitted_forecaster)), tcnjax.load(tmp_path)):
        assert restored.get_params() == fitted_forecaster.get_params()
        pd.testing.assert_frame_equal(restored.predict_quantiles(), expected_quantiles)
        pd.testing.assert_frame_equal(restored.validation_, fitted_forecaster.validation_)


@pytest.mark.slow
def test_numpy_scalar_settings_are_saved_and_loaded(tmp_path):
    forecaster = make_forecaster(
        horizon=np.int64(3), lookback=np.int64(8), random_state=np.int64(1), steps=4
    )
    forecaster.fit(SERIES[:200]).save(tmp_path)
    loaded_forecaster = tcnjax.load(tmp_path)
    assert loaded_forecaster.get_params() == forecaster.get_params()
    pd.testing.assert_frame_equal(
        loaded_forecaster.predict(), forecaster.predict(), check_exact=True
    )


@pytest.mark.parametrize(
    ("settings", "series", "error_class", "error_pattern"),
    [
        ({"horizon": 0}, SERIES, SettingsError, "horizon"),
        ({"horizon": 10**6}, SERIES, SettingsError, "at most 4096"),
        ({"quantiles": [10, 90]}, SERIES, SettingsError, "between 0 and 1"),
        ({}, SERIES[:9], DataError, "shorten the horizon"),
        ({}, SERIES.assign(name="a"), DataError, "'name' contains text"),
        ({}, SERIES.assign(heat=np.nan), DataError, "'heat' has no values"),
        ({}, SERIES.assign(heat=np.inf), DataError, "'heat' is infinite"),
        ({}, [], DataError, "no series"),
    ],
)
def test_fit_rejects_invalid_settings_and_data(settings, series, error_class, error_pattern):
    with pytest.raises(error_class, match=error_pattern):
        make_forecaster(**settings).fit(series)


def test_failed_fit_keeps_previous_model(fitted_forecaster):
    forecaster = copy.copy(fitted_forecaster)
    with pytest.raises(DataError, match="no series"):
        forecaster.fit([])
    pd.testing.assert_frame_equal(forecaster.predict(), fitted_forecaster.predict())
