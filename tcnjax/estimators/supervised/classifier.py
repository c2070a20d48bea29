"""`Classifier`: one label per recording, or one per step."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from tcnjax.estimators.supervised.estimator import Supervised
from tcnjax.estimators.supervised.fitting import SupervisedSettings
from tcnjax.estimators.supervised.prediction import PredictionOutput, align_targets
from tcnjax.estimators.supervised.recordings import RecordingsLike
from tcnjax.estimators.supervised.target_encoding import ClassWeight
from tcnjax.estimators.supervised.targets import TargetsLike


@dataclass(eq=False, repr=False)
class Classifier(ClassifierMixin, Supervised):
    """Classifies recordings, or segments them if `y` has a label for every step.

    A recording is one input sequence. `Estimator` and `Supervised` document the other settings.

    Attributes:
        class_weight: "balanced", or a dict from label to weight. The weights also shift the
            predicted probabilities.
        augment: Whether training randomly crops, scales and offsets half of the recordings.

    Example:
        >>> import numpy as np
        >>> import tcnjax
        >>> periods = np.tile([4, 12], 20)
        >>> X = np.sin(2 * np.pi * np.arange(24) / periods[:, None])
        >>> y = np.where(periods == 4, "fast", "slow")
        >>> classifier = tcnjax.Classifier(features=8, steps=60, ensemble=1).fit(X, y)
        >>> classifier.predict(X[:2]).tolist()
        ['fast', 'slow']
    """

    class_weight: ClassWeight = field(default=None, kw_only=True)
    augment: bool = field(default=True, kw_only=True)

    def predict_proba(self, X: RecordingsLike) -> PredictionOutput:
        """Predicts class probabilities.

        Args:
            X: Recordings of any lengths, in any of the forms that `fit` accepts.

        Returns:
            The shape of `predict`'s result, with a last axis in the order of `classes_`.

        Raises:
            NotFittedError: The estimator is not fitted.
            DataError: `X` is malformed, or its columns do not match the training data.
        """
        predictions = self._predict_recordings(X)
        return predictions.group_by_recording(predictions.outputs)

    def score(
        self, X: RecordingsLike, y: TargetsLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Computes the accuracy.

        Args:
            X: Recordings, in any of the forms that `fit` accepts.
            y: The true labels.
            sample_weight: One weight per recording.

        Returns:
            The weighted fraction of correct labels, over all steps for a per-step model.

        Raises:
            NotFittedError: The estimator is not fitted.
            DataError: The data is malformed, or its shapes do not agree.
        """
        predictions = self._predict_recordings(X)
        targets = align_targets(self.fitted_, predictions, y, sample_weight)
        return float(np.average(targets.values == predictions.values, weights=targets.weights))

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted if they can be compared."""
        classes = self._get_fitted().classes
        assert classes is not None
        return classes

    def _get_supervised_settings(self) -> SupervisedSettings:
        return SupervisedSettings(
            is_classification=True,
            validation=self.validation,
            per_step=self.per_step,
            class_weight=self.class_weight,
            augment=self.augment,
        )
