"""Tests of saving and reading model directories, and of the cleanup after interrupted saves."""

import os
import shutil
import threading

import numpy as np
import pytest

from tcnjax import ModelFolderError
from tcnjax.serialization import model_directory
from tcnjax.serialization.atomic_write import write_atomically
from tcnjax.serialization.model_directory import (
    check_destination,
    read_model_directory,
    write_model_directory,
)


def save_model(directory, value):
    write_model_directory(directory, {"value": value}, {"kernel": np.full(3, value)})


def list_files(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*")}


def get_weights_path(directory):
    return directory / read_model_directory(directory)[0]["weights"]


def take_snapshots_during_save(root, snapshot_root, monkeypatch):
    """Saves to `root / "model"`, and returns a copy of `root` from before each file operation.

    Each copy is the state that killing the process at that operation would leave.
    """
    snapshots = []

    def wrap_with_snapshot(operation):
        def run_operation(*arguments, **options):
            snapshots.append(shutil.copytree(root, snapshot_root / str(len(snapshots))))
            return operation(*arguments, **options)

        return run_operation

    with monkeypatch.context() as patch:
        for name in ("fsync", "replace", "rename", "unlink"):
            patch.setattr(os, name, wrap_with_snapshot(getattr(os, name)))
        save_model(root / "model", 1)
    return snapshots


@pytest.mark.parametrize("destination", ["missing", "empty", "model"])
def test_save_removes_stale_files_after_kill_at_any_operation(destination, tmp_path, monkeypatch):
    root = tmp_path / "root"
    root.mkdir()
    if destination == "empty":
        (root / "model").mkdir()
    elif destination == "model":
        save_model(root / "model", 0)
    snapshots = take_snapshots_during_save(root, tmp_path / "snapshots", monkeypatch)
    assert len({len(list_files(snapshot)) for snapshot in snapshots}) > 1
    for snapshot in snapshots:
        if destination == "model":
            manifest, arrays = read_model_directory(snapshot / "model")
            assert (arrays["kernel"] == manifest["value"]).all()
        save_model(snapshot / "model", 2)
        weights_name = get_weights_path(snapshot / "model").name
        assert list_files(snapshot) == {"model", "model/model.json", f"model/{weights_name}"}


@pytest.mark.parametrize("name", ["model", "new"])
def test_keyboard_interrupt_during_save_leaves_no_new_files(name, tmp_path, monkeypatch):
    save_model(tmp_path / "model", 0)
    expected = list_files(tmp_path)

    def interrupt_at_manifest(path, content):
        if path.name == "model.json":
            raise KeyboardInterrupt
        write_atomically(path, content)

    monkeypatch.setattr(model_directory, "write_atomically", interrupt_at_manifest)
    with pytest.raises(KeyboardInterrupt):
        save_model(tmp_path / name, 1)
    assert list_files(tmp_path) == expected


def test_save_removes_staging_directory_without_suffix(tmp_path):
    staging_directory = tmp_path / ".model.0a1b2c3d"
    save_model(staging_directory, 0)
    (staging_directory / "model.json").rename(staging_directory / ".model.json.draft")
    save_model(tmp_path / "model", 1)
    assert list(tmp_path.iterdir()) == [tmp_path / "model"]


def test_save_keeps_user_files_with_similar_names(tmp_path):
    directory = tmp_path / "model"
    save_model(directory, 0)
    previous_weights_path = get_weights_path(directory)
    shutil.copytree(directory, tmp_path / ".model.20250131")
    shutil.copy(previous_weights_path, directory / "weights-best.safetensors")
    for name in (
        "model/weights-202501311200.safetensors",
        "model/.notes.draft",
        ".model.0a1b2c3d.draft/notes.txt",
        ".other.0a1b2c3d.draft/.model.json.draft",
        ".model.deadbeef",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("user data")
    expected = list_files(tmp_path) - {f"model/{previous_weights_path.name}"}
    save_model(directory, 1)
    assert list_files(tmp_path) == expected | {f"model/{get_weights_path(directory).name}"}


def test_save_replaces_corrupt_weights(tmp_path):
    save_model(tmp_path, 0)
    get_weights_path(tmp_path).write_bytes(b"corrupt")
    save_model(tmp_path, 1)
    assert list_files(tmp_path) == {"model.json", get_weights_path(tmp_path).name}


def test_concurrent_save_does_not_remove_uncommitted_weights(tmp_path, monkeypatch):
    save_model(tmp_path, 0)
    second_save = threading.Thread(target=save_model, args=(tmp_path, 2))

    def start_second_save(path, content):
        if path.name == "model.json" and second_save.ident is None:
            second_save.start()
            second_save.join(timeout=0.5)  # Without the lock, it finishes within this timeout.
        write_atomically(path, content)

    monkeypatch.setattr(model_directory, "write_atomically", start_second_save)
    save_model(tmp_path, 1)
    second_save.join()
    assert read_model_directory(tmp_path)[0]["value"] == 2


def test_save_to_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(".", 1)
    assert read_model_directory(".")[0]["value"] == 1


@pytest.mark.parametrize(
    ("file_name", "content", "destination", "message"),
    [
        ("notes.txt", "user data", ".", "not a model directory: it has no model.json"),
        ("notes.txt", "user data", "notes.txt/model", "notes.txt is not a directory"),
        ("model.json", "{}", ".", "model.json was not written by tcnjax"),
        ("model.json", "{", ".", "model.json is corrupt"),
        ("model.json", '{"tcnjax_model_format": 2}', ".", "format 2.*newer tcnjax"),
    ],
)
def test_check_destination_rejects_other_files(file_name, content, destination, message, tmp_path):
    (tmp_path / file_name).write_text(content)
    with pytest.raises(ModelFolderError, match=f"{message}.*choose another directory"):
        check_destination(tmp_path / destination)


@pytest.mark.parametrize(
    ("pattern", "modify_content", "message"),
    [
        ("*.safetensors", lambda content: content[:-9], "safetensors is missing or corrupt"),
        ("*.safetensors", lambda content: content[:-1] + b"!", "safetensors is corrupt"),
        ("model.json", lambda content: content.replace(b"value", b"other"), "json is corrupt"),
    ],
)
def test_read_error_names_the_modified_file(pattern, modify_content, message, tmp_path):
    save_model(tmp_path, 0)
    (path,) = tmp_path.glob(pattern)
    path.write_bytes(modify_content(path.read_bytes()))
    with pytest.raises(ModelFolderError, match=message):
        read_model_directory(tmp_path)
