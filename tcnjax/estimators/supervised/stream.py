"""Streaming predictions of a classifier or a regressor."""

from typing import Any

import numpy as np

from tcnjax.errors import DataError
from tcnjax.estimators.samples import SamplesLike, to_sample_frame
from tcnjax.estimators.supervised.fitted import FittedSupervisedModel
from tcnjax.estimators.supervised.segments import SegmentIndex
from tcnjax.estimators.supervised.sliding_window import compute_windowed_outputs
from tcnjax.validation import check_count


class PredictionStream:
    """Predicts from the most recent samples. `stream()` of a classifier or regressor returns one.

    Each prediction depends only on the last `window` samples, so errors do not accumulate.

    Attributes:
        window: The number of samples that are kept.
        outputs: The class probabilities or values of the last prediction, or None before it.
    """

    def __init__(self, fitted: FittedSupervisedModel, window: int, channels_first: bool) -> None:
        check_count("window", window)
        self.window = window
        self._fitted = fitted
        self._channels_first = channels_first
        self.reset()

    def reset(self) -> None:
        """Discards all samples."""
        self._steps = np.empty((0, len(self._fitted.transforms.encoder)), np.float32)
        self.outputs: np.ndarray | None = None

    def update(self, samples: SamplesLike) -> Any:
        """Appends samples and predicts.

        Args:
            samples: One sample, or a table of several.

        Returns:
            The label or value that `predict` returns for the window that ends with `samples`. For
            a per-step model, that of the last step.

        Raises:
            DataError: The columns do not match the training data, or the stream is still empty.
        """
        encoder = self._fitted.transforms.encoder
        frame = to_sample_frame(samples, len(encoder), self._channels_first)
        steps = np.concatenate([self._steps, encoder.encode(frame, "the sample")])[-self.window :]
        if not len(steps):
            raise DataError("the stream has no samples yet; pass at least one")
        self._steps, length = steps, len(steps)
        if not self._fitted.per_step:
            # As in `predict`, trailing steps in which all values are missing are padding.
            length -= int(np.isnan(steps[::-1]).all(1).argmin())
        recording = SegmentIndex(np.array([0]), np.array([0]), np.array([length]))
        outputs = compute_windowed_outputs(self._fitted, steps, recording)[-1:]
        self.outputs = outputs[0]
        return self._fitted.decode_outputs(outputs)[0]
