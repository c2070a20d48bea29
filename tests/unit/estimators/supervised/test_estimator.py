"""Tests of the scikit-learn interface that `Classifier` and `Regressor` share."""

import pickle
from dataclasses import FrozenInstanceError
from unittest.mock import create_autospec

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import tcnjax
from tcnjax import Classifier, Regressor
from tcnjax.estimators.supervised import estimator as estimator_module
from tests.unit.estimators.supervised.helpers import LABELS, RECORDINGS, make_classifier

pytestmark = pytest.mark.xdist_group("supervised")


def test_clone_has_equal_parameters_and_is_unfitted(fitted_classifier):
    assert clone(fitted_classifier).get_params() == fitted_classifier.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted_classifier).predict(RECORDINGS)


def test_unpickled_classifier_predicts_equal_probabilities(fitted_classifier):
    unpickled_classifier = pickle.loads(pickle.dumps(fitted_classifier))
    np.testing.assert_array_equal(
        unpickled_classifier.predict_proba(RECORDINGS), fitted_classifier.predict_proba(RECORDINGS)
    )


@pytest.mark.slow
def test_cross_val_score_accepts_pipeline():
    pipeline = make_pipeline(FunctionTransformer(np.negative), make_classifier())
    assert cross_val_score(pipeline, RECORDINGS, LABELS, cv=2).min() > 0.9


@pytest.mark.slow
def test_grid_search_refits_with_selected_parameters(fitted_classifier):
    search = GridSearchCV(
        clone(fitted_classifier), {"random_state": [1, 2]}, cv=2, scoring="roc_auc"
    )
    assert search.fit(RECORDINGS, LABELS).best_score_ > 0.9
    assert not np.array_equal(
        search.predict_proba(RECORDINGS), fitted_classifier.predict_proba(RECORDINGS)
    )


def test_methods_accept_x_and_y_as_keywords(fitted_classifier):
    classifier = make_classifier().fit(X=RECORDINGS, y=LABELS)
    np.testing.assert_array_equal(
        classifier.predict_proba(X=RECORDINGS), fitted_classifier.predict_proba(RECORDINGS)
    )
    assert classifier.predict(X=RECORDINGS).tolist() == LABELS.tolist()
    assert classifier.score(X=RECORDINGS, y=LABELS) == 1


@pytest.mark.parametrize("estimator_class", [Classifier, Regressor])
def test_metadata_requests_exclude_x_and_y(estimator_class):
    routing = estimator_class().get_metadata_routing()
    assert set(routing.fit.requests) == {"sample_weight", "groups", "folder"}
    assert set(routing.score.requests) == {"sample_weight"}
    assert not routing.predict.requests
    assert not routing.predict_proba.requests


def test_cross_validate_routes_sample_weight_and_groups_to_fit(fitted_classifier, monkeypatch):
    fit_mock = create_autospec(
        estimator_module.fit_supervised_model, return_value=fitted_classifier.fitted_
    )
    monkeypatch.setattr(estimator_module, "fit_supervised_model", fit_mock)
    sample_weight, groups = np.linspace(1, 2, 60), np.arange(60) // 6
    splitter = KFold(2)
    with sklearn.config_context(enable_metadata_routing=True):
        classifier = make_classifier().set_fit_request(sample_weight=True, groups=True)
        classifier.set_score_request(sample_weight=False)
        metadata = {"sample_weight": sample_weight, "groups": groups}
        cross_validate(
            classifier, RECORDINGS, LABELS, cv=splitter, params=metadata, error_score="raise"
        )

    splits = splitter.split(RECORDINGS)
    for call, (train_indices, _) in zip(fit_mock.call_args_list, splits, strict=True):
        _, _, routed_weight, routed_groups, *_ = call.args
        np.testing.assert_array_equal(routed_weight, sample_weight[train_indices])
        np.testing.assert_array_equal(routed_groups, groups[train_indices])


def test_fitted_model_is_frozen(fitted_classifier):
    model = fitted_classifier.fitted_
    with pytest.raises(FrozenInstanceError):
        model.classes = model.classes
    with pytest.raises(FrozenInstanceError):
        model.transforms.encoder = model.transforms.encoder
    with pytest.raises(FrozenInstanceError):
        model.ensemble.members = model.ensemble.members


def test_numpy_scalar_settings_are_saved_and_loaded(tmp_path):
    classifier = make_classifier(
        features=np.int64(8), steps=np.int64(60), random_state=np.int64(1), augment=np.True_
    )
    classifier.fit(RECORDINGS, LABELS).save(tmp_path)
    loaded_classifier = tcnjax.load(tmp_path)
    assert loaded_classifier.get_params() == classifier.get_params()
    np.testing.assert_array_equal(
        loaded_classifier.predict_proba(RECORDINGS), classifier.predict_proba(RECORDINGS)
    )
