"""Access to the files of a run directory, whose format `serialization.schema.run` defines."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import filelock
import numpy as np

from tcnjax.errors import RunFolderError
from tcnjax.serialization import migrations
from tcnjax.serialization.atomic_write import write_atomically
from tcnjax.serialization.schema import run as schema
from tcnjax.serialization.schema.run import JsonObject, MetricsRow
from tcnjax.serialization.weights import load_weights, save_weights
from tcnjax.typing import Params


class RunDirectory:
    """A context manager that creates or validates a run directory, and locks it.

    Args:
        path: A new or empty directory, or the directory of a run with the same `settings`.
        settings: The run's identity: the values that must equal the stored ones for it to resume.
        test_fingerprint: The fingerprint of the test set, for the migration of a stored result.

    Attributes:
        path: The absolute path of the directory.
        checkpoints: The run's checkpoints.

    Raises:
        RunFolderError: On entry, if the directory is locked, is not writable, or contains another
            run or unrelated files.
    """

    def __init__(
        self, path: str | Path, settings: Mapping[str, object], test_fingerprint: str | None = None
    ) -> None:
        from tcnjax.training.checkpoints import CheckpointStore  # Orbax is slow to import.

        self.path = Path(path).expanduser().resolve()  # Orbax accepts only absolute paths.
        self.checkpoints = CheckpointStore(self.path / schema.CHECKPOINTS_DIRECTORY)
        # The round trip through JSON makes the values comparable with stored ones.
        self._identity = json.loads(json.dumps(settings, default=_convert_to_json_value))
        self._test_fingerprint = test_fingerprint
        # The operating system releases the lock when its process exits.
        self._lock = filelock.FileLock(self.path / schema.LOCK_FILE, timeout=0)

    def __enter__(self) -> Self:
        try:
            # Also validate before locking, which would leave a file in an unrelated directory.
            self._validate_contents()
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            try:
                self._validate_contents()
                if not (self.path / schema.SETTINGS_FILE).exists():
                    self._write_settings()
            except BaseException:
                self._lock.release()
                raise
        except filelock.Timeout:
            raise RunFolderError(
                f"another run is using {self.path}; wait for it to end, or choose another directory"
            ) from None
        except OSError as error:
            raise RunFolderError(f"cannot use {self.path}: {error.strerror}") from error
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._lock.release()

    def save_checkpoint(
        self, step: int, arrays: schema.StoredArrays, record: schema.StoredRecord
    ) -> None:
        """Saves `arrays` and `record` as the checkpoint of `step`."""
        with self.translate_write_errors():
            self.checkpoints.save(step, arrays, record)

    def write_metrics(self, history: Sequence[MetricsRow]) -> None:
        """Replaces the metrics file with `history`. Appending would repeat rows after a resume."""
        text = "".join(json.dumps(row) + "\n" for row in history)
        with self.translate_write_errors():
            write_atomically(self.path / schema.METRICS_FILE, text.encode())

    def read_weights_and_metrics(self) -> tuple[Params, list[MetricsRow]]:
        """Returns the selected variables and the history of a finished run.

        Raises:
            RunFolderError: One of the two files is missing or corrupt.
        """
        try:
            lines = (self.path / schema.METRICS_FILE).read_bytes().splitlines()
            variables = load_weights(self.path / schema.WEIGHTS_FILE)
            return variables, [json.loads(line) for line in lines]
        except (OSError, ValueError) as error:
            raise RunFolderError(
                f"the weights or metrics in {self.path} are missing or corrupt ({error}); delete "
                f"{schema.RESULT_FILE} to finish the run again from its last checkpoint"
            ) from error

    def read_result(self) -> JsonObject | None:
        """Returns the summary of a finished run, or None if the run is unfinished."""
        summary = self._read_json(schema.RESULT_FILE)
        if summary is None:
            return None
        return migrations.migrate_run_result(summary, self._test_fingerprint)

    def write_result(
        self, summary: JsonObject, variables: Params, learning_curve_png: bytes
    ) -> None:
        """Writes `variables`, the plot, and last `summary`, which marks the run as finished."""
        with self.translate_write_errors():
            save_weights(self.path / schema.WEIGHTS_FILE, variables)
            write_atomically(self.path / schema.LEARNING_CURVE_FILE, learning_curve_png)
            self._write_json(schema.RESULT_FILE, summary)

    @contextmanager
    def translate_write_errors(self) -> Iterator[None]:
        """Converts an `OSError` to a `RunFolderError` that says where the run will resume."""
        try:
            yield
        except OSError as error:
            step = self.checkpoints.last_valid_step
            resume_point = f"the checkpoint of step {step}" if step else "the start"
            raise RunFolderError(
                f"cannot write to {self.path}: {error.strerror}. If the disk is full, free some "
                f"space; the same command then resumes from {resume_point}"
            ) from error

    def _validate_contents(self) -> None:
        """Requires the directory to be absent, empty, or that of a run with the same identity."""
        settings_file = self._read_json(schema.SETTINGS_FILE)
        if settings_file is None:
            if any(not entry.name.startswith(".") for entry in self.path.glob("*")):
                raise RunFolderError(
                    f"{self.path} is not empty and is not a run directory; choose a new or empty "
                    "directory"
                )
            return
        version, identity = settings_file.get("format"), settings_file.get("settings")
        supported_versions = migrations.SUPPORTED_RUN_FORMAT_VERSIONS
        if version not in supported_versions or not isinstance(identity, dict):
            raise RunFolderError(
                f"{self.path / schema.SETTINGS_FILE} is not in run format "
                f"{' or '.join(map(str, supported_versions))}; it was written by a newer tcnjax or "
                "by another program"
            )
        identity = migrations.migrate_run_identity(version, identity, self._identity)
        if differences := _describe_differences(identity, self._identity):
            raise RunFolderError(
                f"{self.path} contains a run with other settings ({'; '.join(differences)}). "
                "Use the stored settings to resume it, or choose another directory"
            )

    def _write_settings(self) -> None:
        self._write_json(
            schema.SETTINGS_FILE,
            schema.StoredSettingsFile(format=schema.RUN_FORMAT_VERSION, settings=self._identity),
        )

    def _read_json(self, file_name: str) -> JsonObject | None:
        path = self.path / file_name
        if not path.exists():
            return None
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise RunFolderError(f"{path} is corrupt: {error}") from error

    def _write_json(self, file_name: str, content: Mapping[str, object]) -> None:
        text = json.dumps(content, indent=2, default=_convert_to_json_value) + "\n"
        write_atomically(self.path / file_name, text.encode())


def _describe_differences(stored: JsonObject, current: JsonObject) -> list[str]:
    """Describes the changed values or, if there are none, the names that only one side has."""
    changes = [
        f"{name} was {stored[name]}, now {value}"
        for name, value in current.items()
        if name in stored and stored[name] != value
    ]
    unmatched_names = sorted(stored.keys() ^ current.keys())
    return changes or [f"{name} is set in only one of the two runs" for name in unmatched_names]


def _convert_to_json_value(value: object) -> object:
    """Converts a NumPy scalar to a Python one, and any other object to its name or string."""
    if isinstance(value, np.generic):
        return value.item()
    return getattr(value, "__name__", str(value))
