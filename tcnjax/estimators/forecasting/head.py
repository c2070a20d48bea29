"""The forecaster's network, which predicts the residuals of the ridge regression."""

from dataclasses import field
from typing import ClassVar

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from tcnjax.estimators.features import Sequences, compress_outliers, make_covariate_features
from tcnjax.estimators.forecasting.seasons import compute_seasonal_profile, repeat_last_season
from tcnjax.models.heads import Head, Scores
from tcnjax.serialization.schema.modules import FORECAST_HEAD_SCHEMA, ModuleSchema

SUMMARY_FEATURES = 64
DECODER_FEATURES = 48
STEP_SUMMARY_FEATURES = 4
MAX_COVARIATE_FEATURES = 4
COLUMN_EMBEDDING_FEATURES = 8
CALENDAR_HARMONICS = 3
SUMMARY_DROPOUT = 0.3
INPUT_MASK_PROBABILITY = 0.15
"""The probability that training masks an example's calendar phases or future covariates' history.

Callers may omit both at prediction time.
"""
HUBER_DELTA = 0.1

HorizonFeatures = Float[Array, "examples horizon features"]


class ForecastHead(Head):
    """An encoder-decoder over a normalized window.

    The encoder reduces the window and the covariates to a summary vector, through `model`. The
    decoder is a multilayer perceptron that is applied to each step of the horizon. It reads the
    summary, baseline forecasts, the calendar and the future covariates.

    Output 0 is the correction to the ridge forecast. The other outputs are the offsets of the
    quantiles from the corrected forecast.

    Attributes:
        quantiles: The quantile levels, in ascending order.
        seasons: The seasons of the seasonal baseline forecasts.
        patch_size: The number of input steps per model step.
        target_count: The number of target columns. With several, each has an embedding.
        past_category_counts: The number of categories in each past covariate, or 0 if numeric.
        future_category_counts: The same for the future covariates.
        static_category_counts: The same for the static covariates.
    """

    loss: str = "squared"
    quantiles: tuple[float, ...] = field(default=(), kw_only=True)
    seasons: tuple[int, ...] = field(default=(), kw_only=True)
    patch_size: int = field(default=1, kw_only=True)
    target_count: int = field(default=1, kw_only=True)
    past_category_counts: tuple[int, ...] = field(default=(), kw_only=True)
    future_category_counts: tuple[int, ...] = field(default=(), kw_only=True)
    static_category_counts: tuple[int, ...] = field(default=(), kw_only=True)

    stored_schema: ClassVar[ModuleSchema] = FORECAST_HEAD_SCHEMA

    @nn.compact
    def __call__(  # type: ignore[override]
        self,
        x: Float[Array, "examples lookback 2"],
        lengths: None = None,
        train: bool = False,
        *,
        ridge_forecast: Float[Array, "examples horizon"],
        window_statistics: Float[Array, "examples 2"],
        column_indices: Int[Array, " examples"],
        past: Sequences,
        future: Sequences,
        phases: Sequences,
        static: Float[Array, "examples static"],
    ) -> Float[Array, "examples horizon outputs"]:
        """Maps `x`, which holds the imputed values and their missing-value mask, to the outputs.

        Args:
            x: The normalized window.
            lengths: Always None, because all windows have the same length.
            train: Whether to apply dropout and input masking.
            ridge_forecast: The ridge regression's forecast, in the normalization of `x`.
            window_statistics: The window's level and log scale, relative to its column's.
            column_indices: The target column of each example.
            past: The past covariates before the origin.
            future: The future covariates of the same steps, followed by those of the horizon.
            phases: The elapsed fraction of each calendar cycle at each step of the horizon.
            static: The static covariates.

        Returns:
            The correction and the quantile offsets at each step of the horizon.
        """
        example_count, horizon = ridge_forecast.shape
        covariate_lookback = past.shape[1]
        chex.assert_shape(x, (example_count, None, 2))
        chex.assert_shape(future, (example_count, covariate_lookback + horizon, None))

        future_history = self._mask_randomly(future[:, :covariate_lookback], train)
        future_history = make_covariate_features(future_history, self.future_category_counts)
        past = make_covariate_features(past, self.past_category_counts)
        covariates = jnp.concatenate([past, future_history], axis=2)
        static = make_covariate_features(static[:, None], self.static_category_counts)[:, 0]
        context = [window_statistics, static, covariates[:, -1]]
        if self.target_count > 1:
            embed = nn.Embed(self.target_count, COLUMN_EMBEDDING_FEATURES, name="column")
            context.append(embed(column_indices))
        summary = self._encode_window(x, covariates, context, train)

        calendar = _compute_harmonics(self._mask_randomly(phases, train))
        baselines = self._stack_baselines(x[..., 0], ridge_forecast)
        future = make_covariate_features(future, self.future_category_counts)
        return self._decode_horizon(summary, baselines, calendar, future[:, covariate_lookback:])

    @nn.nowrap
    def scores(
        self,
        outputs: Float[Array, "examples horizon outputs"],
        targets: Float[Array, "examples horizon"],
    ) -> Scores:
        """Returns the Huber loss of the correction plus the quantiles' mean pinball loss."""
        chex.assert_shape(targets, outputs.shape[:-1])
        errors = targets - outputs[..., 0]
        loss = optax.huber_loss(errors, delta=HUBER_DELTA) / HUBER_DELTA
        if self.quantiles:
            quantile_errors = jax.lax.stop_gradient(errors)[..., None] - outputs[..., 1:]
            levels = np.array(self.quantiles, np.float32)[None, None]
            loss += jnp.maximum(levels * quantile_errors, (levels - 1) * quantile_errors).mean(-1)
        return {"loss": loss, "mse": errors**2}

    def _encode_window(
        self, x: Sequences, covariates: Sequences, context: list[Array], train: bool
    ) -> Float[Array, "examples summary"]:
        """Returns the summary of the window and of the per-example features in `context`."""
        example_count, covariate_lookback, covariate_count = covariates.shape
        steps = jnp.stack([compress_outliers(x[..., 0]), x[..., 1]], axis=2)
        if covariate_count:
            projection = nn.Dense(min(MAX_COVARIATE_FEATURES, covariate_count), name="mix")
            covariates = projection(covariates)
            context = [
                *context,
                covariates.reshape(example_count, -1) / np.sqrt(covariate_lookback),
            ]
            covariates = jnp.pad(covariates, [(0, 0), (x.shape[1] - covariate_lookback, 0), (0, 0)])
            steps = jnp.concatenate([steps, covariates], axis=2)
        steps = jnp.pad(steps, [(0, 0), (-steps.shape[1] % self.patch_size, 0), (0, 0)])
        patches = steps.reshape(example_count, -1, self.patch_size * steps.shape[2])
        if not self.is_initializing():
            self.sow("intermediates", "model_inputs", (patches, None))
        features = jnp.concatenate([*context, self.model.last(patches, train=train)], axis=1)
        summary = nn.gelu(nn.Dense(SUMMARY_FEATURES, name="summary")(features))
        return nn.Dropout(SUMMARY_DROPOUT, deterministic=not train)(summary)

    def _stack_baselines(
        self,
        values: Float[Array, "examples lookback"],
        ridge_forecast: Float[Array, "examples horizon"],
    ) -> HorizonFeatures:
        """Stacks the ridge and naive forecasts, and each season's last and mean values."""
        horizon = ridge_forecast.shape[1]
        forecasts: list[chex.Array] = [
            ridge_forecast,
            jnp.broadcast_to(values[:, -1:], ridge_forecast.shape),
        ]
        for season in self.seasons:
            profile = compute_seasonal_profile(values, season, jnp)
            forecasts.append(repeat_last_season(values, season, horizon))
            forecasts.append(repeat_last_season(profile, season, horizon))
        return jnp.stack(forecasts, axis=2)

    def _decode_horizon(
        self,
        summary: Float[Array, "examples summary"],
        baselines: HorizonFeatures,
        calendar: HorizonFeatures,
        future: HorizonFeatures,
    ) -> Float[Array, "examples horizon outputs"]:
        example_count, horizon, _ = baselines.shape
        positions = _make_position_features(horizon)
        step_summaries = nn.Dense(STEP_SUMMARY_FEATURES * horizon, name="spread")(summary)
        features = [
            compress_outliers(baselines),
            calendar,
            future,
            jnp.broadcast_to(positions, (example_count, *positions.shape)),
            step_summaries.reshape(example_count, horizon, STEP_SUMMARY_FEATURES),
        ]
        hidden = nn.Dense(DECODER_FEATURES, name="step")(jnp.concatenate(features, axis=2))
        hidden = nn.relu(hidden + nn.Dense(DECODER_FEATURES, name="shared")(summary)[:, None])
        hidden = nn.relu(nn.Dense(DECODER_FEATURES, name="deeper")(hidden))
        # With a zero kernel, training starts from the ridge forecast.
        readout = nn.Dense(self.outputs, kernel_init=nn.initializers.zeros, name="out")
        return readout(jnp.concatenate([hidden, baselines, future], axis=2))

    def _mask_randomly(self, x: Sequences, train: bool) -> Sequences:
        """In training, sets each example to NaN with `INPUT_MASK_PROBABILITY`."""
        if not train or not x.size:
            return x
        key = self.make_rng("dropout")
        is_masked = jax.random.bernoulli(key, INPUT_MASK_PROBABILITY, (len(x), 1, 1))
        return jnp.where(is_masked, jnp.nan, x)


def _compute_harmonics(phases: Float[Array, "examples horizon cycles"]) -> HorizonFeatures:
    """Returns the cosines and sines of each cycle's first harmonics, and zeros for NaN phases."""
    harmonics = np.arange(1, CALENDAR_HARMONICS + 1)[None, None, None]
    angles = (2 * np.pi * phases[..., None] * harmonics).reshape(*phases.shape[:2], -1)
    return jnp.nan_to_num(jnp.concatenate([jnp.cos(angles), jnp.sin(angles)], axis=2))


def _make_position_features(horizon: int) -> Float[np.ndarray, "horizon 3"]:
    """Encodes each step's distance from the origin linearly, hyperbolically and exponentially."""
    steps = np.arange(horizon)
    features = [steps / horizon, 1 / (1 + steps), np.exp(-4 * steps / horizon)]
    return np.stack(features, axis=1).astype(np.float32)
