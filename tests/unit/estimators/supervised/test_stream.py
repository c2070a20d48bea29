"""Tests of `PredictionStream`."""

import copy
from itertools import pairwise

import numpy as np
import pytest

from tests.unit.estimators.supervised.helpers import CLASS_INDICES, LABELS, RECORDINGS

pytestmark = pytest.mark.xdist_group("supervised")


def test_stream_equals_predict_on_last_window_at_100_times_training_length(fitted_classifier):
    stream = fitted_classifier.stream()
    history = np.concatenate([*RECORDINGS, *RECORDINGS[:45]])
    window_length = RECORDINGS.shape[1]
    # The first 30 updates are single samples, and the others are chunks of 97.
    for start, stop in pairwise([*range(30), *range(30, len(history), 97)]):
        label = stream.update(history[start] if stop == start + 1 else history[start:stop])
        window = history[None, max(stop - window_length, 0) : stop]
        expected = fitted_classifier.predict_proba(window)[0]
        np.testing.assert_allclose(stream.outputs, expected, atol=1e-5)
        assert label == fitted_classifier.predict(window)[0]


def test_stream_keeps_its_model_when_estimator_is_refitted(fitted_classifier):
    classifier = copy.copy(fitted_classifier)
    stream = classifier.stream()
    expected = classifier.predict_proba(RECORDINGS[:1])[0]
    classifier.fit(RECORDINGS, CLASS_INDICES)
    assert stream.update(RECORDINGS[0]) == LABELS[0]
    np.testing.assert_allclose(stream.outputs, expected, atol=1e-5)
    assert classifier.stream().update(RECORDINGS[0]) == CLASS_INDICES[0]
