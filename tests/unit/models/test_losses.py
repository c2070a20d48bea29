"""Tests of the loss functions of the heads."""

import numpy as np
import pytest

import tcnjax


@pytest.mark.parametrize(
    ("loss", "targets", "expected"),
    [
        ("softmax", [1], {"loss": np.log(4 / 3), "accuracy": 1}),
        ("squared", [[1.0, np.log(3)]], {"loss": 0.5, "mse": 0.5}),
        ("sigmoid", [[1.0, 0.0]], {"loss": np.log(8), "nll": np.log(8)}),
    ],
)
def test_scores_match_closed_form_values(loss, targets, expected):
    head = tcnjax.ValueHead(tcnjax.TCN((4, 4), 2), 2, loss)
    scores = head.scores(np.float32([[0, np.log(3)]]), np.array(targets))
    assert {name: values[0] for name, values in scores.items()} == pytest.approx(expected)
