"""Tests that `load_legacy_pickle` restores estimators pickled under earlier module paths."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import tcnjax
from tests.fixtures import pickle_cases
from tests.helpers import FIXTURES_DIRECTORY

FIXTURE_DIRECTORY = FIXTURES_DIRECTORY / "pickle-1-estimators"

pytestmark = pytest.mark.xdist_group("legacy pickles")


@pytest.fixture(scope="module")
def estimators():
    return tcnjax.load_legacy_pickle(FIXTURE_DIRECTORY / "estimators.pickle")


def test_legacy_pickle_restores_classes_labels_and_settings(estimators):
    classifier = estimators["pipeline"][-1]
    assert type(classifier) is tcnjax.Classifier
    assert type(classifier.head_.model) is pickle_cases.CustomCell
    assert classifier.classes_.tolist() == list(pickle_cases.Activity)
    assert type(estimators["regressor"]) is pickle_cases.CustomRegressor
    assert estimators["forecaster"].get_params()["quantiles"] == (0.1, 0.9)
    assert estimators["unfitted"].model == tcnjax.TCN((3,))
    assert estimators["unfitted"].class_weight == {"module": 2.0}


@pytest.mark.slow
@pytest.mark.parametrize("is_pickled_again", [False, True])
def test_legacy_pickle_reproduces_stored_predictions(estimators, is_pickled_again, tmp_path):
    if is_pickled_again:
        (tmp_path / "current.pickle").write_bytes(pickle.dumps(estimators))
        estimators = tcnjax.load_legacy_pickle(tmp_path / "current.pickle")
    expected = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text())
    for name, outputs in pickle_cases.compute_outputs(estimators).items():
        np.testing.assert_allclose(outputs, expected[name], rtol=1e-4, atol=1e-5, err_msg=name)


@pytest.mark.slow
def test_forecaster_from_legacy_pickle_can_be_saved(estimators, tmp_path):
    estimators["forecaster"].save(tmp_path)
    forecast = tcnjax.load(tmp_path).predict()
    pd.testing.assert_frame_equal(forecast, estimators["forecaster"].predict())
    assert forecast.index[0] == pickle_cases.SERIES.index[-1] + pd.offsets.BusinessDay()
