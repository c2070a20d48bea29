"""The immutable result of fitting a forecaster, and its forward pass."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from tcnjax.estimators.ensemble import map_in_batches
from tcnjax.estimators.fitted import FittedModel
from tcnjax.estimators.forecasting.head import ForecastHead
from tcnjax.estimators.forecasting.panel import Indices, Panel, WindowBatch
from tcnjax.estimators.forecasting.ridge import RidgeSettings, RidgeWeights
from tcnjax.estimators.forecasting.scaling import NormalizedWindows, WindowScaler
from tcnjax.estimators.forecasting.schema import PanelSchema
from tcnjax.estimators.forecasting.seasons import impute_missing_values
from tcnjax.typing import AnyArray, ArrayNamespace

INFERENCE_BATCH_SIZE = 128
MIN_COVARIATE_LOOKBACK = 24


class HeadInputs(NamedTuple):
    """The positional and keyword arguments of `ForecastHead`, and the windows' normalization."""

    x: Float[AnyArray, "examples lookback 2"]
    extras: dict[str, AnyArray]
    normalized_windows: NormalizedWindows


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedForecastModel(FittedModel[ForecastHead]):
    """A fitted forecaster.

    Attributes:
        schema: The columns and the time grid.
        scaler: The normalization of windows.
        ridge: The settings of the ridge regression.
        ridge_weights: The weights of the ridge regression.
        seasons: The seasons, in ascending order of their seasonal naive training error.
        tails: The last window of each training series.
        correction_weight: The factor on the networks' correction, from 0 to 1.
        quantile_offsets: The calibration term of each quantile, in normalized units.
        validation_metrics: The errors on the validation rows.
    """

    schema: PanelSchema
    scaler: WindowScaler
    ridge: RidgeSettings
    ridge_weights: RidgeWeights
    seasons: tuple[int, ...]
    tails: Panel
    correction_weight: float = 1.0
    quantile_offsets: tuple[float, ...] = ()
    validation_metrics: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def horizon(self) -> int:
        """The number of steps per forecast."""
        return self.ridge.horizon

    @property
    def lookback(self) -> int:
        """The number of target steps that a forecast reads."""
        return self.ridge.lookback

    @property
    def covariate_lookback(self) -> int:
        """The number of covariate steps before the origin that a forecast reads."""
        return min(self.lookback, max(self.horizon, MIN_COVARIATE_LOOKBACK))

    @property
    def quantiles(self) -> tuple[float, ...]:
        """The quantile levels, in ascending order."""
        return self.ensemble.head.quantiles

    def gather_windows(
        self, panel: Panel, origins: Indices, column_indices: Indices
    ) -> WindowBatch:
        """Returns the windows that this model reads at `origins`."""
        return panel.gather_windows(origins, column_indices, self.lookback, self.covariate_lookback)

    def make_head_inputs(
        self, windows: WindowBatch, xp: ArrayNamespace = np, batch_size: int | None = None
    ) -> HeadInputs:
        """Normalizes and imputes `windows`, and applies the ridge regression.

        Args:
            windows: The examples.
            xp: The array namespace.
            batch_size: If `windows` holds several batches, their size. The rounding of a matrix
                product depends on its row count, so each batch gets its own product.
        """
        normalized = self.scaler.normalize(windows.history, windows.column_indices, xp)
        imputed = impute_missing_values(normalized.values, self.ridge.imputation_season, xp)
        column_mean, column_scale = (
            xp.asarray(statistic)[windows.column_indices][:, None]
            for statistic in (self.scaler.means, self.scaler.column_scales)
        )
        relative_level = (normalized.level - column_mean) / column_scale
        log_relative_scale = xp.log(normalized.scale / column_scale)
        # `2 tanh(x / 2)` bounds these, because a trend takes the level outside the training range.
        statistics = xp.tanh(xp.concatenate([relative_level, log_relative_scale], axis=1) / 2)
        batches = imputed.reshape(-1, batch_size, self.lookback) if batch_size else imputed
        extras = {
            "ridge_forecast": (batches @ self.ridge_weights).reshape(-1, self.horizon),
            "window_statistics": 2 * statistics.astype(np.float32),
            "column_indices": windows.column_indices,
            "past": windows.past,
            "future": windows.future,
            "phases": windows.phases,
            "static": windows.static,
        }
        x = xp.stack([imputed, xp.isnan(normalized.values).astype(np.float32)], axis=2)
        return HeadInputs(x, extras, normalized)

    def forecast_windows(
        self, windows: WindowBatch, xp: ArrayNamespace = np
    ) -> Float[AnyArray, "examples horizon 2_plus_quantiles"]:
        """Returns the ridge forecast, the point forecast and the quantiles, in original units."""
        x, extras, normalized = self.make_head_inputs(windows, xp)
        outputs = self.ensemble.apply(xp, x, **extras).mean(0)
        ridge_forecast = extras["ridge_forecast"][..., None]
        point_forecast = ridge_forecast + self.correction_weight * outputs[..., :1]
        offsets = np.array([[self.quantile_offsets]], np.float32)
        quantiles = xp.sort(point_forecast + outputs[..., 1:] + offsets, axis=2)
        forecasts = xp.concatenate([ridge_forecast, point_forecast, quantiles], axis=2)
        return normalized.level[..., None] + normalized.scale[..., None] * forecasts

    def forecast_examples(
        self, panel: Panel, origins: Indices, column_indices: Indices
    ) -> Float[np.ndarray, "examples horizon 2_plus_quantiles"]:
        """Applies `forecast_windows` in batches, to one column per origin."""

        def forecast_batch(indices: Indices) -> AnyArray:
            windows = self.gather_windows(panel, origins[indices], column_indices[indices])
            return self.forecast_windows(windows)

        is_single_origin = len(origins) <= panel.column_count
        batch_size = panel.column_count if is_single_origin else INFERENCE_BATCH_SIZE
        return map_in_batches(forecast_batch, len(origins), batch_size)
