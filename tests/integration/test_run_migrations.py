"""Tests that directories in run format 1 open and resume.

Each fixture is the directory of a finished run, without its last checkpoint.
"""

import json
import shutil

import chex
import numpy as np
import pytest

import tcnjax
from tests.helpers import FIXTURES_DIRECTORY, assert_close
from tests.integration.corpus_run import CORPUS, WINDOWS, train_on_corpus

RECORDINGS = (np.arange(16 * 6 * 2, dtype=np.float32) % 7 / 4).reshape(16, 6, 2)


@pytest.fixture
def run_directory(tmp_path):
    """Returns a copy of the format 1 directory of `train_on_corpus`."""
    return shutil.copytree(FIXTURES_DIRECTORY / "run-1-corpus", tmp_path / "run")


def fit_classifier(directory, recordings=RECORDINGS):
    """Starts or resumes the fit that is stored in tests/fixtures/fit-1-classifier."""
    classifier = tcnjax.Classifier(features=2, layers=1, steps=2, ensemble=1, verbose=True)
    return classifier.fit(recordings, np.arange(16) % 2, folder=directory)


def test_finished_format_1_corpus_run_is_returned_unchanged(run_directory, capsys):
    stored_files = {path: path.read_bytes() for path in run_directory.glob("*.json")}
    stored_summary = json.loads(stored_files[run_directory / "result.json"])
    assert train_on_corpus(run_directory).summary["test"] == stored_summary["test"]
    assert not capsys.readouterr().err
    assert {path: path.read_bytes() for path in stored_files} == stored_files


@pytest.mark.slow
def test_format_1_corpus_run_resumes_to_stored_weights(run_directory, capsys):
    expected = tcnjax.load_weights(run_directory / "weights.safetensors")
    (run_directory / "result.json").unlink()
    assert_close(train_on_corpus(run_directory).variables, expected)
    assert "resuming at step 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"learning_rate": 0.1}, r"\(learning_rate was 0.002, now 0.1\)"),
        ({"data": CORPUS.windows(9, 2)}, "training data was windows of 8"),
        ({"data": WINDOWS._replace(test=WINDOWS.valid)}, "other test"),
    ],
    ids=["setting", "training-data", "test-data"],
)
def test_format_1_run_rejects_changes_to_recorded_values(run_directory, changes, expected_message):
    with pytest.raises(tcnjax.RunFolderError, match=expected_message):
        train_on_corpus(run_directory, **changes)


@pytest.mark.slow
def test_format_1_fit_directory_reopens_and_resumes(tmp_path, capsys):
    directory = shutil.copytree(FIXTURES_DIRECTORY / "fit-1-classifier", tmp_path / "fit")
    expected = tcnjax.load_weights(directory / "fit/member-0/weights.safetensors")
    chex.assert_trees_all_equal(fit_classifier(directory).members_, [expected])
    assert "step " not in capsys.readouterr().err
    with pytest.raises(tcnjax.RunFolderError, match="training data was"):
        fit_classifier(directory, RECORDINGS[::-1])

    for file_name in ("fit/done", "fit/member-0/result.json"):
        (directory / file_name).unlink()
    fit_classifier(directory)
    assert "resuming at step 1" in capsys.readouterr().err
