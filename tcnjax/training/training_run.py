"""The host side of the training loop: it schedules steps, validation and checkpoints."""

import dataclasses
import math
import time
from collections.abc import Callable
from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from flax.core import unfreeze

from tcnjax.data.batching import get_sample_batch
from tcnjax.data.splits import Splits
from tcnjax.errors import DivergedError
from tcnjax.models.heads import Head
from tcnjax.models.sizing import count_parameters
from tcnjax.training.buckets import choose_bucket_lengths
from tcnjax.training.data_loader import AugmentFunction, DataLoader
from tcnjax.training.devices import DevicePlacement, copy_to_host
from tcnjax.training.multi_step import StepRunner, make_step_runner
from tcnjax.training.optimizers import (
    OptimizerState,
    compute_averaged_variables,
    compute_plateau_scale,
)
from tcnjax.training.run_log import RunLog
from tcnjax.training.run_storage import RunStorage
from tcnjax.training.scoring import make_scorer
from tcnjax.training.settings import TrainSettings
from tcnjax.training.time_budget import TimeBudget
from tcnjax.training.totals import accumulate_totals, compute_mean_scores
from tcnjax.training.train_step import StepConfig, TrainState, initialize_variables
from tcnjax.typing import Params

MIN_CHECKPOINTS_PER_RUN = 10
MAX_SECONDS_BETWEEN_CHECKPOINTS = 300
OPERATIONS_PER_PARAMETER = 6
"""Arithmetic operations per parameter and time step, in the forward and backward passes."""


class TrainingRun:
    """The mutable state of one training run. See `train` for the constructor's arguments.

    Batches and dropout masks are functions of the seed and the step, so resuming is exact.

    Attributes:
        step: The number of completed or skipped steps.
        total_steps: The value of `step` at which training ends.
        best_variables: The variables of the best epoch so far, as NumPy arrays.
        log: The metrics and counters.
        storage: The run directory, or None if the run is not saved.
        score_examples: The `Scorer` of the validation and test sets.
    """

    def __init__(
        self,
        head: Head,
        data: Splits,
        settings: TrainSettings,
        placement: DevicePlacement,
        variables: Params | None,
        epoch_steps: int | None,
        time_budget: float | None,
        augment: AugmentFunction | None,
    ) -> None:
        self._start_time = time.monotonic()
        self.head = head
        self.data = data
        self.settings = settings
        self.placement = placement
        batch_size = min(settings.batch_size, len(data.train))
        self._loader = DataLoader(
            examples=data.train,
            batch_size=batch_size,
            microbatch_count=settings.microbatches,
            placement=placement,
            seed=settings.seed,
            fixed_steps_per_epoch=epoch_steps,
            augment=augment,
        )
        self.step = 0
        self.total_steps = settings.epochs * self._loader.steps_per_epoch
        self.log = RunLog()
        self.storage: RunStorage | None = None
        self._time_budget = TimeBudget(time_budget or math.inf, self.total_steps)
        self._checkpoint_interval = max(self.total_steps // MIN_CHECKPOINTS_PER_RUN, 1)
        self._last_checkpoint_step = 0
        self._last_checkpoint_seconds = 0.0

        random_variables, self._dropout_key = initialize_variables(
            head, np.uint32(settings.seed), get_sample_batch(data.train)
        )
        initial_variables = copy_to_host(
            random_variables if variables is None else unfreeze(variables)
        )
        bucket_lengths = choose_bucket_lengths(
            data.train,
            self._loader.get_epoch_indices(0),
            OPERATIONS_PER_PARAMETER * count_parameters(initial_variables) * settings.epochs,
        )
        # The compiled functions do not depend on the seed, so it is excluded from the cache key.
        initialize_optimizer, self._run_steps = make_training_functions(
            head, dataclasses.replace(settings, seed=0), self.total_steps, bucket_lengths, placement
        )
        optimizer_state = initialize_optimizer(initial_variables["params"])
        self._state = copy_to_host(TrainState(jnp.int32(0), initial_variables, optimizer_state))
        self.best_variables = initial_variables
        microbatch_size = math.ceil(batch_size / settings.microbatches)
        self.score_examples = make_scorer(head, microbatch_size, placement, bucket_lengths)

    def attach_storage(self, storage: RunStorage) -> None:
        """Sets the destination of checkpoints, and restores the run if `storage` contains one."""
        self.storage = storage
        restored = storage.restore_run(self._state)
        if restored is None:
            return
        self.best_variables, self.log = restored.best_variables, restored.log
        if restored.state is None:
            self.step = self.total_steps
        else:
            self._state, self.step = restored.state, int(restored.state.step)
        self._last_checkpoint_step = self.step
        self._last_checkpoint_seconds = self.log.checkpoint_seconds
        self._start_time -= self.log.checkpoint_seconds

    def run_next_steps(self) -> None:
        """Takes several train steps, then validates and saves a checkpoint if either is due.

        The steps never extend past the end of an epoch or past a scheduled checkpoint.

        Raises:
            DivergedError: A loss or a weight is not finite.
        """
        epoch_index = self.step // self._loader.steps_per_epoch
        steps_to_checkpoint = self._checkpoint_interval - self.step % self._checkpoint_interval
        step_count = self._take_steps(
            min(steps_to_checkpoint, self._time_budget.max_steps_per_call)
        )

        elapsed_seconds = self.get_elapsed_seconds()
        target_step = self._time_budget.record_call(elapsed_seconds, self.step, step_count)
        if target_step > self.step:
            self.log.skipped_step_count += target_step - self.step
            self.step, self._state = target_step, self._state.skip_to_step(target_step)

        if self.step // self._loader.steps_per_epoch > epoch_index:
            validation = self._time_budget.schedule_validation(self.step, self.get_elapsed_seconds)
            with validation as is_due:
                if is_due:
                    self._finish_epoch()

        seconds_since_checkpoint = elapsed_seconds - self._last_checkpoint_seconds
        if (
            step_count == steps_to_checkpoint
            or self.step == self.total_steps
            or seconds_since_checkpoint > MAX_SECONDS_BETWEEN_CHECKPOINTS
        ):
            self.save_checkpoint()

    def save_checkpoint(self) -> None:
        """Saves a checkpoint, if the run has storage and has advanced since the last one."""
        if self.storage is None or self.step <= self._last_checkpoint_step:
            return
        self.log.checkpoint_seconds = self.get_elapsed_seconds()
        self.storage.save_checkpoint(self.step, self._state, self.best_variables, self.log)
        self._last_checkpoint_step = self.step
        self._last_checkpoint_seconds = self.get_elapsed_seconds()

    def get_elapsed_seconds(self) -> float:
        """Returns the run's duration, including the time before a resume. All hosts agree on it."""
        return self.placement.hosts.reduce_scalar_max(time.monotonic() - self._start_time)

    def format_status(self) -> str:
        """Returns the epoch, the training loss and the last validation metric as one line."""
        history, totals, metric = self.log.history, self.log.epoch_totals, self.head.metric
        loss = compute_mean_scores(totals)["loss"] if totals else history[-1]["train_loss"]
        epoch = math.ceil(self.step / self._loader.steps_per_epoch)
        status = f"epoch {epoch}/{self.settings.epochs}  loss {loss:.4g}"
        valid_score = history[-1].get(f"valid_{metric}") if history else None
        return status if valid_score is None else f"{status}  valid {metric} {valid_score:.4g}"

    def _take_steps(self, max_step_count: int) -> int:
        """Trains on up to `max_step_count` batches, and returns their number."""
        batches, step_count = self._loader.load_batches(self.step, max_step_count)
        learning_rate_scale = 1.0
        if self.settings.schedule == "plateau":
            valid_losses = [row["valid_loss"] for row in self.log.history]
            learning_rate_scale = compute_plateau_scale(valid_losses)
        loop_state = self._run_steps(
            self._state, batches, step_count, self._dropout_key, learning_rate_scale
        )
        self._state = loop_state.train_state
        totals, is_finite = jax.device_get((loop_state.totals, loop_state.is_finite))
        if not is_finite.all():
            self.step += int(is_finite.argmin()) + 1
            raise self._make_diverged_error("the loss or a weight")
        self.step += step_count
        step_totals = [
            {name: values[index] for name, values in totals.items()} for index in range(step_count)
        ]
        self.log.epoch_totals = accumulate_totals([self.log.epoch_totals, *step_totals])
        return step_count

    def _finish_epoch(self) -> None:
        """Validates, logs the epoch, and keeps its variables if they are the best so far."""
        variables = compute_averaged_variables(
            self._state.variables, self._state.optimizer_state, self.settings.average
        )
        valid_scores = {}
        if self.data.valid is not None:
            valid_scores = self.score_examples(variables, self.data.valid)
        if not math.isfinite(valid_scores.get("loss", 0)):
            raise self._make_diverged_error("the validation loss")
        train_scores = self.head.summarize_scores(compute_mean_scores(self.log.epoch_totals))
        self.log.append_epoch(self.step, train_scores, valid_scores, self.get_elapsed_seconds())
        score_name = self.head.metric if self.settings.select == "metric" else "loss"
        if not valid_scores or self.log.is_last_epoch_best(score_name):
            self.log.best_epoch = len(self.log.history)
            self.best_variables = copy_to_host(variables)
        if self.storage is not None:
            self.storage.write_metrics(self.log.history)

    def _make_diverged_error(self, quantity: str) -> DivergedError:
        checkpoint_note = ""
        if self._last_checkpoint_step:
            checkpoint_note = f" The checkpoint of step {self._last_checkpoint_step} is kept."
        return DivergedError(
            f"{quantity} is not finite at step {self.step}. Likely causes: `learning_rate` is too "
            f"high ({self.settings.learning_rate:g}), `clip` is not set, the inputs or targets are "
            "not standardized, or `recurrent_bound` is above 1 on long sequences."
            f"{checkpoint_note} Try other settings in a new run directory"
        )


@lru_cache(maxsize=16)
def make_training_functions(
    head: Head,
    settings: TrainSettings,
    total_steps: int,
    bucket_lengths: tuple[int, ...],
    placement: DevicePlacement,
) -> tuple[Callable[[Params], OptimizerState], StepRunner]:
    """Returns the jitted `init` of the optimizer, and the function that takes train steps.

    The result is cached, so that runs that differ only in their seed or data compile once.
    """
    optimizer = settings.make_optimizer(total_steps)
    config = StepConfig(
        head, optimizer, settings.label_smoothing, bucket_lengths, settings.microbatches
    )
    return jax.jit(optimizer.init), make_step_runner(config, placement)
