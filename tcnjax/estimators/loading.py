"""Loading of a fitted estimator from a model directory, or from a legacy pickle."""

from pathlib import Path
from typing import Any

import msgspec

import tcnjax
from tcnjax.errors import ModelFolderError
from tcnjax.estimators.forecasting.forecaster import Forecaster
from tcnjax.estimators.forecasting.storage import decode_forecast_model
from tcnjax.estimators.storage import decode_settings
from tcnjax.estimators.supervised.classifier import Classifier
from tcnjax.estimators.supervised.regressor import Regressor
from tcnjax.estimators.supervised.storage import decode_supervised_model
from tcnjax.serialization.migrations import LegacyUnpickler
from tcnjax.serialization.model_directory import read_model_directory
from tcnjax.serialization.schema.model import (
    ForecastModelRecord,
    ModelRecord,
    SupervisedModelRecord,
)
from tcnjax.typing import Params


def load(folder: str | Path) -> Classifier | Regressor | Forecaster:
    """Loads an estimator from a model directory, without executing any stored code.

    Args:
        folder: A directory that `save` or `tcnjax fit` wrote.

    Returns:
        The fitted estimator.

    Raises:
        ModelFolderError: `folder` is not a model directory, is corrupt, or needs a newer tcnjax.
    """
    content, arrays = read_model_directory(folder)
    try:
        return _decode_estimator(content, arrays)
    except (KeyError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise ModelFolderError(
            f"{Path(folder, 'model.json')} has an entry that this version does not support "
            f"({error}); it needs a newer tcnjax"
        ) from None


def load_legacy_pickle(path: str | Path) -> Any:
    """Loads a pickle that `pickle.load` rejects because a `tcnjax` module has moved.

    Like `pickle.load`, it executes code from the file, so use it only on files that you trust.

    Args:
        path: A file that `pickle.dump` wrote. It may hold estimators, models and heads, also
            inside other objects such as a scikit-learn pipeline.

    Returns:
        The pickled object, with instances of the current classes. It can be pickled again.

    Raises:
        OSError: The file cannot be read.
        pickle.UnpicklingError: The file is not a valid pickle.
        ImportError: The file refers to another internal class, or to a module that is missing.
    """
    public_objects = {name: getattr(tcnjax, name) for name in dir(tcnjax)}
    with Path(path).expanduser().open("rb") as file:
        return LegacyUnpickler(file, public_objects, _decode_estimator).load()


def _decode_estimator(
    content: dict[str, Any], arrays: Params
) -> Classifier | Regressor | Forecaster:
    record = msgspec.convert(content, ModelRecord)
    settings = decode_settings(record)
    if record.estimator == "Forecaster":
        forecaster = Forecaster(**settings)
        forecaster.fitted_ = decode_forecast_model(
            msgspec.convert(content, ForecastModelRecord), arrays
        )
        return forecaster
    estimator = (Classifier if record.estimator == "Classifier" else Regressor)(**settings)
    supervised_record = msgspec.convert(content, SupervisedModelRecord)
    estimator.fitted_ = decode_supervised_model(supervised_record, arrays)
    return estimator
