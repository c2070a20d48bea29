"""The columns and the time grid on which a forecaster was trained."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Int

from tcnjax.data.columns import ColumnName, format_names, is_text, select_columns
from tcnjax.data.encoding import TableEncoder
from tcnjax.data.frequency import Frequency
from tcnjax.errors import DataError
from tcnjax.estimators.forecasting.inputs import COVARIATE_ROLES, SeriesFormat
from tcnjax.estimators.forecasting.series import TimeSeries


@dataclass(frozen=True)
class PanelSchema:
    """The information that converts series to a `Panel`, and forecasts to the user's format.

    Attributes:
        series_format: The format of the training series.
        frequency: The time grid.
        cycles: The calendar cycles whose phases the network reads.
        target_names: The columns to forecast.
        past: The encoder of the past covariates. It has no columns if there are none.
        future: The encoder of the future covariates.
        static: The encoder of the static covariates.
    """

    series_format: SeriesFormat
    frequency: Frequency
    cycles: tuple[str, ...]
    target_names: tuple[ColumnName, ...]
    past: TableEncoder
    future: TableEncoder
    static: TableEncoder

    @property
    def encoders(self) -> dict[str, TableEncoder]:
        """The encoder of each covariate role."""
        return {role: getattr(self, role) for role in COVARIATE_ROLES}

    @property
    def covariate_names(self) -> list[ColumnName]:
        """The names of the covariates of all roles."""
        return [name for encoder in self.encoders.values() for name in encoder.names]


def infer_schema(
    all_series: Sequence[TimeSeries],
    series_format: SeriesFormat,
    training_lengths: Int[np.ndarray, " series"],
) -> PanelSchema:
    """Infers the schema of aligned series. Encoders are fitted to the training rows only.

    Raises:
        DataError: There is no target column, or a target column holds text.
    """
    target = all_series[0].target
    if text_names := [name for name, values in target.items() if is_text(values)]:
        raise DataError(
            f"column {format_names(text_names)} contains text, which cannot be forecast; "
            f"make it a covariate, as with past={text_names!r}"
        )
    if not target.shape[1]:
        raise DataError("every column is a covariate, so there is no target to forecast")
    frequency = all_series[0].time_axis.frequency
    return PanelSchema(
        series_format=series_format,
        frequency=frequency,
        cycles=frequency.select_cycles(training_lengths.max()),
        target_names=tuple(TableEncoder.fit(target[:1]).names),
        **{role: _fit_encoder(all_series, role, training_lengths) for role in COVARIATE_ROLES},
    )


def _fit_encoder(
    all_series: Sequence[TimeSeries], role: str, training_lengths: Int[np.ndarray, " series"]
) -> TableEncoder:
    if role not in all_series[0].covariates:
        return TableEncoder()
    names = list(all_series[0].covariates[role].columns)
    frames = []
    for index, (series, length) in enumerate(zip(all_series, training_lengths, strict=True)):
        if role not in series.covariates:
            raise DataError(f"{role} is None for series {index}, but not for series 0")
        frames.append(select_columns(series.covariates[role], names, role)[:length])
    return TableEncoder.fit(pd.concat(frames) if len(frames) > 1 else frames[0])
