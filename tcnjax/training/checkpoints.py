"""Checkpoints in Orbax's format, with checksums and a fallback to the previous checkpoint.

Orbax's `CheckpointManager` is not suitable: it retains checkpoints by recency alone, so after a
fallback it would keep the corrupt checkpoint and delete the valid one.
"""

import shutil
from functools import cached_property
from pathlib import Path
from typing import cast

import jax
import orbax.checkpoint as ocp

from tcnjax.errors import RunFolderError, warn_about_data
from tcnjax.serialization.migrations import migrate_checkpoint_record
from tcnjax.serialization.schema.run import (
    ARRAYS_ITEM,
    CHECKSUM_KEY,
    RECORD_ITEM,
    StoredArrays,
    StoredRecord,
    compute_checkpoint_checksum,
)


class CheckpointStore:
    """A directory that keeps the two newest valid checkpoints of a run.

    Attributes:
        path: The absolute path of the directory.
        last_valid_step: The step of the checkpoint that this process last saved or restored, or 0.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.last_valid_step = 0

    @cached_property
    def checkpointer(self) -> ocp.Checkpointer:
        """An Orbax checkpointer that does not wait for other hosts."""
        process_index = jax.process_index()
        options = ocp.options.MultiprocessingOptions(
            primary_host=process_index, active_processes={process_index}
        )
        handlers = {
            ARRAYS_ITEM: ocp.StandardCheckpointHandler(multiprocessing_options=options),
            RECORD_ITEM: ocp.JsonCheckpointHandler(multiprocessing_options=options),
        }
        composite_handler = ocp.CompositeCheckpointHandler(
            composite_options=ocp.CompositeOptions(options),
            handler_registry=ocp.handlers.create_default_handler_registry(**handlers),
        )
        return ocp.Checkpointer(composite_handler, multiprocessing_options=options)

    def save(self, step: int, arrays: StoredArrays, record: StoredRecord) -> None:
        """Saves `arrays` and `record` for `step`, and deletes obsolete checkpoints.

        A checkpoint is obsolete if its step is below `last_valid_step`.

        Raises:
            OSError: The write failed. The checkpoint of `last_valid_step` remains.
        """
        checksum = compute_checkpoint_checksum(arrays, record)
        items = {
            ARRAYS_ITEM: ocp.args.StandardSave(arrays),
            RECORD_ITEM: ocp.args.JsonSave({**record, CHECKSUM_KEY: checksum}),
        }
        for stored_step in self._list_steps():
            if stored_step < self.last_valid_step:
                shutil.rmtree(self.path / str(stored_step), ignore_errors=True)
        try:
            self.checkpointer.save(
                self.path / str(step), args=ocp.args.Composite(**items), force=True
            )
        except ValueError as error:  # TensorStore reports a failed write as a ValueError.
            # The message ends with bracketed source locations, which are omitted.
            raise OSError(0, str(error).partition(" [")[0]) from error
        finally:
            # A failed write, or a killed process, leaves a temporary directory.
            for temporary_path in self.path.glob("*.orbax-checkpoint-tmp*"):
                shutil.rmtree(temporary_path, ignore_errors=True)
        self.last_valid_step = step

    def restore(self, template: StoredArrays | None) -> tuple[StoredArrays, StoredRecord] | None:
        """Restores the newest valid checkpoint, and warns if newer ones are corrupt.

        Args:
            template: Arrays with the expected tree structure, or None for the stored structure.

        Returns:
            The arrays and the record, or None if there is no checkpoint.

        Raises:
            RunFolderError: Every checkpoint is corrupt.
        """
        failures: list[str] = []
        for step in sorted(self._list_steps(), reverse=True):
            try:
                checkpoint = self._read_checkpoint(step, template)
            except Exception as error:  # Orbax can raise any exception type on corrupt files.
                failures.append(f"{self.path / str(step)} is corrupt ({type(error).__name__})")
                continue
            if failures:
                warn_about_data(
                    f"{'; '.join(failures)}; falling back to the checkpoint of step {step}"
                )
            self.last_valid_step = step
            return checkpoint
        if failures:
            # A restart would overwrite files that a backup or another version might recover.
            raise RunFolderError(f"{'; '.join(failures)}; delete {self.path} to restart training")
        return None

    def _read_checkpoint(
        self, step: int, template: StoredArrays | None
    ) -> tuple[StoredArrays, StoredRecord]:
        items = {
            ARRAYS_ITEM: ocp.args.StandardRestore(template),
            RECORD_ITEM: ocp.args.JsonRestore(),
        }
        restored = self.checkpointer.restore(
            self.path / str(step), args=ocp.args.Composite(**items)
        )
        # Orbax does not detect a modified byte in an array.
        checksum = compute_checkpoint_checksum(restored[ARRAYS_ITEM], restored[RECORD_ITEM])
        record = migrate_checkpoint_record(restored[RECORD_ITEM], checksum)
        if record.pop(CHECKSUM_KEY) != checksum:
            raise RunFolderError(f"the checkpoint of step {step} does not match its checksum")
        return restored[ARRAYS_ITEM], cast(StoredRecord, record)

    def _list_steps(self) -> list[int]:
        return [int(entry.name) for entry in self.path.glob("*") if entry.name.isdecimal()]
