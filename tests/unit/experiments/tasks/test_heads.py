"""Tests of the heads that are specific to the papers' tasks."""

import numpy as np
import pytest

import tcnjax
from experiments.tasks.heads import CopyHead


def test_copy_head_recall_is_accuracy_on_last_ten_steps():
    targets = tcnjax.datasets.copy(length=30, examples=1).train.y
    predictions = np.where(np.arange(50) < 47, targets, 0)  # The last three digits are wrong.
    scores = CopyHead(tcnjax.RNN(2)).scores(np.eye(10)[predictions], targets)
    assert scores["recall"].mean() == pytest.approx(0.7)
