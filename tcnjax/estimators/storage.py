"""Conversion between the entries that all estimators store and their in-memory values."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import jax

from tcnjax.estimators.ensemble import Ensemble, HeadT
from tcnjax.estimators.fitted import FittedModel
from tcnjax.io.layout import TableLayout
from tcnjax.models.registry import MODELS
from tcnjax.serialization.schema.model import (
    MEMBERS_KEY,
    ModelRecord,
    TableLayoutRecord,
    TrainingRecord,
    convert_fields,
)
from tcnjax.serialization.schema.values import decode_value, encode_value
from tcnjax.typing import Params


@dataclass(frozen=True)
class StoredModel:
    """The content of a model directory: `record` for `model.json`, `arrays` for the weights."""

    record: ModelRecord
    arrays: Params


def encode_shared_fields(
    fitted: FittedModel[HeadT],
    settings: Mapping[str, object],
    head_classes: tuple[type[HeadT], ...],
) -> dict[str, Any]:
    """Returns the arguments of `ModelRecord` other than `estimator`.

    Args:
        fitted: The fitted model.
        settings: The estimator's constructor arguments. A generator as `random_state` becomes None.
        head_classes: The head classes that `decode_ensemble` can construct.
    """
    if not isinstance(settings["random_state"], Integral):
        settings = {**settings, "random_state": None}
    ensemble, layout = fitted.ensemble, fitted.table_layout
    return {
        "settings": {
            name: encode_value(value, MODELS.values()) for name, value in settings.items()
        },
        "head": encode_value(ensemble.head, (*head_classes, *MODELS.values())),
        "table_layout": None if layout is None else convert_fields(layout, TableLayoutRecord),
        "training": TrainingRecord(list(ensemble.histories), list(ensemble.best_epochs)),
    }


def encode_members(ensemble: Ensemble[HeadT]) -> Params:
    """Returns the entry of the weights file that holds the members' variables."""
    return {MEMBERS_KEY: {str(index): member for index, member in enumerate(ensemble.members)}}


def decode_settings(record: ModelRecord) -> dict[str, Any]:
    """Returns the estimator's constructor arguments."""
    return {name: decode_value(value, MODELS.values()) for name, value in record.settings.items()}


def decode_ensemble(
    record: ModelRecord, arrays: Params, head_classes: tuple[type[HeadT], ...]
) -> Ensemble[HeadT]:
    """Returns the stored ensemble, whose head must be one of `head_classes`."""
    members = arrays[MEMBERS_KEY]
    return Ensemble(
        head=decode_value(record.head, (*head_classes, *MODELS.values())),
        members=jax.device_put(tuple(members[str(index)] for index in range(len(members)))),
        histories=tuple(record.training.histories),
        best_epochs=tuple(record.training.best_epochs),
    )


def decode_table_layout(record: ModelRecord) -> TableLayout | None:
    """Returns the column roles of the training file, if they were stored."""
    layout = record.table_layout
    return None if layout is None else convert_fields(layout, TableLayout)
