"""Tests of how `Forecaster.fit` uses validation rows, missing values, covariates and seasons."""

import numpy as np
import pandas as pd
import pytest

from tcnjax import DataError, DataWarning, Forecaster
from tests.helpers import SMALL_ESTIMATOR_SETTINGS
from tests.unit.estimators.forecasting.helpers import (
    FORECASTER_MARKS,
    NOISELESS_SERIES,
    SERIES,
    TIMES,
    make_forecaster,
)

pytestmark = FORECASTER_MARKS


def test_validation_rows_do_not_affect_scaler():
    shifted_series = SERIES[:1000].copy()
    shifted_series[800:] += 1e3
    expected = make_forecaster(refit=False).fit(SERIES[:1000]).fitted_.scaler
    assert make_forecaster(refit=False).fit(shifted_series).fitted_.scaler == expected


@pytest.mark.slow
def test_forecasts_are_finite_with_missing_values():
    is_missing = np.random.default_rng(1).random((1000, 2)) < 0.2
    incomplete_series = SERIES[:1000].mask(is_missing).drop(TIMES[300:500])
    with pytest.warns(DataWarning, match="200 steps are missing"):
        forecaster = make_forecaster().fit(incomplete_series)
    assert (abs(forecaster.predict() - NOISELESS_SERIES[1000:1006]).max() < [15, 0.3]).all()
    with pytest.warns(DataWarning, match="no value in its last 48"):
        assert np.isfinite(forecaster.predict(SERIES[:60] * np.nan)).all(axis=None)
    for history in (SERIES[:1], SERIES[:60] * 0):
        assert np.isfinite(forecaster.predict_quantiles(history)).all(axis=None)


def make_shop_series(sale_effect, rng):
    """Returns a table in which "sold" is `sale_effect` during a sale, plus the previous "lead"."""
    sale, lead = rng.choice(["no", "yes"], 1210), rng.normal(size=1210)
    sold = sale_effect * (sale == "yes") + np.roll(lead, 1) + 0.05 * rng.normal(size=1210)
    return pd.DataFrame({"sold": sold, "sale": sale, "lead": lead, "sale_effect": sale_effect})


@pytest.mark.slow
def test_forecast_uses_every_covariate_role_without_leaking_past_covariate():
    rng = np.random.default_rng(1)
    shops = [make_shop_series(2.0, rng), make_shop_series(-2.0, rng)]
    forecaster = make_forecaster(horizon=2, lookback=8, steps=600, batch_size=32, quantiles=None)
    training_series = [shop[:1000] for shop in shops]
    forecaster.fit(training_series, past="lead", future="sale", static="sale_effect")

    # The second step depends on a "lead" after the origin, so the optimal MSE is 0.5.
    mse = forecaster.backtest(shops)["mse"]
    assert 0.4 < mse["model"] < 0.85
    assert mse["linear"] > 1.7

    future_with_sale = pd.DataFrame({"sale": ["yes"] * 2})
    with_sale = forecaster.predict(future=future_with_sale)
    without_sale = forecaster.predict(future=pd.DataFrame({"sale": ["no"] * 2}))
    assert (with_sale[0] - without_sale[0]).min().item() > 1
    assert (with_sale[1] - without_sale[1]).max().item() < -1
    from_explicit_history = forecaster.predict(training_series[0], future=future_with_sale)
    assert (from_explicit_history - without_sale[0]).min().item() > 1

    with pytest.raises(DataError, match="'sale' are required for the 2 steps"):
        forecaster.predict()
    with pytest.raises(DataError, match="has no column 'sold'"):
        forecaster.predict(shops[0][["lead"]], future=shops[0][["sale"]], static={"sale_effect": 2})


@pytest.mark.slow
def test_season_and_lookback_are_inferred_without_time_index():
    rng = np.random.default_rng(1)
    series = np.tile(rng.normal(size=37), 30) + 0.1 * rng.normal(size=1110)
    forecaster = Forecaster(5, **SMALL_ESTIMATOR_SETTINGS).fit(series[:-5])
    assert forecaster.fitted_.seasons[0] == 37
    assert forecaster.lookback_ % 37 == 0
    np.testing.assert_allclose(forecaster.predict(), series[-5:], atol=0.4)
