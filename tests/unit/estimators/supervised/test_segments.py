"""Tests of `SegmentExamples`."""

from dataclasses import replace

import numpy as np
import pytest

from tcnjax.estimators.supervised.segments import SegmentExamples, SegmentIndex

EXAMPLES = SegmentExamples(
    steps=np.arange(12, dtype=np.float32).reshape(6, 2),
    segments=SegmentIndex(np.arange(6), np.arange(6), np.ones(6, int)),
    window_length=1,
    targets=np.arange(6),
    weights=np.ones(6),
    per_step=False,
)


@pytest.mark.parametrize(
    "changes",
    [{"window_length": 2}, {"per_step": True}, {"steps": EXAMPLES.steps.reshape(12, 1)}],
    ids=["window-length", "per-step", "shape"],
)
def test_fingerprint_distinguishes_examples_with_equal_bytes(changes):
    assert replace(EXAMPLES, **changes).fingerprint() != EXAMPLES.fingerprint()
