"""The exported functions of a forecaster, from raw values to forecasts."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tcnjax.estimators.export import describe_columns, standardize_columns
from tcnjax.estimators.forecasting.fitted import FittedForecastModel
from tcnjax.estimators.forecasting.panel import WindowBatch
from tcnjax.serialization.stablehlo import ExportSpec
from tcnjax.typing import AnyArray

HistoryWindow = Float[Array, "lookback columns"]
ExportedForecast = Float[AnyArray, "horizon columns 1_plus_quantiles"]


def make_forecast_export_spec(model: FittedForecastModel, streaming: bool) -> ExportSpec:
    """Returns the function of one window, or with `streaming` the step that appends one sample.

    Covariates are arguments only if the model has them.
    """
    schema, column_count = model.schema, len(model.schema.target_names)
    covariate_shapes = {
        "past": (model.covariate_lookback, len(schema.past)),
        "future": (model.covariate_lookback + model.horizon, len(schema.future)),
        "phases": (model.horizon, len(schema.cycles)),
        "static": (len(schema.static),),
    }
    used_shapes = {name: shape for name, shape in covariate_shapes.items() if shape[-1]}
    used_encoders = {role: encoder for role, encoder in schema.encoders.items() if len(encoder)}

    def forecast_window(history: HistoryWindow, *used_covariates: Array) -> ExportedForecast:
        covariates = {name: jnp.zeros(shape) for name, shape in covariate_shapes.items()}
        covariates |= dict(zip(used_shapes, used_covariates, strict=True))
        for role, encoder in used_encoders.items():
            covariates[role] = standardize_columns(encoder, covariates[role])
        covariates_per_column = {
            name: jnp.broadcast_to(values, (column_count, *values.shape))
            for name, values in covariates.items()
        }
        windows = WindowBatch(history.T, jnp.arange(column_count), **covariates_per_column)
        return model.forecast_windows(windows, jnp)[..., 1:].swapaxes(0, 1)

    def update_stream(
        history: HistoryWindow, sample: Float[Array, " columns"], *used_covariates: Array
    ) -> tuple[ExportedForecast, HistoryWindow]:
        history = jnp.concatenate([history[1:], sample[None]])
        return forecast_window(history, *used_covariates), history

    shapes: dict[str, tuple[int, ...]] = {"history": (model.lookback, column_count)}
    if streaming:
        shapes["sample"] = (column_count,)
    arguments = {
        name: jax.ShapeDtypeStruct(shape, np.float32)
        for name, shape in (shapes | used_shapes).items()
    }
    metadata = {
        "columns": schema.target_names,
        **{role: describe_columns(encoder) for role, encoder in used_encoders.items()},
        "cycles": schema.cycles,
        "results": ["forecast", "history"] if streaming else ["forecast"],
        "last_axis": ["forecast", *model.quantiles],
    }
    return ExportSpec(update_stream if streaming else forecast_window, arguments, metadata)
