"""Tests of `Regressor`."""

import numpy as np
import pytest

import tcnjax
from tests.helpers import SMALL_ESTIMATOR_SETTINGS

pytestmark = pytest.mark.xdist_group("supervised")


def test_regressor_predicts_in_target_units_before_and_after_loading(tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 12))
    y = np.stack([1e6 + x.mean(1), np.full(200, 7.0)], axis=1)
    regressor = tcnjax.Regressor(**SMALL_ESTIMATOR_SETTINGS | {"steps": 120})
    predictions = regressor.fit(X=x[:150], y=y[:150]).predict(X=x[150:])
    assert np.square(predictions[:, 0] - y[150:, 0]).mean() < 0.2 * y[:, 0].var()
    assert (predictions[:, 1] == 7).all()
    assert regressor.score(X=x[150:], y=y[150:]) > 0.8

    regressor.save(tmp_path)
    np.testing.assert_array_equal(tcnjax.load(tmp_path).predict(x[150:]), predictions)
