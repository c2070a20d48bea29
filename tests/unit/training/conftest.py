"""Fixtures that provide finished and interrupted directories of the reference run."""

import shutil

import pytest

from tests.helpers import read_metrics
from tests.unit.training.reference_run import (
    call_at_step,
    raise_keyboard_interrupt,
    train_in_directory,
)


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """Returns the directory and the result of an uninterrupted run."""
    directory = tmp_path_factory.mktemp("finished")
    return directory, train_in_directory(directory)


@pytest.fixture
def finished_directory(finished_run, tmp_path):
    """Returns a copy of the directory of the uninterrupted run."""
    directory, _ = finished_run
    return shutil.copytree(directory, tmp_path / "finished")


@pytest.fixture
def expected_result(finished_run):
    """Returns the result of the uninterrupted run."""
    _, result = finished_run
    return result


@pytest.fixture(scope="session")
def interrupted_run(tmp_path_factory):
    """Returns the directory of a run that stopped at step 22, at the end of its second epoch.

    Its checkpoints are those of steps 18 and 21, so the metrics file has one epoch more than the
    newest checkpoint.
    """
    directory = tmp_path_factory.mktemp("interrupted")
    with call_at_step(22, raise_keyboard_interrupt), pytest.raises(KeyboardInterrupt):
        train_in_directory(directory)
    assert len(read_metrics(directory)) == 2
    assert (directory / "checkpoints/21").exists()
    return directory


@pytest.fixture
def interrupted_directory(interrupted_run, tmp_path):
    """Returns a copy of the directory of the interrupted run, at a different path."""
    return shutil.copytree(interrupted_run, tmp_path / "interrupted")
