"""Tests of the trainer's GPU path, in which the host enqueues each step, on the test device."""

import chex
import numpy as np
import pytest

import tcnjax
from tcnjax.training import buckets, multi_step
from tests.helpers import assert_close, drop_timings, get_devices, make_normal_array

pytestmark = [
    pytest.mark.usefixtures("gpu_implementations"),
    pytest.mark.xdist_group("gpu_implementations"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("parallel", "device_count"), [("jit", 1), ("jit", 2), ("pmap", 2)])
def test_host_enqueued_steps_match_compiled_loop(parallel, device_count, monkeypatch):
    lengths = np.append(np.arange(40) % 5 + 1, [9, 12, 24])
    x = make_normal_array(0, len(lengths), 24, 2)
    head = tcnjax.StepHead(tcnjax.TCN((3,), 2), 1)
    examples = tcnjax.Examples(x, x[..., :1], lengths)
    settings = tcnjax.TrainSettings(epochs=2, batch_size=2, average=0.9)
    bucket_lengths = set()
    truncate_batch = multi_step.truncate_batch

    def record_bucket_length(head, batch, bucket_length):
        bucket_lengths.add(bucket_length)
        return truncate_batch(head, batch, bucket_length)

    def train_head():
        splits, devices = (examples, examples), get_devices(device_count)
        return tcnjax.train(head, splits, settings, parallel=parallel, devices=devices)

    monkeypatch.setattr(buckets, "MIN_OPERATIONS_SAVED_PER_BUCKET", 0)
    monkeypatch.setattr(multi_step, "truncate_batch", record_bucket_length)
    enqueued_result = train_head()
    assert bucket_lengths == {3, 6, 12, None}
    monkeypatch.setattr(multi_step, "is_gpu", lambda _: False)
    loop_result = train_head()
    assert_close(enqueued_result.variables, loop_result.variables)
    chex.assert_trees_all_close(
        drop_timings(enqueued_result.history), drop_timings(loop_result.history), rtol=1e-4
    )


def test_divergence_error_reports_first_non_finite_step():
    head, x = tcnjax.ValueHead(tcnjax.TCN((3,), 2)), make_normal_array(0, 64, 3, 2)
    settings = tcnjax.TrainSettings(epochs=1, batch_size=2)
    batch_numbers = iter(range(1, 99))

    def corrupt_seventh_batch(x, y, rng):
        return x, np.full_like(y, np.nan) if next(batch_numbers) == 7 else y

    splits = tcnjax.Splits(tcnjax.Examples(x, x[:, 0, 0]), None)
    with pytest.raises(tcnjax.DivergedError, match=r"at step 7\."):
        tcnjax.train(head, splits, settings, augment=corrupt_seventh_batch)
