"""Saving and restoring a run. All hosts make the same calls, but only the leader accesses files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from flax import serialization

from tcnjax.plotting import plot_curves
from tcnjax.serialization.schema.run import JsonObject, MetricsRow, StoredArrays
from tcnjax.training.devices import copy_to_host
from tcnjax.training.encoding import (
    decode_run_log,
    decode_train_state,
    encode_run_log,
    encode_train_state,
)
from tcnjax.training.hosts import HostGroup
from tcnjax.training.run_directory import RunDirectory
from tcnjax.training.run_log import RunLog
from tcnjax.training.train_step import TrainState
from tcnjax.typing import Params


class RestoredRun(NamedTuple):
    """The content of a run directory.

    Attributes:
        state: The state from which to continue, or None if the run is finished.
        best_variables: The variables of the best epoch.
        log: The metrics and counters.
    """

    state: TrainState | None
    best_variables: Params
    log: RunLog


@dataclass(frozen=True)
class RunStorage:
    """A run directory that the leader of `hosts` has locked. `open_run_storage` creates one.

    Every method returns the same value, or raises the same `RunFolderError`, on every host.
    """

    directory: RunDirectory
    hosts: HostGroup

    def restore_run(self, initial_state: TrainState) -> RestoredRun | None:
        """Returns the finished run or else the newest checkpoint, or None if there is neither.

        Args:
            initial_state: A state with the tree structure and shapes of the stored one.
        """
        template = _encode_arrays(initial_state, initial_state.variables)
        message = self.hosts.run_on_leader(lambda: self._read_run(template))
        if message is None:
            return None
        state = None
        if "state" in message:
            stored_state = serialization.from_state_dict(template["state"], message["state"])
            state = decode_train_state(stored_state, initial_state)
        return RestoredRun(state, message["best"], decode_run_log(message["record"]))

    def save_checkpoint(
        self, step: int, state: TrainState, best_variables: Params, log: RunLog
    ) -> None:
        """Saves the checkpoint of `step`. The other arguments are the fields of `RestoredRun`."""
        self.hosts.run_on_leader(
            lambda: self.directory.save_checkpoint(
                step, _encode_arrays(state, best_variables), encode_run_log(log)
            )
        )

    def write_metrics(self, history: Sequence[MetricsRow]) -> None:
        """Replaces the metrics file with `history`."""
        self.hosts.run_on_leader(lambda: self.directory.write_metrics(history))

    def read_result(self) -> JsonObject | None:
        """Returns the summary of a finished run, or None if the run is unfinished."""
        return self.hosts.run_on_leader(self.directory.read_result)

    def write_result(
        self, summary: JsonObject, variables: Params, history: Sequence[MetricsRow]
    ) -> None:
        """Writes `summary`, `variables` and a plot of `history`, which finishes the run."""

        def write_files() -> None:
            png_buffer = io.BytesIO()
            plot_curves(history, summary["metric"], summary["best_epoch"]).savefig(png_buffer)
            self.directory.write_result(summary, variables, png_buffer.getvalue())

        self.hosts.run_on_leader(write_files)

    def _read_run(self, template: StoredArrays) -> dict[str, Any] | None:
        """Returns "record" and the entries of `StoredArrays`, in types that can be broadcast."""
        if summary := self.directory.read_result():
            # A finished run needs no checkpoint: the weights file holds its best variables.
            best_variables, history = self.directory.read_weights_and_metrics()
            log = RunLog(
                history, best_epoch=summary["best_epoch"], checkpoint_seconds=summary["seconds"]
            )
            return {"best": best_variables, "record": encode_run_log(log)}
        if checkpoint := self.directory.checkpoints.restore(template):
            arrays, record = checkpoint
            self.directory.write_metrics(record["history"])  # Drops rows after the checkpoint.
            return serialization.to_state_dict(arrays) | {"record": record}
        return None


@contextmanager
def open_run_storage(directory: RunDirectory, hosts: HostGroup) -> Iterator[RunStorage]:
    """Enters `directory` on the leader of `hosts`, for the duration of the `with` block."""
    with ExitStack() as exit_stack:

        def enter_directory() -> None:
            exit_stack.enter_context(directory)

        hosts.run_on_leader(enter_directory)
        yield RunStorage(directory, hosts)


def _encode_arrays(state: TrainState, best_variables: Params) -> StoredArrays:
    # NumPy arrays have no sharding, so the checkpoint can be restored on any number of devices.
    return StoredArrays(state=encode_train_state(copy_to_host(state)), best=best_variables)
