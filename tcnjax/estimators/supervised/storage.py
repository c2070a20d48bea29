"""Conversion between a fitted classifier or regressor and its stored form."""

from collections.abc import Mapping

import msgspec
import numpy as np
import pandas as pd

from tcnjax.estimators.storage import (
    StoredModel,
    decode_ensemble,
    decode_table_layout,
    encode_members,
    encode_shared_fields,
)
from tcnjax.estimators.supervised.fitted import FittedSupervisedModel, SupervisedTransforms
from tcnjax.estimators.supervised.heads import PooledHead, RecordingHead, SegmentationHead
from tcnjax.serialization.schema.model import (
    ClassesRecord,
    SupervisedModelRecord,
    SupervisedTransformsRecord,
    convert_fields,
)
from tcnjax.serialization.schema.values import decode_value, encode_value
from tcnjax.typing import Params

HEAD_CLASSES: tuple[type[RecordingHead], ...] = (PooledHead, SegmentationHead)


def encode_supervised_model(
    fitted: FittedSupervisedModel, settings: Mapping[str, object]
) -> StoredModel:
    """Returns the stored form of `fitted` and of the estimator's constructor arguments."""
    record = SupervisedModelRecord(
        estimator="Regressor" if fitted.classes is None else "Classifier",
        transforms=convert_fields(fitted.transforms, SupervisedTransformsRecord),
        classes=None if fitted.classes is None else _encode_classes(fitted.classes),
        **encode_shared_fields(fitted, settings, HEAD_CLASSES),
    )
    record.training.validation_score = fitted.validation_score
    return StoredModel(record, encode_members(fitted.ensemble))


def decode_supervised_model(record: SupervisedModelRecord, arrays: Params) -> FittedSupervisedModel:
    """Inverts `encode_supervised_model`."""
    score = record.training.validation_score
    return FittedSupervisedModel(
        ensemble=decode_ensemble(record, arrays, HEAD_CLASSES),
        table_layout=decode_table_layout(record),
        transforms=convert_fields(record.transforms, SupervisedTransforms),
        classes=None if record.classes is None else _decode_classes(record.classes),
        validation_score=None if score is msgspec.UNSET else score,
    )


def _encode_classes(classes: np.ndarray) -> ClassesRecord:
    labels = classes.astype(str) if classes.dtype.kind == "M" else classes
    return ClassesRecord(classes.dtype.str, encode_value(labels))


def _decode_classes(record: ClassesRecord) -> np.ndarray:
    # A Series keeps tuple labels as elements, where NumPy would add an axis.
    return pd.Series(decode_value(record.labels), dtype=object).to_numpy().astype(record.dtype)
