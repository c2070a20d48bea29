"""Tests of `tcnjax.generate`."""

import jax
import numpy as np
import pytest

import tcnjax
from tests.unit.models.language_cases import MODEL, TOKENS, VOCABULARY_SIZE


@pytest.mark.parametrize("loss", ["softmax", pytest.param("sigmoid", marks=pytest.mark.slow)])
def test_sample_frequencies_match_predicted_probabilities(loss):
    sample_count, temperature = 4000, 0.5
    if loss == "softmax":
        head = tcnjax.LanguageHead(MODEL, VOCABULARY_SIZE)
        prompt = np.tile(TOKENS[:5], (sample_count, 1))
    else:
        head = tcnjax.StepHead(MODEL, VOCABULARY_SIZE, loss)
        prompt = np.ones((sample_count, 5, VOCABULARY_SIZE))
    # Doubled weights move the predicted distribution away from the uniform one.
    variables = jax.tree.map(lambda leaf: 2 * leaf, head.init(jax.random.key(0), prompt[:1]))
    samples = tcnjax.generate(head, variables, prompt, 2, temperature=temperature)[:, 0]
    logits = head.apply(variables, prompt[:1])[0, -1] / temperature
    if loss == "softmax":
        probabilities = jax.nn.softmax(logits)
        frequencies = np.bincount(samples, minlength=VOCABULARY_SIZE) / sample_count
    else:
        probabilities, frequencies = jax.nn.sigmoid(logits), samples.mean(0)
    np.testing.assert_allclose(frequencies, probabilities, atol=0.03)
    assert np.ptp(probabilities) > 0.2


@pytest.mark.parametrize(
    ("head", "prompt", "message"),
    [
        (tcnjax.ClassHead(MODEL, 2), [[1]], "must be a TokenHead"),
        (tcnjax.LanguageHead(MODEL, 11), [[11]], "from 0 to 10"),
        (tcnjax.LanguageHead(MODEL, 11), [[]], "at least one step"),
        (tcnjax.StepHead(MODEL, 3, "sigmoid"), [[[1, 0]]], r"\[batch, time, 3\]"),
    ],
)
def test_generate_rejects_invalid_head_or_prompt(head, prompt, message):
    with pytest.raises(tcnjax.TcnjaxError, match=message):
        tcnjax.generate(head, {}, prompt, 3)
