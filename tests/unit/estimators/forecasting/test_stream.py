"""Tests of `ForecastStream`."""

import copy

import numpy as np
import pandas as pd
import pytest

from tcnjax import DataError
from tests.unit.estimators.forecasting.helpers import FORECASTER_MARKS, SERIES

pytestmark = FORECASTER_MARKS


def test_stream_equals_predict_after_samples_rejected_rows_and_gap(fitted_forecaster):
    stream = fitted_forecaster.stream()
    for row in range(1000, 1003):
        forecast = stream.update(SERIES.to_numpy()[row])
        pd.testing.assert_frame_equal(forecast, fitted_forecaster.predict(SERIES[: row + 1]))

    with pytest.raises(DataError, match="already past"):
        stream.update(SERIES[1002:1004])
    forecast = stream.update(SERIES.iloc[1003])
    pd.testing.assert_frame_equal(forecast, fitted_forecaster.predict(SERIES[:1004]))

    history_with_gap = SERIES[:1030].copy()
    history_with_gap[1004:1010] = np.nan
    forecast = stream.update(SERIES[1010:1030])
    pd.testing.assert_frame_equal(forecast, fitted_forecaster.predict(history_with_gap))
    pd.testing.assert_frame_equal(
        stream.predict_quantiles(), fitted_forecaster.predict_quantiles(history_with_gap)
    )


def test_update_rejects_positional_covariate(fitted_forecaster):
    with pytest.raises(TypeError, match="positional argument"):
        fitted_forecaster.stream().update(SERIES[1000:1001], SERIES[1001:1007])


def test_stream_keeps_its_model_when_estimator_is_refitted(fitted_forecaster):
    forecaster = copy.copy(fitted_forecaster)
    stream = forecaster.stream()
    expected = forecaster.predict(SERIES[:1001])
    forecaster.fit(SERIES[:800])
    assert not np.allclose(forecaster.predict(SERIES[:1001])["heat"], expected["heat"])
    pd.testing.assert_frame_equal(stream.update(SERIES[1000:1001]), expected)
