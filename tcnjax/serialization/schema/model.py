"""The model directory format: the content of `model.json`, and the keys of the weights file.

Each record is one JSON object. `field(name=...)` gives the stored key where it differs from the
attribute. Attributes match those of the in-memory type, so that `convert_fields` maps between the
two; renaming an attribute in both leaves the stored key unchanged.
"""

from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct, field

FORMAT_VERSION = 1
FORMAT_KEY = "tcnjax_model_format"
"""In `model.json`: the format version. It also identifies the file as a tcnjax model."""

MEMBERS_KEY = "members"
"""In the weights file: the variables of each ensemble member, under "0", "1", ..."""
RIDGE_WEIGHTS_KEY = "linear"
"""In the weights file: a forecaster's ridge regression weights."""
TAILS_KEY = "tails"
"""In the weights file: a `TailArraysRecord`."""

EstimatorName = Literal["Classifier", "Regressor", "Forecaster"]
T = TypeVar("T")


def convert_fields(value: object, target_type: type[T]) -> T:
    """Converts a dataclass to a record or the reverse, matching attributes by name, recursively."""
    return msgspec.convert(value, target_type, from_attributes=True)


class ColumnEncoderRecord(Struct):
    """The scaling or the categories of one column."""

    name: str | int
    mean: float
    inverse_std: float = field(name="gain")
    categories: tuple[str, ...] | None


class TableEncoderRecord(Struct):
    """The encoders of a table's columns."""

    columns: tuple[ColumnEncoderRecord, ...]


class TableLayoutRecord(Struct):
    """The column roles of the file on which `tcnjax fit` trained."""

    target: tuple[str, ...]
    time: tuple[str, ...]
    id: tuple[str, ...]
    group: tuple[str, ...]
    future: tuple[str, ...]
    static: tuple[str, ...]
    ignore: tuple[str, ...]
    inputs: tuple[str, ...] | None
    categories: tuple[str, ...]
    rows: str | None
    decimal: str | None
    date_order: str | None


class TrainingRecord(Struct):
    """The training history of each member. A forecaster has no validation score."""

    histories: list[list[dict[str, Any]]] = field(name="history_")
    best_epochs: list[int] = field(name="best_epochs_")
    validation_score: float | msgspec.UnsetType | None = field(
        name="validation_score_", default=msgspec.UNSET
    )


class ModelRecord(Struct, kw_only=True):
    """The entries of `model.json` that all estimators have.

    `settings` holds the constructor's arguments, and `head` the network's module, both in the
    encoding of `schema.values`.
    """

    estimator: EstimatorName
    settings: dict[str, Any]
    head: dict[str, Any] = field(name="network")
    table_layout: TableLayoutRecord | None = field(name="layout")
    training: TrainingRecord


class SupervisedTransformsRecord(Struct):
    """The transforms of a classifier's or regressor's inputs and outputs."""

    encoder: TableEncoderRecord = field(name="columns")
    window_length: int = field(name="window")
    output_offsets: tuple[float, ...] = field(name="shift")
    output_scales: tuple[float, ...] = field(name="scale")
    has_scalar_targets: bool = field(name="flat")
    step_column_names: tuple[str, ...] = field(name="step_names")


class ClassesRecord(Struct):
    """A classifier's labels in the encoding of `schema.values`, and their NumPy dtype string."""

    dtype: str
    labels: list[Any]


class SupervisedModelRecord(ModelRecord, kw_only=True, omit_defaults=True):
    """The `model.json` of a classifier or regressor."""

    transforms: SupervisedTransformsRecord = field(name="fitted")
    classes: ClassesRecord | None = None


class SeriesFormatRecord(Struct):
    """The Python types in which the training series were passed."""

    container: Literal["one", "list", "array", "dict"] = field(name="many")
    table_type: Literal["array", "pandas"] = field(name="kind")
    is_one_dimensional: bool = field(name="flat")
    series_names: tuple[str | int, ...] = field(name="names")
    index_name: str | None


class FrequencyRecord(Struct):
    """The time grid of the training series."""

    kind: Literal["number", "time", "duration", "month"]
    step: float
    time_zone: str | int | None = field(name="zone")
    uses_wall_time: bool = field(name="by_wall")
    weekdays: tuple[int, ...]
    day_slots: tuple[int, ...]
    day_of_month: int = field(name="month_day")
    period_frequency: str | None = field(name="period")


class PanelSchemaRecord(Struct):
    """The columns and the time grid of the training series."""

    series_format: SeriesFormatRecord = field(name="form")
    frequency: FrequencyRecord = field(name="clock")
    cycles: tuple[str, ...]
    target_names: tuple[str | int, ...] = field(name="targets")
    past: TableEncoderRecord
    future: TableEncoderRecord
    static: TableEncoderRecord


class WindowScalerRecord(Struct):
    """The statistics of each target column."""

    means: tuple[float, ...]
    stds: tuple[float, ...] = field(name="deviations")
    min_scales: tuple[float, ...] = field(name="floors")


class RidgeSettingsRecord(Struct):
    """The settings of the ridge regression."""

    lookback: int
    horizon: int
    imputation_season: int = field(name="season")
    penalty: float
    prior_season: int = field(name="prior")


class ForecastParametersRecord(Struct):
    """A forecaster's fitted values other than arrays.

    `series_ends` has each training series' end position on the grid, and its offset.
    """

    schema: PanelSchemaRecord
    scaler: WindowScalerRecord = field(name="scaling")
    ridge: RidgeSettingsRecord
    seasons: tuple[int, ...]
    series_ends: tuple[tuple[int, float], ...] = field(name="ends")
    correction_weight: float = field(name="blend")
    quantile_offsets: tuple[float, ...] = field(name="shifts")


class ForecastModelRecord(ModelRecord, kw_only=True):
    """The `model.json` of a forecaster.

    `validation_metrics` maps metric to method to value, in the encoding of `schema.values`.
    """

    parameters: ForecastParametersRecord = field(name="fitted")
    validation_metrics: dict[str, Any] = field(name="validation")


class TailArraysRecord(Struct):
    """The arrays of the panel that holds the last window of each training series."""

    values: Any
    past: Any
    future: Any
    phases: Any
    static: Any
    starts: Any
    ends: Any
