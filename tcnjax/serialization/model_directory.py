"""Atomic writes and verified reads of model directories.

A model directory holds a manifest, `model.json`, and the safetensors file that the manifest names.
The weights file is named by its hash, so new weights never overwrite those of the current model.
Replacing the manifest commits a save. A new directory is written under a staging name and renamed.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import filelock

from tcnjax.errors import DataError, ModelFolderError
from tcnjax.serialization.atomic_write import write_atomically
from tcnjax.serialization.schema.model import FORMAT_KEY, FORMAT_VERSION
from tcnjax.serialization.weights import deserialize_weights, serialize_weights
from tcnjax.typing import Params

Manifest: TypeAlias = dict[str, Any]
"""The parsed content of `model.json`."""

_MANIFEST_NAME = "model.json"
_WEIGHTS_NAME_PATTERN = r"weights-[0-9a-f]{12}\.safetensors"
_TEMPORARY_NAME_PATTERN = rf"\.({_WEIGHTS_NAME_PATTERN}|{re.escape(_MANIFEST_NAME)})\.draft"
_UNCOMMITTED_NAME_PATTERN = f"{_WEIGHTS_NAME_PATTERN}|{_TEMPORARY_NAME_PATTERN}"
"""Matches the files that an interrupted save can leave in a previously empty directory."""


def check_destination(directory: str | Path) -> Path:
    """Checks that a model can be saved to `directory` without overwriting unrelated files.

    Args:
        directory: A new or empty directory, or a model directory. The files of an interrupted save
            do not count as content.

    Returns:
        `directory` with `~` expanded.

    Raises:
        ModelFolderError: `directory` holds other files and no readable model, or is inaccessible.
    """
    directory = Path(directory).expanduser()
    try:
        if not directory.exists():
            _check_can_create(directory)
        elif not _has_only_uncommitted_files(directory):
            _read_manifest(directory)
    except ModelFolderError as error:
        raise ModelFolderError(f"{error}. Nothing was written; choose another directory") from None
    except OSError as error:
        raise ModelFolderError(f"cannot use {directory}: {error.strerror}") from None
    return directory


def write_model_directory(
    directory: str | Path, manifest_entries: Mapping[str, object], arrays: Params
) -> None:
    """Writes a model directory atomically, and removes the files of interrupted saves.

    Args:
        directory: A new or empty directory, or a model directory, whose model is replaced.
        manifest_entries: JSON-serializable entries for `model.json`.
        arrays: A nested dictionary of arrays for the weights file.

    Raises:
        ModelFolderError: `directory` holds other files and no model, or cannot be written.
    """
    directory = check_destination(directory)
    weights = serialize_weights(arrays)
    manifest = {
        FORMAT_KEY: FORMAT_VERSION,
        "weights": _compute_weights_name(weights),
        **manifest_entries,
    }
    manifest["sha256"] = _compute_checksum(manifest, weights)
    try:
        with _create_save_lock(directory):
            # Stale files are also removed before writing, because they may have filled the disk.
            _remove_stale_files(directory)
            try:
                _write_model(directory, manifest, weights)
            finally:
                _remove_stale_files(directory)
    except OSError as error:
        raise ModelFolderError(f"cannot write {directory}: {error.strerror}") from None


def read_model_directory(directory: str | Path) -> tuple[Manifest, Params]:
    """Reads a model directory, and verifies its checksum.

    Args:
        directory: A directory written by `write_model_directory`.

    Returns:
        The manifest without its checksum, and the nested dictionary of arrays in the weights file.

    Raises:
        ModelFolderError: A file is missing, corrupt, modified or in an unsupported format version.
    """
    directory = Path(directory).expanduser()
    manifest = _read_manifest(directory)
    # Only the base name is used, so that a manifest cannot refer to a file outside `directory`.
    weights_path = directory / Path(str(manifest.get("weights"))).name
    try:
        weights = weights_path.read_bytes()
        arrays = deserialize_weights(weights, weights_path)
    except (OSError, DataError) as error:
        raise ModelFolderError(f"{weights_path} is missing or corrupt: {error}") from None
    stored_checksum = manifest.pop("sha256", None)
    if stored_checksum != _compute_checksum(manifest, weights):
        has_intact_weights = weights_path.name == _compute_weights_name(weights)
        corrupt_path = directory / _MANIFEST_NAME if has_intact_weights else weights_path
        raise ModelFolderError(f"{corrupt_path} is corrupt: it does not match the saved checksum")
    return manifest, arrays


def _check_can_create(directory: Path) -> None:
    ancestor = next(parent for parent in directory.absolute().parents if parent.exists())
    if not ancestor.is_dir():
        raise ModelFolderError(f"cannot create {directory}: {ancestor} is not a directory")


def _has_only_uncommitted_files(directory: Path) -> bool:
    return directory.is_dir() and all(
        re.fullmatch(_UNCOMMITTED_NAME_PATTERN, entry.name) for entry in directory.iterdir()
    )


def _read_manifest(directory: Path) -> Manifest:
    """Returns the manifest in `directory`, after checking its format version."""
    path = directory / _MANIFEST_NAME
    try:
        manifest = json.loads(path.read_bytes())
    except OSError:
        raise ModelFolderError(
            f"{directory} is not a model directory: it has no {_MANIFEST_NAME}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise ModelFolderError(f"{path} is corrupt: {error}") from None
    if not isinstance(manifest, dict) or FORMAT_KEY not in manifest:
        raise ModelFolderError(
            f"{directory} is not a model directory: its {_MANIFEST_NAME} was not written by tcnjax"
        )
    if manifest[FORMAT_KEY] != FORMAT_VERSION:
        raise ModelFolderError(
            f"{path} is in model format {manifest[FORMAT_KEY]}, but this version reads format "
            f"{FORMAT_VERSION}; loading it requires a newer tcnjax"
        )
    return manifest


def _read_weights_name(directory: Path) -> str:
    """Returns the name of the current model's weights file, or "" if there is no model."""
    if not (directory / _MANIFEST_NAME).exists():
        return ""
    return str(_read_manifest(directory).get("weights"))


def _compute_weights_name(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:12]}.safetensors"


def _compute_checksum(manifest: Manifest, weights: bytes) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode() + weights).hexdigest()


def _create_save_lock(directory: Path) -> filelock.BaseFileLock:
    """Returns the lock that keeps a user's concurrent saves from removing each other's files.

    The lock file is outside `directory`, which may not exist yet and holds only the model.
    """
    # `Path.home` raises for a user without a home directory.
    home_directory = os.path.expanduser("~")  # noqa: PTH111
    key = hashlib.sha256(repr((home_directory, directory.resolve())).encode()).hexdigest()[:16]
    return filelock.FileLock(Path(tempfile.gettempdir(), f"tcnjax-save-{key}.lock"))


def _write_model(directory: Path, manifest: Manifest, weights: bytes) -> None:
    """Writes the weights and then the manifest, and removes the replaced model's weights."""
    is_new = not directory.exists()
    staging_name = f".{directory.name}.{uuid.uuid4().hex[:8]}.draft"
    output_directory = directory.with_name(staging_name) if is_new else directory
    previous_name = _read_weights_name(directory)
    write_atomically(output_directory / manifest["weights"], weights)
    write_atomically(output_directory / _MANIFEST_NAME, json.dumps(manifest, indent=1).encode())
    if is_new:
        output_directory.rename(directory)
    # `_remove_stale_files` would keep corrupt weights, whose hash does not match their name.
    if previous_name != manifest["weights"] and re.fullmatch(_WEIGHTS_NAME_PATTERN, previous_name):
        (directory / previous_name).unlink(missing_ok=True)


def _remove_stale_files(directory: Path) -> None:
    """Removes the unreferenced weights, temporary files and staging directories of earlier saves.

    An entry that cannot be read or removed is skipped, and does not fail the save.
    """
    current_weights_name = _read_weights_name(directory)
    for path in directory.glob("*"):
        with suppress(OSError):
            if path.name != current_weights_name and _is_save_artifact(path):
                path.unlink()
    directory = directory.absolute()
    for sibling in directory.parent.glob(".*"):
        with suppress(OSError):
            if _is_staging_directory(sibling, directory.name):
                shutil.rmtree(sibling)


def _is_save_artifact(path: Path) -> bool:
    """Returns whether `path` is a save's temporary file, or a weights file named by its hash."""
    if path.is_symlink() or not path.is_file():
        return False
    if re.fullmatch(_WEIGHTS_NAME_PATTERN, path.name):
        return path.name == _compute_weights_name(path.read_bytes())
    return bool(re.fullmatch(_TEMPORARY_NAME_PATTERN, path.name))


def _is_staging_directory(path: Path, model_name: str) -> bool:
    """Returns whether `path` holds only an uncommitted save to a new directory `model_name`."""
    match = re.fullmatch(rf"\.{re.escape(model_name)}\.[0-9a-f]{{8}}(\.draft)?", path.name)
    if match is None or path.is_symlink():
        return False
    # Earlier releases named staging directories without ".draft". Such a directory is kept if it
    # holds a complete model, because it may be a user's dated backup, such as ".model.20250131".
    has_suffix = match[1] is not None
    return all(
        _is_save_artifact(entry) or (has_suffix and entry.name == _MANIFEST_NAME)
        for entry in path.iterdir()
    )
