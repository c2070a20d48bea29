"""Tests of `tcnjax.evaluate`."""

import dataclasses

import numpy as np
import pytest

import tcnjax
from tests.helpers import make_random_variables
from tests.unit.training.helpers import SMALL_TCN, compute_reference_loss, make_padded_examples


@pytest.mark.parametrize(
    "head", [tcnjax.ClassHead(SMALL_TCN, 2), tcnjax.StepHead(SMALL_TCN, 1)], ids=["class", "step"]
)
@pytest.mark.parametrize("parallel", ["jit", pytest.param("pmap", marks=pytest.mark.slow)])
def test_evaluate_counts_every_example_once(head, parallel):
    examples, variables = make_padded_examples(head, 23), make_random_variables(head, 2)
    scores = tcnjax.evaluate(head, variables, examples, batch_size=7, parallel=parallel)
    expected_loss, _ = compute_reference_loss(head, variables, examples)
    assert scores["loss"] == pytest.approx(float(expected_loss), rel=1e-5)
    if not head.per_step:
        is_correct = head.apply(variables, examples.x, examples.lengths).argmax(1) == examples.y
        assert scores["accuracy"] == int(is_correct.sum()) / 23


def test_evaluate_reads_but_does_not_score_context_steps():
    head = tcnjax.StepHead(SMALL_TCN, 1, context=4)
    examples, variables = make_padded_examples(head, 23), make_random_variables(head, 2)
    outputs = tcnjax.StepHead(SMALL_TCN, 1).apply(variables, examples.x, examples.lengths)
    errors = outputs - examples.y
    expected_mse = float((errors[:, 4:][examples.step_mask[:, 4:]] ** 2).mean())
    y_with_nan_context = np.where(np.arange(9)[:, None] < 4, np.nan, examples.y)
    scores = tcnjax.evaluate(head, variables, dataclasses.replace(examples, y=y_with_nan_context))
    assert scores["mse"] == pytest.approx(expected_mse, rel=1e-5)
    with pytest.raises(tcnjax.DataError, match="longer than the head's context"):
        tcnjax.evaluate(head.clone(context=9), variables, examples)
