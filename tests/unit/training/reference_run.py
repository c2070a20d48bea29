"""A run of 33 steps with dropout, which the tests of run directories interrupt and resume."""

from contextlib import contextmanager
from pathlib import Path

import chex
import pytest

import tcnjax
from tcnjax.training.progress import Progress
from tests.helpers import drop_timings, get_devices, make_normal_array, read_metrics

HEAD = tcnjax.ValueHead(tcnjax.GRU(3, dropout=0.2))
X = make_normal_array(0, 60, 5, 2)
EXAMPLES = tcnjax.Examples(X, X[:, -1, 0])
DATA = tcnjax.Splits(
    EXAMPLES.take(slice(0, 43)), EXAMPLES.take(slice(43, 50)), EXAMPLES.take(slice(50, 60))
)
SETTINGS = tcnjax.TrainSettings(epochs=3, batch_size=4, learning_rate=0.02)

REFERENCE_RUN_GROUP = pytest.mark.xdist_group("reference run")
"""Keeps tests on one pytest worker, so that the run is compiled and its fixtures are built once."""


def train_in_directory(directory, data=DATA, settings=SETTINGS, head=HEAD, **options):
    """Starts or resumes the reference run in `directory`, by default on one device."""
    options.setdefault("devices", get_devices(1))
    return tcnjax.train(head, data, settings, folder=directory, **options)


def assert_runs_equal(result, expected, directory):
    """Asserts that `result` and the metrics in `directory` are bitwise equal to `expected`."""
    chex.assert_trees_all_equal(result.variables, expected.variables)
    assert drop_timings(read_metrics(directory)) == drop_timings(expected.history)


def truncate_files(directory):
    """Truncates every file under `directory` to zero bytes."""
    for path in filter(Path.is_file, directory.rglob("*")):
        path.write_bytes(b"")


@contextmanager
def call_at_step(target_step, callback):
    """Calls `callback` when a run inside the `with` block reports `target_step`."""

    def report_step(progress, step, status):
        if step == target_step:
            callback()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Progress, "report_step", report_step)
        yield


def raise_keyboard_interrupt():
    """Interrupts a run without a signal, so that it saves no additional checkpoint."""
    raise KeyboardInterrupt
