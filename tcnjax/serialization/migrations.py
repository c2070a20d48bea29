"""Conversion of older stored formats to the current schema.

No other module reads an older format. A migration converts values in memory, and never rewrites the
files that it reads.
"""

import pickle
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO

import numpy as np

from tcnjax.serialization.schema.model import MEMBERS_KEY, RIDGE_WEIGHTS_KEY, TAILS_KEY
from tcnjax.serialization.schema.run import (
    CHECKSUM_KEY,
    RUN_FORMAT_VERSION,
    TRAINING_DATA_KEY,
    VALIDATION_DATA_KEY,
    JsonObject,
)
from tcnjax.serialization.schema.values import encode_value
from tcnjax.typing import Params

SUPPORTED_RUN_FORMAT_VERSIONS = (1, RUN_FORMAT_VERSION)

IMPLICIT_RUN_SETTINGS = {"context": 0, "epoch_steps": None, "augmented": False, "average": 0.0}
"""Settings that a stored `settings.json` may lack, and the values that such a run used."""

_PICKLED_ESTIMATOR_NAMES = ("Classifier", "Regressor", "Forecaster")
# fmt: off
_PICKLED_RECORD_NAMES = (
    "Clock", "Column", "Columns", "ForecastHead", "Form", "Layout", "Panel", "PooledHead",
    "RecordingsFit", "Ridge", "Scaling", "Schema", "SegmentHead", "SeriesFit",
)
"""The internal classes that a legacy pickle of a fitted estimator contains."""
_PICKLED_FITTED_ATTRIBUTES = (
    "best_epochs_", "classes_", "fitted_", "head_", "history_", "layout_", "linear_", "members_",
    "tails_", "validation_", "validation_score_",
)
# fmt: on
_PICKLED_TAIL_FIELDS = ("values", "past", "future", "phases", "static", "starts", "ends")


def migrate_run_identity(
    format_version: int, stored: Mapping[str, object], current: Mapping[str, object]
) -> JsonObject:
    """Converts a run's identity, the values that must be equal to resume, to the current format.

    Format 1 lacks the "section.name" entries that `merge_sections` writes for a repeated name, and
    the suffix of each data fingerprint. These cannot be verified, and are copied from `current`.

    Args:
        format_version: One of `SUPPORTED_RUN_FORMAT_VERSIONS`.
        stored: The identity in the run directory.
        current: The identity of the run that opens the directory.

    Returns:
        An identity that equals `current` if the run may resume.
    """
    migrated: JsonObject = {
        name: value for name, value in IMPLICIT_RUN_SETTINGS.items() if name in current
    }
    migrated |= stored
    if format_version == 1:
        for key, value in current.items():
            _, _, unqualified_name = key.partition(".")
            if unqualified_name in current:
                migrated.setdefault(key, value)
        for key in (TRAINING_DATA_KEY, VALIDATION_DATA_KEY):
            if _is_format_1_fingerprint(stored.get(key), current.get(key)):
                migrated[key] = current[key]
    return migrated


def migrate_run_result(stored: JsonObject, test_fingerprint: str | None) -> JsonObject:
    """Converts the content of `result.json` to the current format.

    Args:
        stored: The content of the file.
        test_fingerprint: The fingerprint of the current test set, or None without one. It replaces
            a format 1 fingerprint of the same data.
    """
    if _is_format_1_fingerprint(stored.get("test_data"), test_fingerprint):
        return stored | {"test_data": test_fingerprint}
    return stored


def migrate_checkpoint_record(stored: JsonObject, computed_checksum: str) -> JsonObject:
    """Adds the entries that the record of a format 1 checkpoint may lack.

    Args:
        stored: The record in the checkpoint.
        computed_checksum: The checksum of the checkpoint's content. A record without a checksum
            cannot be verified, and receives this one.
    """
    return {"skipped": 0, CHECKSUM_KEY: computed_checksum} | stored


def _is_format_1_fingerprint(stored: object, current: object) -> bool:
    """Returns whether `stored` is `current` without the suffix that format 2 appends."""
    return isinstance(current, str) and stored == current.partition("; ")[0]


EstimatorFactory = Callable[[JsonObject, Params], object]
"""Constructs a fitted estimator from the content of `model.json` and the arrays."""


class _PickledRecord:
    """Receives the state of one of the classes in `_PICKLED_RECORD_NAMES`."""

    field_values: tuple[object, ...]

    def __new__(cls, *field_values: object) -> "_PickledRecord":
        record = super().__new__(cls)
        record.field_values = field_values  # A named tuple is pickled as arguments of `__new__`.
        return record


class LegacyUnpickler(pickle.Unpickler):
    """Reads a pickle whose classes have since moved to other modules or been replaced.

    A legacy estimator's attributes have the names of model format 1, so it is converted to the
    content of a model directory. Labels and models stay Python objects, and may have any class.

    Args:
        file: The pickle.
        public_objects: The values that `tcnjax` exports, by name.
        make_estimator: Constructs each fitted estimator that the pickle contains.
    """

    def __init__(
        self, file: BinaryIO, public_objects: Mapping[str, Any], make_estimator: EstimatorFactory
    ) -> None:
        super().__init__(file)
        self._public_objects = public_objects
        self._make_estimator = make_estimator

    def find_class(self, module: str, name: str) -> Any:
        """Returns the current class for a pickled one, or a placeholder that receives its state."""
        try:
            resolved = super().find_class(module, name)
        except (ImportError, AttributeError):
            if not module.startswith("tcnjax."):
                raise
            if name in _PICKLED_RECORD_NAMES:
                return type(name, (_PickledRecord,), {})
            if name not in self._public_objects:
                raise
            resolved = self._public_objects[name]
        for estimator_name in _PICKLED_ESTIMATOR_NAMES:
            base = self._public_objects[estimator_name]
            if isinstance(resolved, type) and issubclass(resolved, base):
                return self._make_placeholder_class(resolved, estimator_name)
        return resolved

    def _make_placeholder_class(self, estimator_class: type, estimator_name: str) -> type:
        make_estimator = self._make_estimator

        class EstimatorPlaceholder:
            def __setstate__(self, state: dict[str, Any]) -> None:
                if "head_" in state:  # A current estimator keeps its head inside `fitted_`.
                    estimator = make_estimator(*_convert_pickled_state(estimator_name, state))
                    state = vars(estimator) | {
                        name: value
                        for name, value in state.items()
                        if name not in _PICKLED_FITTED_ATTRIBUTES
                    }
                # The object changes in place, because containers in the pickle already hold it.
                self.__class__, self.__dict__ = estimator_class, state

        return EstimatorPlaceholder


def _convert_pickled_state(name: str, state: Mapping[str, Any]) -> tuple[JsonObject, Params]:
    """Returns the `model.json` content, without settings, and the arrays of a fitted estimator."""
    head = state["head_"]
    head_fields = {
        field_name: value
        for field_name, value in _get_record_fields(head).items()
        if not field_name.startswith("_") and field_name not in ("name", "parent", "scope")
    }
    training_names = ("history_", "best_epochs_", "validation_score_")
    content = {
        "estimator": name,
        "settings": {},
        "network": {"module": type(head).__name__, **head_fields},
        "fitted": _convert_records(state["fitted_"]),
        "layout": None,
        "training": {key: state[key] for key in training_names if key in state},
    }
    arrays = {MEMBERS_KEY: {str(index): member for index, member in enumerate(state["members_"])}}
    if "layout_" in state:
        content["layout"] = _convert_records(state["layout_"])
    if name == "Classifier":
        content["classes"] = {"dtype": state["classes_"].dtype.str, "labels": [*state["classes_"]]}
    if name == "Forecaster":
        content["validation"] = encode_value(state["validation_"].to_dict())
        arrays[RIDGE_WEIGHTS_KEY] = state["linear_"]
        arrays[TAILS_KEY] = dict(
            zip(_PICKLED_TAIL_FIELDS, state["tails_"].field_values, strict=True)
        )
    return content, arrays


def _get_record_fields(record: _PickledRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name != "field_values"}


def _convert_records(value: object) -> Any:
    """Converts nested records to dictionaries, and NumPy scalars to Python's."""
    if isinstance(value, _PickledRecord):
        return {name: _convert_records(field) for name, field in _get_record_fields(value).items()}
    if isinstance(value, tuple):
        return tuple(map(_convert_records, value))
    return value.item() if isinstance(value, np.generic) else value
