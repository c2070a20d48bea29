"""The base class of the estimators: shared settings, fitted attributes, saving and export."""

import math
import time
from dataclasses import dataclass, fields
from numbers import Integral
from pathlib import Path

import jax
import msgspec
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from tcnjax.errors import SettingsError
from tcnjax.estimators.ensemble import PREDICTION_PRECISION, History
from tcnjax.estimators.fit_context import EnsembleSettings, FitContext
from tcnjax.estimators.fitted import FittedModel
from tcnjax.estimators.storage import StoredModel
from tcnjax.models.base import SequenceModel
from tcnjax.models.heads import Head
from tcnjax.serialization.model_directory import write_model_directory
from tcnjax.serialization.schema.fit_directory import make_resume_identity
from tcnjax.serialization.stablehlo import ExportSpec, write_export
from tcnjax.typing import Params


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(BaseEstimator):
    """Base class of `Classifier`, `Regressor` and `Forecaster`.

    A setting that is None is chosen from the data. If `fit` raises an error, the estimator keeps
    its previous fitted model.

    Attributes:
        model: A name in `tcnjax.MODELS`, or a model instance, which is used unchanged.
        features: The width of a model that is specified by name.
        layers: The depth of a model that is specified by name.
        steps: The number of training steps per ensemble member.
        batch_size: The number of examples per training step.
        learning_rate: The peak learning rate.
        ensemble: The number of networks, called members, whose predictions are averaged.
        time_budget: The time limit of `fit` in seconds. With a limit, results depend on the
            machine's speed.
        random_state: An integer seed, a `numpy.random.RandomState`, or None. Equal integers give
            equal models on the same machine.
        verbose: Whether to print progress to standard error.
    """

    model: str | SequenceModel = "tcn"
    features: int | None = None
    layers: int | None = None
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    ensemble: int | None = None
    time_budget: float | None = None
    random_state: int | np.random.RandomState | None = 0
    verbose: bool = False

    def save(self, folder: str | Path) -> None:
        """Writes the fitted estimator to a model directory, which `tcnjax.load` reads.

        Args:
            folder: A new or empty directory, or a model directory, whose model is replaced.

        Raises:
            NotFittedError: The estimator is not fitted.
            ModelFolderError: `folder` holds other files or cannot be written, or the estimator has
                a label or a model that could not be loaded without executing code.
        """
        stored = self._encode_model()
        write_model_directory(folder, msgspec.to_builtins(stored.record), stored.arrays)

    def export(self, path: str | Path, streaming: bool = False) -> None:
        """Writes a `jax.export` artifact that runs without tcnjax, and a JSON file describing it.

        Args:
            path: The artifact's path. The JSON file has the same path with ".json" appended.
            streaming: Whether to export one streaming step instead of a function of a window.

        Raises:
            NotFittedError: The estimator is not fitted.
            ModelFolderError: `path` exists and is not an export, or cannot be written.
        """
        with jax.default_matmul_precision(PREDICTION_PRECISION):
            write_export(self._make_export_spec(streaming), path)

    @property
    def head_(self) -> Head:
        """The fitted network's module."""
        return self._get_fitted().ensemble.head

    @property
    def members_(self) -> list[Params]:
        """The variables of each ensemble member."""
        return list(self._get_fitted().ensemble.members)

    @property
    def history_(self) -> list[History]:
        """The per-epoch metrics of each ensemble member."""
        return list(self._get_fitted().ensemble.histories)

    @property
    def best_epochs_(self) -> list[int]:
        """The epoch whose variables each ensemble member kept."""
        return list(self._get_fitted().ensemble.best_epochs)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    def _get_fitted(self) -> FittedModel[Head]:
        check_is_fitted(self)
        return self.fitted_

    def _make_fit_context(self, checkpoint_directory: str | Path | None) -> FitContext:
        """Validates the shared settings, and starts the time budget."""
        resume_identity: dict[str, object] = {}
        if checkpoint_directory is not None:
            if not isinstance(self.random_state, Integral):
                raise SettingsError(
                    "resuming from checkpoints requires an integer random_state, "
                    f"got {self.random_state!r}"
                )
            resume_identity = make_resume_identity(type(self).__name__, self.get_params(deep=False))
        settings = EnsembleSettings(
            **{field.name: getattr(self, field.name) for field in fields(EnsembleSettings)}
        )
        try:
            rng = check_random_state(self.random_state)
        except ValueError as error:
            raise SettingsError(f"cannot use {self.random_state!r} as the seed: {error}") from None
        return FitContext(
            settings=settings,
            rng=rng,
            deadline=time.monotonic() + (self.time_budget or math.inf),
            checkpoint_directory=checkpoint_directory,
            resume_identity=resume_identity,
        )

    def _encode_model(self) -> StoredModel:
        raise NotImplementedError

    def _make_export_spec(self, streaming: bool) -> ExportSpec:
        raise NotImplementedError
