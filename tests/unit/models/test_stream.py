"""Tests of `tcnjax.Stream`."""

import jax
import numpy as np
import pytest

import tcnjax
from tests.helpers import assert_close, make_normal_array, make_random_variables

X = make_normal_array(0, 2, 12, 3)


@pytest.mark.parametrize("name", ["tcn", pytest.param("clockwork", marks=pytest.mark.slow)])
def test_updates_match_full_pass_and_rows_reset_independently(name):
    head = tcnjax.StepHead(tcnjax.create(name, 4, 1), 2)
    variables = make_random_variables(head, 3)
    expected = np.asarray(head.apply(variables, X))
    stream = tcnjax.Stream(head, variables)
    step_outputs = [stream.update(X[:, step : step + 1].tolist()) for step in range(5)]
    assert_close(np.concatenate(step_outputs, axis=1), expected[:, :5])

    stream_copy = tcnjax.Stream(head, variables, stream.state)
    stream.reset(np.array([True, False]))
    y = stream.update(np.stack([X[0, :1], X[1, 5:6]]))  # Row 0 is at step 0, and row 1 at step 5.
    assert_close(y[:, 0], expected[[0, 1], [0, 5]])
    assert_close(stream_copy.update(X[:, 5:6]), expected[:, 5:6])
    stream.reset()
    assert_close(stream.update(X[:, :1]), expected[:, :1])


def test_rejected_chunk_leaves_state_unchanged():
    head, tokens = tcnjax.TokenHead(tcnjax.RNN(4), 5), np.array([[1, 4, 0, 2]])
    variables = head.init(jax.random.key(0), tokens)
    stream = tcnjax.Stream(head, variables)
    stream.update(tokens[:, :2])
    for chunk, lengths, message in [
        ([[5, 0]], None, "from 0 to 4"),
        ([[1, 0]], [3], "lengths must be from 0 to 2"),
        ([[1], [2]], None, "state does not match"),
    ]:
        with pytest.raises(tcnjax.DataError, match=message):
            stream.update(chunk, lengths)
    assert_close(stream.update(tokens[:, 2:]), head.apply(variables, tokens)[:, 2:])
