"""`Regressor`: one or more values per recording, or per step."""

from dataclasses import dataclass

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from tcnjax.estimators.supervised.estimator import Supervised
from tcnjax.estimators.supervised.fitting import SupervisedSettings
from tcnjax.estimators.supervised.prediction import align_targets
from tcnjax.estimators.supervised.recordings import RecordingsLike
from tcnjax.estimators.supervised.targets import TargetsLike


@dataclass(eq=False, repr=False)
class Regressor(RegressorMixin, Supervised):
    """Predicts values in the units of `y`, per recording or per step.

    A recording is one input sequence. `Estimator` and `Supervised` document the settings.

    Example:
        >>> import numpy as np
        >>> import tcnjax
        >>> X = np.random.default_rng(0).normal(size=(100, 12))
        >>> regressor = tcnjax.Regressor(features=8, steps=60, ensemble=1).fit(X, X.mean(axis=1))
        >>> regressor.predict(X[:5]).shape
        (5,)
    """

    def score(
        self, X: RecordingsLike, y: TargetsLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Computes the coefficient of determination, R².

        Args:
            X: Recordings, in any of the forms that `fit` accepts.
            y: The true values.
            sample_weight: One weight per recording.

        Returns:
            R², averaged over the outputs.

        Raises:
            NotFittedError: The estimator is not fitted.
            DataError: The data is malformed, or its shapes do not agree.
        """
        predictions = self._predict_recordings(X)
        targets = align_targets(self.fitted_, predictions, y, sample_weight)
        return float(r2_score(targets.values, predictions.values, sample_weight=targets.weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _get_supervised_settings(self) -> SupervisedSettings:
        return SupervisedSettings(
            is_classification=False, validation=self.validation, per_step=self.per_step
        )
