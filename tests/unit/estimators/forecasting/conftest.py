"""The fitted forecaster that the forecasting tests share."""

import pytest

from tests.unit.estimators.forecasting.helpers import SERIES, make_forecaster


@pytest.fixture(scope="session")
def fitted_forecaster():
    """Returns a forecaster fitted on the first 1,000 rows of `SERIES`. Tests must not modify it."""
    return make_forecaster().fit(SERIES[:1000])
