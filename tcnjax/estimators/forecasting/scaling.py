"""Per-window normalization, and the weights that convert its errors to a scale per series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import chex
import numpy as np
from jaxtyping import Float, Int

from tcnjax.data.columns import ColumnName
from tcnjax.data.encoding import compute_moments
from tcnjax.errors import DataError
from tcnjax.estimators.forecasting.origins import OriginIndex
from tcnjax.estimators.forecasting.panel import Indices, Panel, SeriesRows
from tcnjax.estimators.forecasting.seasons import Windows
from tcnjax.typing import AnyArray, ArrayNamespace

MIN_SCALE_FRACTION = 0.01
"""A window's minimum scale, relative to its column's smallest standard deviation in any series."""


class NormalizedWindows(NamedTuple):
    """Windows whose original values are `level + scale * values`. Missing values stay NaN."""

    values: Windows
    level: Float[AnyArray, "examples 1"]
    scale: Float[AnyArray, "examples 1"]


@dataclass(frozen=True)
class WindowScaler:
    """Normalizes each window by its own mean and standard deviation.

    Attributes:
        means: Per target column, the training mean: the level of a window with no observed value.
        stds: The training standard deviation: the scale of a window with fewer than two values.
        min_scales: The lower bound of a window's scale.
    """

    means: tuple[float, ...]
    stds: tuple[float, ...]
    min_scales: tuple[float, ...]

    @property
    def column_scales(self) -> Float[np.ndarray, " columns"]:
        """The training standard deviations, bounded below by `min_scales`."""
        return np.maximum(self.stds, self.min_scales)

    def normalize(
        self, history: Windows, column_indices: Int[AnyArray, " examples"], xp: ArrayNamespace = np
    ) -> NormalizedWindows:
        """Normalizes `history`, whose rows belong to the target columns `column_indices`."""
        chex.assert_shape(column_indices, history.shape[:1])
        mean, std, min_scale = (
            xp.asarray(statistic)[column_indices][:, None]
            for statistic in (self.means, self.stds, self.min_scales)
        )
        is_observed = ~xp.isnan(history)
        observed_count = is_observed.sum(1, keepdims=True)
        divisor = xp.maximum(observed_count, 1)
        level = xp.where(is_observed, history, 0).sum(1, keepdims=True) / divisor
        level = xp.where(observed_count > 0, level, mean)
        centered = history - level
        variance = (xp.where(is_observed, centered, 0) ** 2).sum(1, keepdims=True) / divisor
        scale = xp.where(
            observed_count > 1, xp.sqrt(variance + min_scale**2), xp.maximum(std, min_scale)
        )
        return NormalizedWindows((centered / scale).astype(np.float32), level, scale)


@dataclass(frozen=True, eq=False)
class ExampleScaler:
    """Normalizes the examples of the training panel, and weights their errors.

    An example's weight is its window's scale divided by its entry in `series_scales`, so that a
    weighted error is in units of the series' standard deviation.
    """

    window_scaler: WindowScaler
    series_scales: Float[np.ndarray, "series columns"]

    def gather_examples(
        self, origins: OriginIndex, example_indices: Indices, lookback: int
    ) -> tuple[Windows, np.ndarray, np.ndarray]:
        """Returns the normalized history, the normalized targets and the weights."""
        _, column_indices = origins.locate_examples(example_indices)
        history = origins.gather_history(example_indices, lookback)
        windows = self.window_scaler.normalize(history, column_indices)
        return windows.values, *self.gather_targets(origins, example_indices, windows)

    def gather_targets(
        self, origins: OriginIndex, example_indices: Indices, windows: NormalizedWindows
    ) -> tuple[Float[np.ndarray, "examples horizon"], Float[np.ndarray, "examples 1"]]:
        """Returns the targets in the normalization of `windows`, and the weights."""
        rows, column_indices = origins.locate_examples(example_indices)
        targets = (origins.gather_targets(example_indices) - windows.level) / windows.scale
        series_scales = self.series_scales[origins.panel.get_series_indices(rows), column_indices]
        weights = windows.scale / series_scales[:, None]
        return np.asarray(targets, np.float32), np.asarray(weights, np.float32)


def fit_example_scaler(
    panel: Panel, stop_rows: SeriesRows, target_names: Sequence[ColumnName]
) -> ExampleScaler:
    """Computes the statistics of each series' rows before its stop row.

    Raises:
        DataError: A target column has no observed value in those rows.
    """
    series_values = [
        panel.values[start:stop] for start, stop in zip(panel.starts, stop_rows, strict=True)
    ]
    series_stds = np.array(
        [[compute_moments(column)[1] for column in values.T] for values in series_values]
    )
    pooled_values = np.concatenate(series_values) if len(series_values) > 1 else series_values[0]
    is_empty = np.isnan(pooled_values).all(0)
    if is_empty.any():
        name = target_names[is_empty.argmax()]
        raise DataError(f"column {name!r} has no values in its training rows")
    means, stds = np.array([compute_moments(column) for column in pooled_values.T]).T
    min_stds = np.where(series_stds > 0, series_stds, np.inf).min(0)
    min_stds = np.where(np.isfinite(min_stds), min_stds, np.where(stds > 0, stds, 1))
    window_scaler = WindowScaler(
        means=tuple(means.tolist()),
        stds=tuple(stds.tolist()),
        min_scales=tuple((MIN_SCALE_FRACTION * min_stds).tolist()),
    )
    series_scales = np.where(series_stds > 0, series_stds, np.maximum(stds, min_stds))
    return ExampleScaler(window_scaler, series_scales)
