"""Tests of length bucketing."""

import numpy as np
import pytest

import tcnjax
from tcnjax.training import buckets, scoring, totals, train_step
from tests.helpers import assert_close, get_devices, make_normal_array


@pytest.mark.parametrize(
    ("head", "parallel", "device_count"),
    [
        pytest.param(tcnjax.StepHead(tcnjax.TCN((3,), 2), 1), "jit", 1, id="per-step"),
        pytest.param(
            tcnjax.ClassHead(tcnjax.RNN(3, norm="batch"), 2),
            "pmap",
            2,
            id="batch-norm-pmap",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_buckets_are_traced_once_and_preserve_result(head, parallel, device_count, monkeypatch):
    lengths = np.append(np.arange(90) % 9 + 1, np.arange(10, 201, 5))
    x = make_normal_array(0, len(lengths), 200, 2)
    examples = tcnjax.Examples(x, x[..., :1] if head.per_step else lengths % 2, lengths)
    settings = tcnjax.TrainSettings(epochs=2, batch_size=2, optimizer="sgd")
    traced_lengths = []

    def record_length(head, variables, batch, *args, **kwargs):
        traced_lengths.append(batch.x.shape[1])
        return totals.compute_local_totals(head, variables, batch, *args, **kwargs)

    def train_and_get_variables():
        traced_lengths.clear()
        data, devices = (examples, examples), get_devices(device_count)
        return tcnjax.train(head, data, settings, parallel=parallel, devices=devices).variables

    for module in (train_step, scoring):
        monkeypatch.setattr(module, "compute_local_totals", record_length)
    # A run this small uses no buckets, so training and scoring each trace only the padded length.
    expected = train_and_get_variables()
    assert traced_lengths == [200, 200]

    monkeypatch.setattr(buckets, "MIN_OPERATIONS_SAVED_PER_BUCKET", 0)
    assert_close(train_and_get_variables(), expected)
    assert traced_lengths == [25, 50, 100, 200] * 2
