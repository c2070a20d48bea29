"""Tests of per-step predictions for recordings that are longer than the training window."""

import numpy as np
import pytest

from tests.unit.estimators.supervised.helpers import make_classifier

pytestmark = pytest.mark.xdist_group("supervised")


def make_switching_signal(length, seed):
    """Returns a noisy signal and its binary labels, which are constant over blocks of 20 steps."""
    labels = np.random.default_rng(seed).integers(2, size=length // 20).repeat(20)
    return labels + 0.5 * np.random.default_rng(seed).normal(size=length), labels


@pytest.mark.parametrize("model_name", ["tcn", pytest.param("ltrnn_sfm", marks=pytest.mark.slow)])
def test_per_step_classifier_is_accurate_at_100_times_training_length(model_name):
    examples = [make_switching_signal(40 + 20 * (seed % 2), seed) for seed in range(30)]
    x, y = zip(*examples, strict=True)
    classifier = make_classifier(model=model_name).fit(x, y)
    assert list(map(len, classifier.predict(x))) == list(map(len, x))

    signal, labels = make_switching_signal(6000, seed=99)
    assert classifier.score([signal], [labels]) > 0.88

    stream = classifier.stream()
    stream.update(signal)
    expected = classifier.predict_proba([signal[-60:]])[0, -1]
    assert stream.outputs == pytest.approx(expected, abs=1e-5)

    if model_name == "tcn":
        # The receptive field is shorter than a window, so the window offsets have no effect.
        probabilities = classifier.predict_proba([signal])[0]
        shifted_probabilities = classifier.predict_proba([signal[7:]])[0]
        np.testing.assert_allclose(shifted_probabilities[60:], probabilities[67:], atol=1e-5)
