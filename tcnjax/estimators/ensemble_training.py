"""Planning and training of an ensemble, within a compute budget and a time budget."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import jax
import numpy as np

from tcnjax.data.batching import Source, get_sample_batch
from tcnjax.data.splits import Splits
from tcnjax.estimators.ensemble import Ensemble
from tcnjax.estimators.fit_context import EnsembleSettings, FitContext
from tcnjax.models.heads import Head
from tcnjax.models.registry import get_model_spec
from tcnjax.models.sizing import count_parameters
from tcnjax.serialization.atomic_write import write_atomically
from tcnjax.serialization.schema import fit_directory
from tcnjax.training.settings import TrainSettings
from tcnjax.training.train_step import initialize_variables
from tcnjax.training.trainer import TrainResult, train
from tcnjax.typing import Params

VALIDATIONS_PER_RUN = 12
MIN_DEFAULT_STEPS = 200
FLOPS_PER_PARAMETER = 6
"""The cost of using one parameter once: 2 in the forward pass and 4 in the backward pass."""
MIN_REMAINING_TIME_FRACTION = 0.7
"""A member starts only if the remaining time is at least this fraction of the last one's time."""
MIN_TIME_BUDGET_SECONDS = 1e-3
"""`train` requires a positive time budget, and the first member runs even after the deadline."""

HeadT = TypeVar("HeadT", bound=Head)


@dataclass(frozen=True)
class TrainingPlan:
    """The training settings, the number of steps per member, and the number of members."""

    settings: TrainSettings
    step_count: int
    member_count: int


def estimate_step_flops(head: Head, examples: Source, batch_size: int, length: int) -> float:
    """Estimates the floating-point operations of one training step.

    The model's count is multiplied by its `relative_cost`, its cost relative to a TCN's.

    Args:
        head: The network.
        examples: The training examples, which determine the parameter shapes.
        batch_size: The number of examples per training step.
        length: The number of time steps that the model reads per example.
    """
    variables, _ = jax.eval_shape(
        partial(initialize_variables, head), np.uint32(0), get_sample_batch(examples)
    )
    model_size = count_parameters({"params": variables["params"]["model"]})
    readout_size = count_parameters(variables) - model_size
    model_cost = model_size * length * get_model_spec(head.model).relative_cost
    return FLOPS_PER_PARAMETER * batch_size * (model_cost + readout_size)


def limit_plan_to_budget(
    default_plan: TrainingPlan, step_budget: float, overrides: EnsembleSettings
) -> TrainingPlan:
    """Reduces first the member count and then the step count to a total of `step_budget` steps.

    The values that the user set in `overrides` take precedence over the defaults and the budget.
    """
    max_step_count = max(step_budget, MIN_DEFAULT_STEPS)
    step_count = overrides.steps or round(min(default_plan.step_count, max_step_count))
    affordable_member_count = int(np.clip(step_budget // step_count, 1, default_plan.member_count))
    settings = replace(
        default_plan.settings,
        learning_rate=overrides.learning_rate or default_plan.settings.learning_rate,
        epochs=min(VALIDATIONS_PER_RUN, step_count),
    )
    return TrainingPlan(settings, step_count, overrides.ensemble or affordable_member_count)


def train_ensemble(
    head: HeadT,
    plan: TrainingPlan,
    member_splits: Sequence[Splits],
    context: FitContext,
    initial_members: Sequence[Params] = (),
) -> Ensemble[HeadT]:
    """Trains one member per entry of `member_splits`, or fewer if the time budget ends.

    Args:
        head: The network.
        plan: The settings and step count of each member.
        member_splits: The training and validation examples of each member.
        context: The seeds, the deadline and the checkpoint directory.
        initial_members: Variables to fine-tune. If empty, the members start from random values.
    """
    train_members = _train_members if context.checkpoint_directory is None else _resume_members
    results = train_members(head, plan, member_splits, context, initial_members)
    return Ensemble(
        head,
        members=jax.device_put(tuple(result.variables for result in results)),
        histories=tuple(result.history for result in results),
        best_epochs=tuple(result.summary["best_epoch"] for result in results),
    )


def _resume_members(
    head: Head,
    plan: TrainingPlan,
    member_splits: Sequence[Splits],
    context: FitContext,
    initial_members: Sequence[Params],
) -> list[TrainResult]:
    """Runs `_train_members` in this stage's subdirectory of the locked checkpoint directory."""
    from tcnjax.training.run_directory import RunDirectory  # Orbax is slow to import.

    assert context.checkpoint_directory is not None
    with RunDirectory(context.checkpoint_directory, context.resume_identity) as directory:
        stage_name = fit_directory.REFIT_STAGE if initial_members else fit_directory.FIT_STAGE
        stage_directory = directory.path / stage_name
        completion_marker = stage_directory / fit_directory.COMPLETION_MARKER
        context = replace(context, checkpoint_directory=stage_directory)
        if completion_marker.exists():
            # A completed stage keeps its member count, regardless of the time that remains.
            member_count = len(list(stage_directory.glob(f"{fit_directory.MEMBER_PREFIX}*")))
            member_splits = member_splits[:member_count]
            context = replace(context, deadline=math.inf)
        results = _train_members(head, plan, member_splits, context, initial_members)
        with directory.translate_write_errors():
            write_atomically(completion_marker, b"")
        return results


def _train_members(
    head: Head,
    plan: TrainingPlan,
    member_splits: Sequence[Splits],
    context: FitContext,
    initial_members: Sequence[Params],
) -> list[TrainResult]:
    """Trains members in sequence, until the remaining time is below 70% of the last duration."""
    results: list[TrainResult] = []
    for index, splits in enumerate(member_splits):
        remaining_seconds = context.deadline - time.monotonic()
        last_duration = results[-1].summary["seconds"] if results else -math.inf
        if remaining_seconds < MIN_REMAINING_TIME_FRACTION * last_duration:
            break
        directory = context.checkpoint_directory
        member_name = f"{fit_directory.MEMBER_PREFIX}{index}"
        result = train(
            head,
            splits,
            replace(plan.settings, seed=int(context.rng.randint(2**31))),
            folder=None if directory is None else Path(directory, member_name),
            devices=jax.local_devices(),
            variables=initial_members[index] if initial_members else None,
            epoch_steps=math.ceil(plan.step_count / plan.settings.epochs),
            time_budget=max(remaining_seconds, MIN_TIME_BUDGET_SECONDS)
            if remaining_seconds < math.inf
            else None,
            quiet=not context.settings.verbose,
        )
        results.append(result)
    return results
