"""The `train` function: it validates its arguments, and runs the training loop to completion."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import jax

from tcnjax.data.splits import Splits
from tcnjax.errors import SettingsError
from tcnjax.models.heads import Head
from tcnjax.serialization.schema.run import JsonObject, MetricsRow, encode_identity, merge_sections
from tcnjax.training.data_loader import AugmentFunction
from tcnjax.training.devices import DevicePlacement
from tcnjax.training.encoding import encode_settings
from tcnjax.training.hosts import HostGroup
from tcnjax.training.preflight import check_training_inputs, warn_about_receptive_field
from tcnjax.training.progress import Progress
from tcnjax.training.run_directory import RunDirectory
from tcnjax.training.run_storage import open_run_storage
from tcnjax.training.settings import TrainSettings
from tcnjax.training.signals import DeferredSignals, raise_signal_exception
from tcnjax.training.summary import finish_run
from tcnjax.training.training_run import TrainingRun
from tcnjax.typing import Params
from tcnjax.validation import check_count, check_positive


@dataclass(frozen=True)
class TrainResult:
    """The return value of `train`.

    Attributes:
        variables: The Flax variables of the best epoch, for `head.apply`.
        summary: The content of `result.json`, including "metric", "valid", "test" and "best_epoch".
        history: One dictionary of scores per epoch, as in `metrics.jsonl`.
    """

    variables: Params
    summary: JsonObject
    history: list[MetricsRow]


def train(
    head: Head,
    data: Splits,
    settings: TrainSettings | None = None,
    *,
    folder: str | Path | None = None,
    parallel: str = "jit",
    devices: Sequence[jax.Device] | None = None,
    variables: Params | None = None,
    epoch_steps: int | None = None,
    time_budget: float | None = None,
    augment: AugmentFunction | None = None,
    steps_needed: int | None = None,
    labels: Mapping[str, object] | None = None,
    quiet: bool = False,
) -> TrainResult:
    """Trains `head`, selects the best epoch on the validation set, and scores the test set once.

    Args:
        head: The head to train, such as a `ClassHead`.
        data: The training, validation and test sets. Without a validation set, the last epoch is
            selected.
        settings: The hyperparameters. None uses the defaults of `TrainSettings`.
        folder: The run directory for checkpoints, metrics and the result. Repeating the call with
            the same directory resumes the run; `parallel`, `devices`, `microbatches`, `time_budget`
            and the presence of a test set may differ. On Ctrl-C or SIGTERM, a checkpoint is saved
            before the run stops.
        parallel: "jit" shards each batch under `jax.jit`, and "pmap" uses `jax.pmap`.
        devices: The devices to train on. None uses all devices. Under `jax.distributed` these are
            the devices of all hosts, and every host must make the same call.
        variables: The initial variables. None initializes them randomly.
        epoch_steps: The number of steps per epoch. None means one pass over the training set.
        time_budget: A time limit in seconds. A run that is too slow skips steps of its learning
            rate schedule, so that the schedule completes on time.
        augment: A function `(x, y, rng) -> (x, y)` that is applied to each training batch on the
            host. `rng` is a NumPy generator.
        steps_needed: A warning is issued if the model's receptive field is shorter than this. None
            means the longest training sequence for a head that predicts once per sequence, and no
            warning for a per-step head.
        labels: Additional entries of the summary, such as the task's name. They must be equal for
            a run to resume.
        quiet: Whether to suppress progress reports.

    Returns:
        The variables of the selected epoch, the summary, and the scores of every epoch.

    Raises:
        DataError: The inputs or targets do not have the shape, dtype or range that `head` requires.
        SettingsError: An argument is invalid, conflicts with another, or differs between hosts.
        DivergedError: The loss or a weight is not finite.
        RunFolderError: `folder` contains another run or unrelated files, is locked, or cannot be
            written.
        HostLostError: Another host has exited or is unreachable.

    Example:
        >>> import numpy as np
        >>> import tcnjax
        >>> x = np.random.default_rng(0).normal(size=(80, 3, 2))
        >>> data = tcnjax.Splits(*tcnjax.Examples(x, (x[:, -1, 0] > 0).astype(int)).split(16))
        >>> head = tcnjax.ClassHead(tcnjax.TCN((4,), 2), 2)
        >>> result = tcnjax.train(head, data, tcnjax.TrainSettings(epochs=2), quiet=True)
        >>> result.summary["metric"], len(result.history)
        ('accuracy', 2)
        >>> head.apply(result.variables, x[:5]).shape
        (5, 2)
    """
    settings = settings or TrainSettings()
    labels = dict(labels or {})
    data = Splits(*data)
    check_training_inputs(head, data, settings)
    warn_about_receptive_field(head, data, steps_needed)
    if epoch_steps is not None:
        check_count("epoch_steps", epoch_steps)
    if time_budget is not None:
        check_positive("time_budget", time_budget)
    placement = DevicePlacement(parallel, tuple(devices or jax.devices()))
    hosts = placement.hosts
    run = TrainingRun(head, data, settings, placement, variables, epoch_steps, time_budget, augment)
    with hosts.translate_connection_errors(), ExitStack() as exit_stack:
        # Fingerprints read all the data, so they are computed only if they will be compared.
        if folder is not None or hosts.is_multi_host:
            # The identity holds the values that must be unchanged for the run to resume.
            identity = encode_identity(
                labels=labels,
                epoch_steps=epoch_steps,
                is_augmented=augment is not None,
                head=head,
                model=head.model,
                settings=encode_settings(settings),
                training_fingerprint=data.train.fingerprint(),
                validation_fingerprint=None if data.valid is None else data.valid.fingerprint(),
                initial_variables=variables,
            )
            test_fingerprint = None if data.test is None else data.test.fingerprint()
            if hosts.is_multi_host:
                # These may change when a run resumes, but must be equal on all hosts.
                host_settings = {
                    "parallel": parallel,
                    "microbatches": settings.microbatches,
                    "test data": test_fingerprint,
                    "time_budget": time_budget,
                    "use of a run directory": folder is not None,
                }
                _check_hosts_agree(hosts, merge_sections({"run": identity, "hosts": host_settings}))
            if folder is not None:
                directory = RunDirectory(folder, identity, test_fingerprint)
                run.attach_storage(exit_stack.enter_context(open_run_storage(directory, hosts)))
        _run_training_loop(run, quiet or not hosts.is_leader)
        return TrainResult(run.best_variables, finish_run(run, labels), run.log.history)


def _run_training_loop(run: TrainingRun, quiet: bool) -> None:
    """Takes the remaining steps of `run`.

    If the run has a directory, a signal to any host saves a checkpoint and stops all hosts.
    """
    hosts = run.placement.hosts
    with Progress(run.step, run.total_steps, quiet) as progress:
        if 0 < run.step < run.total_steps:
            progress.print_message(f"resuming at step {run.step}")
        with DeferredSignals(is_enabled=run.storage is not None) as signals:
            while run.step < run.total_steps:
                if hosts.reduce_scalar_max(signals.received_signal):
                    break
                run.run_next_steps()
                progress.report_step(run.step, run.format_status())
        if signal_number := int(hosts.reduce_scalar_max(signals.received_signal)):
            run.save_checkpoint()
            progress.print_message(f"stopped at step {run.step}; run the same command to resume")
            raise_signal_exception(signal_number)


def _check_hosts_agree(hosts: HostGroup, settings: Mapping[str, object]) -> None:
    """Requires equal `settings` on all hosts, since a mismatch can deadlock or corrupt batches."""
    local_settings = {name: str(value) for name, value in settings.items()}
    leader_settings = hosts.run_on_leader(lambda: local_settings)
    differing_names = sorted({name for name, _ in local_settings.items() ^ leader_settings.items()})
    if hosts.reduce_scalar_max(len(differing_names)):
        description = ", ".join(differing_names) or "a setting listed in another host's error"
        raise SettingsError(
            f"the hosts differ in {description}; pass the same settings and the entire dataset to "
            "every host, since each selects its own rows"
        )
