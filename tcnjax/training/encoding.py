"""Conversion between the trainer's types and the stored types of `serialization.schema.run`.

Stored keys are independent of attribute names, so renaming an attribute changes no stored file.
"""

import dataclasses
from collections import OrderedDict

from tcnjax.serialization.schema.run import (
    OPTIMIZER_STAGE_ORDER,
    JsonObject,
    StoredAverage,
    StoredRecord,
    StoredTrainSettings,
    StoredTrainState,
)
from tcnjax.training.averaging import AverageState
from tcnjax.training.run_log import RunLog
from tcnjax.training.settings import TrainSettings
from tcnjax.training.train_step import TrainState


def encode_settings(settings: TrainSettings) -> JsonObject:
    """Returns the fields of `settings` that must be unchanged for a run to resume.

    These are all fields except `microbatches`, including those that a subclass adds.
    """
    stored = StoredTrainSettings(
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        optimizer=settings.optimizer,
        learning_rate=settings.learning_rate,
        schedule=settings.schedule,
        warmup=settings.warmup,
        clip=settings.clip,
        weight_decay=settings.weight_decay,
        label_smoothing=settings.label_smoothing,
        average=settings.average,
        select=settings.select,
        seed=settings.seed,
    )
    base_names = {field.name for field in dataclasses.fields(TrainSettings)}
    extra_fields = {name: value for name, value in vars(settings).items() if name not in base_names}
    return {**stored, **extra_fields}


def encode_train_state(state: TrainState) -> StoredTrainState:
    """Returns `state` in the structure of a checkpoint."""
    stages = dict(state.optimizer_state)
    if "average" in stages:
        average: AverageState = stages["average"]
        stages["average"] = StoredAverage(steps=average.update_count, params=average.params)
    optimizer = tuple(stages[name] for name in sorted(stages, key=OPTIMIZER_STAGE_ORDER.index))
    return StoredTrainState(step=state.step, variables=state.variables, optimizer=optimizer)


def decode_train_state(stored: StoredTrainState, template: TrainState) -> TrainState:
    """Inverts `encode_train_state`. `template` is any state of the same optimizer."""
    stored_names = sorted(template.optimizer_state, key=OPTIMIZER_STAGE_ORDER.index)
    stages = dict(zip(stored_names, stored.optimizer, strict=True))
    if isinstance(average := stages.get("average"), StoredAverage):
        stages["average"] = AverageState(update_count=average.steps, params=average.params)
    optimizer_state = OrderedDict((name, stages[name]) for name in template.optimizer_state)
    return TrainState(step=stored.step, variables=stored.variables, optimizer_state=optimizer_state)


def encode_run_log(log: RunLog) -> StoredRecord:
    """Returns `log` as the record of a checkpoint."""
    return StoredRecord(
        history=log.history,
        epoch_totals=log.epoch_totals,
        best_epoch=log.best_epoch,
        seconds=log.checkpoint_seconds,
        skipped=log.skipped_step_count,
    )


def decode_run_log(record: StoredRecord) -> RunLog:
    """Inverts `encode_run_log`."""
    return RunLog(
        history=record["history"],
        epoch_totals=record["epoch_totals"],
        best_epoch=record["best_epoch"],
        checkpoint_seconds=record["seconds"],
        skipped_step_count=record["skipped"],
    )
