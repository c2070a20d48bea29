"""Tests of loading corrupt model directories, and of saving estimators over existing files."""

import errno
import shutil

import pytest

import tcnjax
from tcnjax import ModelFolderError
from tcnjax.serialization import model_directory
from tcnjax.serialization.atomic_write import write_atomically
from tests.helpers import FIXTURES_DIRECTORY

pytestmark = pytest.mark.xdist_group("cli")
FORECASTER_DIRECTORY = FIXTURES_DIRECTORY / "model-1-forecaster"


@pytest.mark.parametrize(
    ("file_pattern", "modify_content", "error_pattern"),
    [
        ("*.safetensors", lambda content: content[:-9], "safetensors is missing or corrupt"),
        ("*.safetensors", lambda content: content[:-1] + b"!", "safetensors is corrupt"),
        ("model.json", lambda content: content[:-9], "model.json is corrupt"),
        (
            "model.json",
            lambda content: content.replace(b'"window": 24', b'"window": 25'),
            "model.json is corrupt",
        ),
        (
            "model.json",
            lambda content: content.replace(b'format": 1', b'format": 2'),
            "format 2.*newer tcnjax",
        ),
    ],
    ids=["truncated-weights", "modified-weights", "truncated-json", "modified-json", "new-format"],
)
def test_load_rejects_corrupt_file_or_newer_format(
    file_pattern, modify_content, error_pattern, classifier_directory, tmp_path
):
    directory = shutil.copytree(classifier_directory, tmp_path / "model")
    (path,) = directory.glob(file_pattern)
    path.write_bytes(modify_content(path.read_bytes()))
    with pytest.raises(ModelFolderError, match=error_pattern):
        tcnjax.load(directory)


def write_unless_model_json(path, content):
    """Simulates a disk that becomes full after the weights are written."""
    if path.name == "model.json":
        raise OSError(errno.ENOSPC, "No space left on device")
    write_atomically(path, content)


def test_save_is_atomic_and_keeps_user_files(classifier_directory, tmp_path, monkeypatch):
    forecaster = tcnjax.load(FORECASTER_DIRECTORY)
    directory = shutil.copytree(classifier_directory, tmp_path / "model")
    (directory / "notes.txt").write_text("user data")
    empty_directory = tmp_path / "empty"
    empty_directory.mkdir()

    with monkeypatch.context() as patch:
        patch.setattr(model_directory, "write_atomically", write_unless_model_json)
        for destination in (directory, tmp_path / "new", empty_directory):
            with pytest.raises(ModelFolderError, match="No space"):
                forecaster.save(destination)
    assert set(tmp_path.iterdir()) == {directory, empty_directory}
    assert not list(empty_directory.iterdir())
    assert len(list(directory.glob("weights-*"))) == 1
    assert isinstance(tcnjax.load(directory), tcnjax.Classifier)

    forecaster.save(directory)
    assert isinstance(tcnjax.load(directory), tcnjax.Forecaster)
    assert (directory / "notes.txt").read_text() == "user data"
    assert len(list(directory.glob("*.safetensors"))) == 1


@pytest.mark.parametrize(
    "stale_name_templates",
    [[".{weights}.draft"], ["{weights}", ".model.json.draft"]],
    ids=["killed-writing-weights", "killed-writing-json"],
)
def test_save_replaces_stale_files_of_killed_save(stale_name_templates, tmp_path):
    weights_name = next(FORECASTER_DIRECTORY.glob("weights-*")).name
    for template in stale_name_templates:
        (tmp_path / template.format(weights=weights_name)).write_bytes(b"truncated")
    tcnjax.load(FORECASTER_DIRECTORY).save(tmp_path)
    assert isinstance(tcnjax.load(tmp_path), tcnjax.Forecaster)
    assert {path.name for path in tmp_path.iterdir()} == {weights_name, "model.json"}
