"""Conversion between a fitted forecaster and its stored form."""

from collections.abc import Mapping

import msgspec
import pandas as pd

from tcnjax.data.frequency import TimeAxis
from tcnjax.estimators.forecasting.fitted import FittedForecastModel
from tcnjax.estimators.forecasting.head import ForecastHead
from tcnjax.estimators.forecasting.panel import Panel
from tcnjax.estimators.forecasting.ridge import RidgeSettings
from tcnjax.estimators.forecasting.scaling import WindowScaler
from tcnjax.estimators.forecasting.schema import PanelSchema
from tcnjax.estimators.storage import (
    StoredModel,
    decode_ensemble,
    decode_table_layout,
    encode_members,
    encode_shared_fields,
)
from tcnjax.serialization.schema.model import (
    RIDGE_WEIGHTS_KEY,
    TAILS_KEY,
    ForecastModelRecord,
    ForecastParametersRecord,
    PanelSchemaRecord,
    RidgeSettingsRecord,
    TailArraysRecord,
    WindowScalerRecord,
    convert_fields,
)
from tcnjax.serialization.schema.values import decode_value, encode_value
from tcnjax.typing import Params

HEAD_CLASSES = (ForecastHead,)


def encode_forecast_model(
    model: FittedForecastModel, settings: Mapping[str, object]
) -> StoredModel:
    """Returns the stored form of `model` and of the estimator's constructor arguments."""
    tails = model.tails
    offsets = [time_axis.offset for time_axis in tails.time_axes]
    parameters = ForecastParametersRecord(
        schema=convert_fields(model.schema, PanelSchemaRecord),
        scaler=convert_fields(model.scaler, WindowScalerRecord),
        ridge=convert_fields(model.ridge, RidgeSettingsRecord),
        seasons=model.seasons,
        series_ends=tuple(zip(tails.end_positions.tolist(), offsets, strict=True)),
        correction_weight=model.correction_weight,
        quantile_offsets=model.quantile_offsets,
    )
    record = ForecastModelRecord(
        estimator="Forecaster",
        parameters=parameters,
        validation_metrics=encode_value(model.validation_metrics.to_dict()),
        **encode_shared_fields(model, settings, HEAD_CLASSES),
    )
    tail_arrays = msgspec.structs.asdict(convert_fields(tails, TailArraysRecord))
    arrays = {RIDGE_WEIGHTS_KEY: model.ridge_weights, TAILS_KEY: tail_arrays}
    return StoredModel(record, encode_members(model.ensemble) | arrays)


def decode_forecast_model(record: ForecastModelRecord, arrays: Params) -> FittedForecastModel:
    """Inverts `encode_forecast_model`."""
    parameters = record.parameters
    schema = convert_fields(parameters.schema, PanelSchema)
    ridge = convert_fields(parameters.ridge, RidgeSettings)
    time_axes = tuple(
        TimeAxis(schema.frequency, end_position - ridge.lookback, offset)
        for end_position, offset in parameters.series_ends
    )
    tail_arrays = msgspec.structs.asdict(TailArraysRecord(**arrays[TAILS_KEY]))
    validation_metrics = pd.DataFrame(decode_value(record.validation_metrics))
    return FittedForecastModel(
        ensemble=decode_ensemble(record, arrays, HEAD_CLASSES),
        table_layout=decode_table_layout(record),
        schema=schema,
        scaler=convert_fields(parameters.scaler, WindowScaler),
        ridge=ridge,
        ridge_weights=arrays[RIDGE_WEIGHTS_KEY],
        seasons=parameters.seasons,
        tails=Panel(**tail_arrays, time_axes=time_axes, horizon=ridge.horizon),
        correction_weight=parameters.correction_weight,
        quantile_offsets=parameters.quantile_offsets,
        validation_metrics=validation_metrics.rename_axis("method"),
    )
