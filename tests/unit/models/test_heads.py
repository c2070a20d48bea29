"""Tests of the outputs, streaming and input validation of the heads."""

import jax
import numpy as np
import pytest

import tcnjax
from tests.helpers import assert_close, make_normal_array

MODEL = tcnjax.TCN((4, 4), 2)
X, LENGTHS = make_normal_array(0, 2, 6, 3), np.array([6, 4])
TOKENS = np.array([[0, 1, 2, 3, 4, 5], [6, 5, 4, 3, -1, 99]])  # The invalid tokens are padding.
KEY = jax.random.key(0)


@pytest.mark.parametrize(
    "head", [tcnjax.ClassHead(MODEL, 5), tcnjax.ValueHead(MODEL, 5)], ids=["class", "value"]
)
def test_last_step_head_decodes_last_output_in_call_and_stream(head):
    variables = head.init(KEY, X)
    params = variables["params"]
    last_outputs = MODEL.apply({"params": params["model"]}, X)[np.arange(2), LENGTHS - 1]
    expected = last_outputs @ params["readout"]["kernel"] + params["readout"]["bias"][None]
    assert_close(head.apply(variables, X, LENGTHS), expected)
    streamed_y, _ = head.apply(variables, X, method="stream")
    assert_close(streamed_y[np.arange(2), LENGTHS - 1], expected)


@pytest.mark.parametrize(
    ("head", "x"),
    [
        pytest.param(tcnjax.StepHead(MODEL, 7), X, id="step", marks=pytest.mark.slow),
        pytest.param(
            tcnjax.TokenHead(MODEL, 7, embedding=3), TOKENS, id="token", marks=pytest.mark.slow
        ),
        pytest.param(tcnjax.TokenHead(MODEL, 7, tied=True), TOKENS, id="tied"),
    ],
)
def test_per_step_head_masks_padding_and_matches_stream(head, x):
    variables = jax.tree.map(lambda leaf: leaf + 0.1, head.init(KEY, x, LENGTHS))
    y = head.apply(variables, x, LENGTHS)
    assert y.shape == (2, 6, 7)
    assert y[1, :4].all()
    assert not y[1, 4:].any()
    first_y, state = head.apply(variables, x[:, :3], method="stream")
    second_y, _ = head.apply(variables, x[:, 3:], state, LENGTHS - 3, method="stream")
    assert_close(np.concatenate([first_y, second_y], axis=1), y)


def test_tied_token_head_reuses_embedding_as_output_layer():
    head = tcnjax.TokenHead(MODEL, 7, tied=True)
    assert set(head.init(KEY, TOKENS[:1])["params"]) == {"model", "embed", "bias"}
    with pytest.raises(tcnjax.SettingsError, match="must equal the model's output width, 4,"):
        head.clone(embedding=3).init(KEY, TOKENS[:1])


@pytest.mark.parametrize(
    ("x", "message"), [(TOKENS, "from 0 to 6, got -1"), (X, r"\[batch, time\]")]
)
def test_token_head_rejects_invalid_tokens(x, message):
    with pytest.raises(tcnjax.DataError, match=message):
        tcnjax.TokenHead(MODEL, 7).init(KEY, x)
