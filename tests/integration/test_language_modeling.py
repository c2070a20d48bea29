"""Tests of evaluating, training and sampling a `LanguageHead` on token corpora."""

import math

import jax
import numpy as np
import optax
import pytest

import tcnjax
from tcnjax import Corpus, LanguageHead
from tcnjax.data.token_examples import LastTokens, TokenWindows
from tcnjax.ops import softmax
from tests.unit.models.language_cases import (
    MODEL,
    TOKENS,
    VOCABULARY_SIZE,
    make_perturbed_variables,
)


@pytest.mark.parametrize("tied", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("length", "context"),
    [
        (9, 6),
        pytest.param(20, 7, marks=pytest.mark.slow),
        pytest.param(99, 6, marks=pytest.mark.slow),
    ],
)
def test_token_windows_score_every_token_once(tied, length, context):
    head = LanguageHead(MODEL, VOCABULARY_SIZE, tied=tied, context=context)
    variables = make_perturbed_variables(head)
    full_sequence = np.concatenate([np.zeros(context + 1, np.int32), TOKENS[:-1]])[None]
    logits = head.apply(variables, full_sequence)[0]
    loss = float(optax.softmax_cross_entropy_with_integer_labels(logits, TOKENS).mean())
    scores = tcnjax.evaluate(head, variables, TokenWindows(TOKENS, length, context), batch_size=5)
    assert scores == pytest.approx({"loss": loss, "perplexity": math.exp(loss)}, rel=1e-5)


@pytest.mark.slow
def test_head_context_may_be_shorter_but_not_longer_than_window_context():
    windows = TokenWindows(TOKENS, 9, 6)
    variables = make_perturbed_variables(LanguageHead(MODEL, VOCABULARY_SIZE))

    def evaluate_with_context(context):
        head = LanguageHead(MODEL, VOCABULARY_SIZE, context=context)
        return tcnjax.evaluate(head, variables, windows)

    assert evaluate_with_context(0) == pytest.approx(evaluate_with_context(6), rel=1e-5)
    with pytest.raises(tcnjax.SettingsError, match="never be scored"):
        evaluate_with_context(7)


@pytest.mark.slow
def test_last_token_of_each_line_is_scored_from_that_line_only():
    head = LanguageHead(MODEL, VOCABULARY_SIZE, judged_by="bits", context=4)
    variables = make_perturbed_variables(head)
    lines = [[3, 4, 5], [1, 2, 3, 4, 5, 6, 7, 8, 9]]
    passages = LastTokens.from_tokens(np.concatenate([[*line, 0] for line in lines]), 4)
    prefixes = np.array([[0] * 6 + lines[0][:-1], lines[1][:-1]])
    probabilities = jax.nn.softmax(head.apply(variables, prefixes)[:, -1])
    expected = -np.log2([probabilities[0, 5], probabilities[1, 9]]).mean()
    assert tcnjax.evaluate(head, variables, passages)["bits"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "parallel"), [(MODEL, "pmap"), (tcnjax.GRU(8), "jit")])
def test_trained_model_continues_periodic_text(model, parallel, monkeypatch):
    monkeypatch.setattr(softmax, "MAX_LOGITS_PER_BLOCK", 40)
    tokens = np.tile([1, 2, 3, 0], 200)
    corpus = Corpus(("\n", "one", "two", "three"), " ", tokens, tokens, tokens)
    head = LanguageHead(model, 4, tied=True, context=2, embedding_dropout=0.1)
    settings = tcnjax.TrainSettings(epochs=8, batch_size=8, learning_rate=0.03)
    result = tcnjax.train(head, corpus.windows(12, 2), settings, parallel=parallel)
    assert result.summary["metric"] == "perplexity"
    assert result.summary["test"] < 1.05
    prompt = [corpus.encode("one two three \n")]
    samples = tcnjax.generate(head, result.variables, prompt, 6, temperature=0)
    assert corpus.decode(samples[0]) == "one two three\none two"
