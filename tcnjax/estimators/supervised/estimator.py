"""The scikit-learn interface that `Classifier` and `Regressor` share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tcnjax.estimators.base import Estimator
from tcnjax.estimators.storage import StoredModel
from tcnjax.estimators.supervised.export import make_supervised_export_spec
from tcnjax.estimators.supervised.fitted import FittedSupervisedModel
from tcnjax.estimators.supervised.fitting import SupervisedSettings, fit_supervised_model
from tcnjax.estimators.supervised.prediction import (
    PredictionOutput,
    Predictions,
    compute_recording_amplitudes,
    predict_recordings,
)
from tcnjax.estimators.supervised.recordings import RecordingsLike, to_recording_set
from tcnjax.estimators.supervised.storage import encode_supervised_model
from tcnjax.estimators.supervised.stream import PredictionStream
from tcnjax.estimators.supervised.targets import TargetsLike
from tcnjax.models.base import SequenceModel
from tcnjax.serialization.stablehlo import ExportSpec


@dataclass(eq=False, repr=False)
class Supervised(Estimator):
    """Base class of `Classifier` and `Regressor`. `Estimator` documents the other settings.

    Attributes:
        validation: The fraction of recordings, or of groups, on which each member selects its best
            epoch. "auto" holds out a tenth; with fewer than 500 examples, it uses them only for
            calibration and keeps the last epoch. None or 0 trains on all recordings.
        channels_first: Whether arrays are `[recording, channel, time]`, as in aeon.
        per_step: Whether `y` has a target for each step. None infers it from the shape of `y`.
    """

    model: str | SequenceModel = "tcn"
    validation: float | str | None = field(default="auto", kw_only=True)
    channels_first: bool = field(default=False, kw_only=True)
    per_step: bool | None = field(default=None, kw_only=True)

    def fit(
        self,
        X: RecordingsLike,
        y: TargetsLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        folder: str | Path | None = None,
    ) -> Self:
        """Trains an ensemble on labeled recordings.

        Args:
            X: An array `[recording, time, features]` or `[recording, time]`, or a list of arrays or
                DataFrames of any lengths. NaN marks a missing value.
            y: One target per recording, or for each recording one target per step.
            sample_weight: One non-negative weight per recording.
            groups: One id per recording, such as its subject. A group is held out as a unit.
            folder: A directory for checkpoints. The same call on the same directory resumes.

        Returns:
            The fitted estimator.

        Raises:
            DataError: The data is malformed, or its shapes do not agree.
            SettingsError: A setting is out of range.
            RunFolderError: `folder` holds another run or other files, or is in use.
            DivergedError: The loss became non-finite.
        """
        context = self._make_fit_context(folder)
        recordings = to_recording_set(X, self.channels_first)
        self.fitted_ = fit_supervised_model(
            recordings, y, sample_weight, groups, self._get_supervised_settings(), context
        )
        return self

    def predict(self, X: RecordingsLike) -> PredictionOutput:
        """Predicts labels or values.

        Args:
            X: Recordings of any lengths, in any of the forms that `fit` accepts.

        Returns:
            One prediction per recording. A per-step model returns one per step: as an array
            `[recording, time, ...]` if the lengths are equal, and otherwise as a list of arrays.

        Raises:
            NotFittedError: The estimator is not fitted.
            DataError: `X` is malformed, or its columns do not match the training data.
        """
        predictions = self._predict_recordings(X)
        return predictions.group_by_recording(predictions.values)

    def stream(self, window: int | None = None) -> PredictionStream:
        """Starts a stream that predicts as samples arrive.

        Args:
            window: The number of recent samples per prediction. None or 0 is the training length.

        Returns:
            An empty stream.

        Raises:
            NotFittedError: The estimator is not fitted.
            SettingsError: `window` is negative or is not an integer.
        """
        fitted = self._get_fitted()
        window = window or fitted.transforms.window_length
        return PredictionStream(fitted, window, self.channels_first)

    def amplitudes(self, X: RecordingsLike) -> pd.DataFrame:
        """Computes the mean amplitude of each LTRNN-SFM state at each period, for `plot_spectrum`.

        Args:
            X: Recordings, in any of the forms that `fit` accepts.

        Returns:
            A table with one row per layer and state, and one column per period in steps.

        Raises:
            NotFittedError: The estimator is not fitted.
            SettingsError: The model is not an LTRNN-SFM.
            DataError: `X` is malformed, or its columns do not match the training data.
        """
        return compute_recording_amplitudes(self._get_fitted(), X, self.channels_first)

    @property
    def n_features_in_(self) -> int:
        """The number of input columns."""
        return len(self._get_fitted().transforms.encoder)

    @property
    def validation_score_(self) -> float | None:
        """The accuracy, or the MSE in units of the target variance, on the held-out examples."""
        return self._get_fitted().validation_score

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        return tags

    def _get_fitted(self) -> FittedSupervisedModel:
        check_is_fitted(self)
        return self.fitted_

    def _get_supervised_settings(self) -> SupervisedSettings:
        raise NotImplementedError

    def _predict_recordings(self, X: RecordingsLike) -> Predictions:
        return predict_recordings(self._get_fitted(), X, self.channels_first)

    def _encode_model(self) -> StoredModel:
        return encode_supervised_model(self._get_fitted(), self.get_params(deep=False))

    def _make_export_spec(self, streaming: bool) -> ExportSpec:
        return make_supervised_export_spec(self._get_fitted(), streaming)
