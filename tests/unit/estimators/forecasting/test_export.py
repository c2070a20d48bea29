"""Tests of the exported window function of a forecaster."""

import json

import numpy as np
from jax import export

from tests.unit.estimators.forecasting.helpers import FORECASTER_MARKS, SERIES

pytestmark = FORECASTER_MARKS


def test_exported_window_function_equals_predict(fitted_forecaster, tmp_path):
    fitted_forecaster.export(tmp_path / "artifact")
    forecast_window = export.deserialize(bytearray((tmp_path / "artifact").read_bytes())).call
    cycles = json.loads((tmp_path / "artifact.json").read_text())["cycles"]

    # An export computes in float32, which cannot resolve the variation of "load" around 1e9.
    history = np.float32(SERIES[952:1000] - [1e9, 0])
    unknown_phases = np.full((6, len(cycles)), np.nan, np.float32)
    forecast = forecast_window(history[None], unknown_phases[None])[0]
    expected = np.dstack(
        [fitted_forecaster.predict(history), fitted_forecaster.predict_quantiles(history)]
    )
    np.testing.assert_allclose(forecast, expected, atol=1e-3)
