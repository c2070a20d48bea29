"""The format of a run directory: its file names, JSON keys and checkpoint structure.

Every string constant here, and every field of a `Stored*` type, is written to disk. Changing one
requires a new `RUN_FORMAT_VERSION` and a migration in `tcnjax.serialization.migrations`.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias, TypedDict

import flax.linen as nn
import jax
import optax
from jaxtyping import Array, Int

from tcnjax.data.batching import compute_checksum
from tcnjax.serialization.schema.modules import get_stored_fields, get_stored_name
from tcnjax.typing import Params

JsonObject: TypeAlias = dict[str, Any]

RUN_FORMAT_VERSION = 2

SETTINGS_FILE = "settings.json"
METRICS_FILE = "metrics.jsonl"
RESULT_FILE = "result.json"
WEIGHTS_FILE = "weights.safetensors"
LEARNING_CURVE_FILE = "curve.png"
LOCK_FILE = ".lock"
CHECKPOINTS_DIRECTORY = "checkpoints"
"""Holds one Orbax checkpoint per subdirectory, which is named after the step number."""


# settings.json


class StoredSettingsFile(TypedDict):
    """The content of `settings.json`.

    Attributes:
        format: The format version of the run directory.
        settings: The run's identity: the values that must be equal for the run to resume.
    """

    format: int
    settings: JsonObject


class StoredTrainSettings(TypedDict):
    """The training settings in a run's identity. `microbatches` may change, so it is absent."""

    epochs: int
    batch_size: int
    optimizer: str
    learning_rate: float
    schedule: str
    warmup: float
    clip: float | None
    weight_decay: float
    label_smoothing: float
    average: float
    select: str
    seed: int


TRAINING_DATA_KEY = "training data"
VALIDATION_DATA_KEY = "validation data"
INITIAL_WEIGHTS_KEY = "first weights"


def encode_identity(
    *,
    labels: Mapping[str, object],
    epoch_steps: int | None,
    is_augmented: bool,
    head: nn.Module,
    model: nn.Module,
    settings: Mapping[str, object],
    training_fingerprint: str,
    validation_fingerprint: str | None,
    initial_variables: Params | None,
) -> JsonObject:
    """Returns the identity of a run, as one flat dictionary.

    Args:
        labels: The user's additional entries.
        epoch_steps: The number of steps per epoch, or None for one pass over the examples.
        is_augmented: Whether training batches are augmented.
        head: The trained head.
        model: The head's model. Its field `scan` only selects an implementation, and is omitted.
        settings: The entries of `StoredTrainSettings`.
        training_fingerprint: The fingerprint of the training set.
        validation_fingerprint: The fingerprint of the validation set, or None without one.
        initial_variables: The variables that training starts from, or None for random ones.
    """
    module_name = f"{get_stored_name(head)}({get_stored_name(model)})"
    inputs = {
        TRAINING_DATA_KEY: training_fingerprint,
        VALIDATION_DATA_KEY: "none" if validation_fingerprint is None else validation_fingerprint,
        INITIAL_WEIGHTS_KEY: (
            compute_checksum(jax.tree.leaves(initial_variables)) if initial_variables else "random"
        ),
    }
    # The order is part of the format: it decides which section stores a shared name unqualified.
    return merge_sections(
        {
            "labels": labels,
            "run": {"epoch_steps": epoch_steps, "augmented": is_augmented, "module": module_name},
            "head": _omit_field(get_stored_fields(head), "model"),
            "model": _omit_field(get_stored_fields(model), "scan"),
            "settings": settings,
            "inputs": inputs,
        }
    )


def merge_sections(sections: Mapping[str, Mapping[str, object]]) -> JsonObject:
    """Merges `sections`. A name that a later section also has is stored as "section.name"."""
    merged: JsonObject = {}
    for section, fields in reversed(list(sections.items())):
        qualified_fields = {
            f"{section}.{name}" if name in merged else name: value for name, value in fields.items()
        }
        merged = qualified_fields | merged
    return merged


def _omit_field(fields: Mapping[str, object], omitted_name: str) -> JsonObject:
    return {name: value for name, value in fields.items() if name != omitted_name}


# metrics.jsonl

MetricsRow: TypeAlias = JsonObject
"""One line of `metrics.jsonl`: integer counters, and floating-point scores and seconds."""


def format_score_key(split: str, score_name: str) -> str:
    """Returns the key of a score on `split`, which is "train", "valid" or "test"."""
    return f"{split}_{score_name}"


def encode_metrics_row(
    *,
    epoch: int,
    step: int,
    skipped_step_count: int,
    scores_by_split: Mapping[str, Mapping[str, float]],
    seconds: float,
) -> MetricsRow:
    """Returns the row of one epoch.

    Args:
        epoch: The number of the row, starting at 1.
        step: The step at which the epoch ended.
        skipped_step_count: The steps that a time budget has skipped so far. Omitted if 0.
        scores_by_split: The scores by name, for "train" and "valid".
        seconds: The elapsed time of the run.
    """
    row: MetricsRow = {"epoch": epoch, "step": step}
    if skipped_step_count:
        row["skipped"] = skipped_step_count
    for split, scores in scores_by_split.items():
        row |= {format_score_key(split, name): score for name, score in scores.items()}
    return row | {"seconds": round(seconds, 2)}


# checkpoints/

ARRAYS_ITEM = "arrays"
"""The Orbax item that holds `StoredArrays`."""
RECORD_ITEM = "record"
"""The Orbax item that holds `StoredRecord`, and the checkpoint's checksum under `CHECKSUM_KEY`."""
CHECKSUM_KEY = "checksum"

OPTIMIZER_STAGE_ORDER = ("average", "clip", "preconditioner", "weight_decay", "schedule")
"""The order of `StoredTrainState.optimizer`. A run without weight averaging omits "average"."""


class StoredAverage(NamedTuple):
    """The state of weight averaging: the number of updates, and the averaged parameters."""

    steps: Int[Array, ""]
    params: Params


class StoredTrainState(NamedTuple):
    """The state from which training continues.

    Attributes:
        step: The number of completed or skipped steps.
        variables: The current Flax variables.
        optimizer: One state per entry of `OPTIMIZER_STAGE_ORDER`. That of "average" is a
            `StoredAverage`, and the others are optax's states.
    """

    step: Int[Array, ""]
    variables: Params
    optimizer: tuple[optax.OptState, ...]


class StoredArrays(TypedDict):
    """The arrays of a checkpoint: the training state, and the variables of the best epoch."""

    state: StoredTrainState
    best: Params


class StoredRecord(TypedDict):
    """The JSON part of a checkpoint.

    Attributes:
        history: The rows of `metrics.jsonl`.
        epoch_totals: The sums of the training scores since the last row.
        best_epoch: The number of the best row, or 0 before the first.
        seconds: The elapsed time of the run.
        skipped: The number of steps that a time budget has skipped.
    """

    history: list[MetricsRow]
    epoch_totals: dict[str, float]
    best_epoch: int
    seconds: float
    skipped: int


def compute_checkpoint_checksum(arrays: StoredArrays, record: Mapping[str, object]) -> str:
    """Returns the SHA-256 digest of the leaves of `arrays` and of `record` without its checksum."""
    array_checksums = sorted(compute_checksum([leaf]) for leaf in jax.tree.leaves(arrays))
    content = json.dumps([_omit_field(record, CHECKSUM_KEY), array_checksums], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()


# result.json holds, in this order: the user's labels, `StoredMainScores`, the other validation and
# test scores under `format_score_key`, and `StoredRunDetails`.


class StoredMainScores(TypedDict):
    """The seed, the name of the head's metric, and its value on each split that the run has."""

    seed: int
    metric: str
    valid: float | None
    test: float | None


class StoredRunDetails(TypedDict):
    """The last entries of `result.json`.

    Attributes:
        test_data: The fingerprint of the test set, or None if none was scored.
        best_epoch: The number of the row of `metrics.jsonl` whose weights were kept.
        epochs: The training setting of that name.
        parameters: The number of parameters.
        seconds: The duration of training and scoring.
        devices: The number and type of devices, such as "4 x cpu".
        jax: The version of JAX.
    """

    test_data: str | None
    best_epoch: int
    epochs: int
    parameters: int
    seconds: float
    devices: str
    jax: str
