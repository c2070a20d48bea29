"""Tests of the labels, probabilities and input validation of `Classifier`."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

import tcnjax
from tcnjax import Classifier, DataError, SettingsError
from tests.helpers import make_tone_recordings
from tests.unit.estimators.supervised.helpers import (
    CLASS_INDICES,
    CLASS_NAMES,
    LABELS,
    RECORDINGS,
    make_classifier,
)

pytestmark = pytest.mark.xdist_group("supervised")


def test_classifier_predicts_labels_of_unseen_recordings(fitted_classifier):
    x, class_indices = make_tone_recordings(40, seed=1)
    assert list(fitted_classifier.classes_) == ["=fast", "slow"]
    assert fitted_classifier.score(x, CLASS_NAMES[class_indices]) > 0.95
    probabilities = fitted_classifier.predict_proba(x)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    most_probable_labels = fitted_classifier.classes_[probabilities.argmax(1)]
    assert (most_probable_labels == fitted_classifier.predict(x)).all()


@pytest.mark.parametrize(
    "classes",
    [(True, False), (-3, 2**60), (0.5, 2.0), (1, "one"), (("a", 1), ("b", 2)), (b"a", b"b")],
    ids=str,
)
def test_loaded_classifier_predicts_labels_of_any_type(classes, tmp_path):
    y = [classes[index] for index in CLASS_INDICES]
    make_classifier().fit(RECORDINGS, y).save(tmp_path)
    assert tcnjax.load(tmp_path).predict(RECORDINGS).tolist() == y


def test_prediction_is_independent_of_other_recordings_in_batch(fitted_classifier):
    x = [
        RECORDINGS[0, :7],
        RECORDINGS[1],
        np.tile(RECORDINGS[2], (2, 1))[:-3],
        np.tile(RECORDINGS[3], (100, 1)),
    ]
    expected = [fitted_classifier.predict_proba([recording])[0] for recording in x]
    np.testing.assert_allclose(fitted_classifier.predict_proba(x), expected, atol=1e-5)
    assert fitted_classifier.predict(x[1:]).tolist() == LABELS[1:4].tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("class_weight", "sample_weights_by_class", "expected_probability"),
    [
        (None, None, 0.25),
        ("balanced", None, 0.5),
        ({True: 9}, None, 0.75),
        (None, (1e-9, 9e-9), 0.75),
    ],
    ids=["unweighted", "balanced", "class-weight", "sample-weight"],
)
def test_identical_inputs_get_weighted_class_frequency(
    class_weight, sample_weights_by_class, expected_probability
):
    x, y = np.tile(RECORDINGS[:1], (60, 1, 1)), np.arange(60) % 4 == 0
    sample_weight = None
    if sample_weights_by_class is not None:
        sample_weight = np.take(sample_weights_by_class, y.astype(int))
    classifier = Classifier(
        tcnjax.TCN((8,)),
        steps=60,
        ensemble=1,
        validation=0,
        augment=False,
        class_weight=class_weight,
    )
    probability = classifier.fit(x, y, sample_weight).predict_proba(x[:1])[0, 1]
    assert probability == pytest.approx(expected_probability, abs=0.07)


def test_recordings_with_zero_weight_do_not_affect_model(fitted_classifier):
    x = np.concatenate([RECORDINGS, 1e6 * RECORDINGS[:5]])
    y = np.append(LABELS, LABELS[1:6])
    classifier = make_classifier().fit(x, y, sample_weight=np.arange(65) < 60)
    np.testing.assert_allclose(
        classifier.predict_proba(RECORDINGS), fitted_classifier.predict_proba(RECORDINGS), atol=1e-5
    )


@pytest.mark.slow
def test_validation_prevents_overconfidence_on_random_labels():
    x, _ = make_tone_recordings(200)
    y = np.random.default_rng(0).integers(2, size=200)
    classifier = make_classifier(validation=0.3).fit(x[:100], y[:100])
    assert log_loss(y[100:], classifier.predict_proba(x[100:])) < 0.73


@pytest.mark.slow
def test_time_budget_shortens_schedule_and_skips_members():
    classifier = make_classifier(steps=120_000, ensemble=4, time_budget=1).fit(RECORDINGS, LABELS)
    assert len(classifier.members_) == 1
    assert classifier.history_[0][-1]["step"] == 120_000
    assert len(classifier.history_[0]) < 12


@pytest.mark.parametrize(
    ("x", "y", "error_pattern"),
    [
        (RECORDINGS, LABELS[:-1], "entry for each of 60"),
        (RECORDINGS[0, :, 0], LABELS, r"got shape \(24,\)"),
        ([], [], "X must be"),
        ([RECORDINGS[0], RECORDINGS[1, :, :1]], [0, 1], "recording 1 has 1 features"),
        ([RECORDINGS[0], RECORDINGS[1, :0]], [0, 1], "recording 1 is empty"),
        ([RECORDINGS[0], RECORDINGS[1] * np.nan], [0, 1], "recording 1 contains only missing"),
        ([RECORDINGS[0], RECORDINGS[1] * np.inf], [0, 1], "infinite"),
        (RECORDINGS, np.zeros(60), "two classes"),
        (RECORDINGS, RECORDINGS[:, 0, 0], "use regression"),
        (RECORDINGS[:2], ["a", None], "label 1 is missing"),
        (RECORDINGS[:2], [[0] * 24, [1] * 5], "24 steps but 5 targets"),
    ],
)
def test_fit_rejects_invalid_data(x, y, error_pattern):
    with pytest.raises(DataError, match=error_pattern):
        make_classifier().fit(x, y)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("model", "tnc"),
        ("steps", 0),
        ("validation", 1.5),
        ("class_weight", {"x": 2}),
        ("time_budget", 0),
    ],
)
def test_fit_error_names_invalid_setting(name, value):
    with pytest.raises(SettingsError, match=name):
        Classifier(**{name: value}).fit(RECORDINGS, LABELS)
