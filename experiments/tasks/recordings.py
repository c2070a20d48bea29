"""The classification and forecasting tasks of the LTRNN-SFM paper."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

import tcnjax
from experiments.tasks.base import LoadedTask, Task
from experiments.tasks.heads import make_class_head_factory
from tcnjax import datasets

CHANNEL_JITTER_SCALE = 0.2
"""The standard deviation of the log gain and of the offset in `jitter_channels`."""


class DigitsTask(Task):
    """Classification of scikit-learn's 8x8 digit images."""

    description = "classify 8x8 digit images, one row per step; needs no download"

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Loads the images. `seed` selects the validation set."""
        return LoadedTask(datasets.digits(seed), make_class_head_factory(class_count=10))


class HARTask(Task):
    """Human activity recognition on the UCI-HAR dataset."""

    description = "classify six activities from a phone's inertial signals"

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Loads the recordings. `seed` selects the validation subjects."""
        splits = datasets.har(data_directory, seed)
        return LoadedTask(splits, make_class_head_factory(class_count=6), augment=jitter_channels)


@dataclass(frozen=True)
class GestureTask(Task):
    """Classification of the segments in the UCI gesture phase dataset.

    Attributes:
        pad: Whether to classify after padding to 214 steps, instead of at each segment's last step.
    """

    description = "classify five gesture phases at the last step, or after 214 steps with --pad"

    pad: bool = False

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Loads the segments. `seed` selects all three splits."""
        splits = datasets.gesture(data_directory, seed, self.pad)
        return LoadedTask(splits, make_class_head_factory(class_count=5), augment=jitter_channels)


@dataclass(frozen=True)
class NStepForecastTask(Task):
    """Forecasting of one future value of the hourly ETTh1 series.

    Attributes:
        length: The number of input steps.
        ahead: The number of steps from the last input to the target.
    """

    description = "forecast the load of a power transformer (ETTh1) several hours ahead"

    length: int = 96
    ahead: int = 12

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Loads the series, and labels the run with the test MSE of the naive forecast."""
        splits = datasets.etth1(data_directory, self.length, self.ahead)
        assert isinstance(splits.test, tcnjax.Examples)
        # Targets are relative to the last input value, so repeating that value predicts zero.
        naive_mse = float(np.square(splits.test.y).mean())
        return LoadedTask(splits, tcnjax.ValueHead, labels={"naive_test": naive_mse})


def jitter_channels(
    x: Float[np.ndarray, "batch time channels"], y: np.ndarray, rng: np.random.Generator
) -> tuple[Float[np.ndarray, "batch time channels"], np.ndarray]:
    """Applies a random gain and offset to each channel of each recording in `x`.

    This simulates the variation between subjects. The labels `y` are returned unchanged.
    """
    noise = rng.standard_normal((2, len(x), 1, x.shape[2]), np.float32)
    log_gain, offset = CHANNEL_JITTER_SCALE * noise
    return x * np.exp(log_gain) + offset, y
