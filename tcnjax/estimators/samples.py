"""Conversion of the samples that a stream receives to a DataFrame."""

from datetime import datetime
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tcnjax.data.columns import TableLike, to_frame

SamplesLike: TypeAlias = TableLike | dict[Any, Any] | float
"""One sample as a number, a row or a dict by column name, or several samples as a table."""


def to_sample_frame(
    samples: SamplesLike, column_count: int, channels_first: bool = False
) -> pd.DataFrame:
    """Converts `samples` to a DataFrame with one row per sample.

    Args:
        samples: One-dimensional data is one sample, or several samples if `column_count` is 1.
        column_count: The number of columns that the model expects.
        channels_first: Whether a two-dimensional array is `[column, time]`.
    """
    if isinstance(samples, dict):
        return pd.DataFrame([samples])
    if isinstance(samples, pd.DataFrame):
        return samples
    if isinstance(samples, pd.Series):
        if column_count == 1 and samples.index.inferred_type != "string":
            return samples.to_frame()
        row = pd.DataFrame([samples.to_dict()])
        return row.set_axis([samples.name]) if isinstance(samples.name, datetime) else row
    if np.ndim(samples) < 2:
        samples = np.reshape(samples, (-1, 1) if column_count == 1 else (1, -1))
    elif channels_first:
        samples = np.transpose(samples)
    return to_frame(samples, "samples")
