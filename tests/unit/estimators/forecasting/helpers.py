"""The training series and the small forecaster that the forecasting tests share."""

import numpy as np
import pandas as pd
import pytest

from tcnjax import Forecaster
from tests.helpers import SMALL_ESTIMATOR_SETTINGS

FORECASTER_MARKS = [
    pytest.mark.xdist_group("forecaster"),
    pytest.mark.filterwarnings("error::tcnjax.DataWarning"),
]
"""Runs the tests on one worker, which fits and compiles once, and fails on unexpected warnings."""

TIMES = pd.date_range("2021-03-01", periods=1500, freq="h", name="timestamp")
DAILY_WAVE = np.sin(2 * np.pi * np.arange(1500) / 24)
NOISELESS_SERIES = pd.DataFrame({"load": 1e9 + 50 * DAILY_WAVE, "heat": -DAILY_WAVE}, TIMES)
SERIES = NOISELESS_SERIES + np.random.default_rng(0).normal(size=(1500, 2)) * [5, 0.1]


def make_forecaster(**settings):
    """Returns a small unfitted forecaster for `SERIES`, whose defaults `settings` overrides."""
    defaults = SMALL_ESTIMATOR_SETTINGS | {"horizon": 6, "lookback": 48, "quantiles": (0.9, 0.1)}
    return Forecaster(**defaults | settings)
