"""Tests of the files, validation and lock of a run directory."""

import dataclasses
import json
import resource

import pytest

import tcnjax
from tests.helpers import read_metrics
from tests.unit.training.reference_run import (
    DATA,
    HEAD,
    REFERENCE_RUN_GROUP,
    SETTINGS,
    assert_runs_equal,
    call_at_step,
    train_in_directory,
)

pytestmark = REFERENCE_RUN_GROUP


def test_finished_directory_contains_result_metrics_plot_and_weights(finished_run):
    directory, result = finished_run
    assert json.loads((directory / "result.json").read_text()) == result.summary
    assert read_metrics(directory) == result.history
    assert (directory / "curve.png").read_bytes().startswith(b"\x89PNG")
    variables = tcnjax.load_weights(directory / "weights.safetensors")
    test_mse = tcnjax.evaluate(HEAD, variables, DATA.test)["mse"]
    assert test_mse == pytest.approx(result.summary["test"])


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"settings": dataclasses.replace(SETTINGS, epochs=4)}, r"\(epochs was 3, now 4\)"),
        ({"head": tcnjax.ValueHead(tcnjax.GRU(4, dropout=0.2))}, r"\(features was 3, now 4\)"),
        ({"head": tcnjax.ValueHead(tcnjax.RNN(3, dropout=0.2))}, r"was ValueHead\(GRU\), now"),
        ({"data": DATA._replace(valid=DATA.test)}, "validation data was"),
        ({"data": DATA._replace(test=DATA.valid)}, "other test data"),
    ],
    ids=["epochs", "width", "model", "data", "test-data"],
)
def test_changed_setting_is_rejected_by_name(finished_directory, changes, expected_message):
    result_path = finished_directory / "result.json"
    original_content = result_path.read_bytes()
    with pytest.raises(tcnjax.RunFolderError, match=expected_message):
        train_in_directory(finished_directory, **changes)
    assert result_path.read_bytes() == original_content


@pytest.mark.parametrize(
    ("file_name", "content", "expected_message"),
    [
        ("result.json", "{}", "not a run directory"),
        ("settings.json", '{"format": 3, "settings": {}}', "newer tcnjax"),
        ("settings.json", "{", "corrupt"),
    ],
)
def test_unrecognized_directory_is_rejected_and_not_modified(
    tmp_path, file_name, content, expected_message
):
    (tmp_path / file_name).write_text(content)
    with pytest.raises(tcnjax.RunFolderError, match=expected_message):
        train_in_directory(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {file_name: content}


@pytest.mark.parametrize("max_file_bytes", [100, 1000], ids=["metrics", "checkpoint"])
def test_failed_write_keeps_last_valid_checkpoint(
    max_file_bytes, interrupted_directory, expected_result
):
    directory = interrupted_directory
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, hard_limit))  # Like a full disk.
    try:
        with pytest.raises(tcnjax.RunFolderError, match=r"cannot write.*checkpoint of step 21"):
            train_in_directory(directory, quiet=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
    temporary_paths = [*directory.rglob("*.draft"), *directory.rglob("*-tmp*")]
    assert not temporary_paths
    assert_runs_equal(train_in_directory(directory), expected_result, directory)


def test_locked_directory_is_rejected(expected_result, tmp_path):
    errors = []

    def start_second_run():
        with pytest.raises(tcnjax.RunFolderError) as error:
            train_in_directory(tmp_path)
        errors.append(error)

    with call_at_step(11, start_second_run):
        assert_runs_equal(train_in_directory(tmp_path), expected_result, tmp_path)
    assert errors[0].match("another run is using")
