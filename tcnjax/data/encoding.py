"""Encoding of table columns as standardized numbers and category codes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from jaxtyping import Float

from tcnjax.data.columns import (
    ColumnName,
    check_unique_columns,
    format_names,
    is_text,
    select_columns,
    to_column_name,
    to_float_array,
)
from tcnjax.errors import warn_about_data

MAX_CATEGORIES = 64
UNKNOWN_CATEGORY_CODE = -1
MAX_ENCODED_MAGNITUDE = 1e30
"""Encoded values are clipped to this magnitude, so that they stay finite in float32."""
MIN_RELATIVE_STD = 1e-13
"""A standard deviation up to this fraction of the mean's magnitude is float64 rounding error."""


def compute_moments(values: Float[np.ndarray, " rows"]) -> tuple[float, float]:
    """Returns the mean and standard deviation of the values that are not NaN.

    A standard deviation at the level of rounding error is returned as 0.
    """
    observed = values[~np.isnan(values)]
    if not len(observed):
        return 0.0, 0.0
    mean, std = float(observed.mean()), float(observed.std())
    return mean, std if std > MIN_RELATIVE_STD * abs(mean) else 0.0


@dataclass(frozen=True)
class ColumnEncoder:
    """Encodes a numeric column as `(value - mean) * inverse_std`, or text as category codes.

    Attributes:
        name: The column's name.
        mean: The mean of the training values.
        inverse_std: The inverse of their standard deviation, or 0 for a constant column.
        categories: The normalized category names in code order, or None for a numeric column.
    """

    name: ColumnName
    mean: float = 0.0
    inverse_std: float = 1.0
    categories: tuple[str, ...] | None = None

    @classmethod
    def fit(cls, label: Hashable, values: pd.Series) -> Self:
        """Fits an encoder to the training `values` of the column `label`."""
        name = to_column_name(label)
        if values.dtype.kind in "mM" or not is_text(values):
            mean, std = compute_moments(to_float_array(values, f"column {name!r}"))
            return cls(name, mean, 1 / std if std else 0.0)
        counts = values.value_counts()
        counts = counts[counts > 0].groupby(_normalize_category).sum()
        if len(counts) > MAX_CATEGORIES:
            warn_about_data(
                f"column {name!r} has {len(counts):,} categories; "
                f"all but the {MAX_CATEGORIES} most frequent are merged into one"
            )
        return cls(name, categories=tuple(sorted(counts.nlargest(MAX_CATEGORIES).index)))

    def encode(self, values: pd.Series) -> Float[np.ndarray, " rows"]:
        """Encodes `values`. Missing values become NaN, and unknown categories -1."""
        if self.categories is None:
            return (to_float_array(values, f"column {self.name!r}") - self.mean) * self.inverse_std
        unique_indices, unique_values = pd.factorize(values)
        codes = pd.Index(self.categories).get_indexer(list(map(_normalize_category, unique_values)))
        is_unknown = codes == UNKNOWN_CATEGORY_CODE
        if is_unknown.any() and len(self.categories) < MAX_CATEGORIES:
            warn_about_data(
                f"column {self.name!r} has categories that are not in the training data, which "
                f"are encoded as unknown: {format_names(unique_values[is_unknown])}"
            )
        # `factorize` gives a missing value the index -1, which selects the appended NaN.
        return np.append(codes, np.nan)[unique_indices]


def _normalize_category(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip().casefold()


@dataclass(frozen=True)
class TableEncoder:
    """Encodes a table with one `ColumnEncoder` per column."""

    columns: tuple[ColumnEncoder, ...] = ()

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> Self:
        """Fits an encoder to each column of the training table `frame`."""
        check_unique_columns(frame)
        return cls(tuple(ColumnEncoder.fit(label, values) for label, values in frame.items()))

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def names(self) -> list[ColumnName]:
        """The name of each column."""
        return [column.name for column in self.columns]

    @property
    def category_counts(self) -> tuple[int, ...]:
        """The number of categories in each column, which is 0 for a numeric column."""
        return tuple(len(column.categories or ()) for column in self.columns)

    def encode(self, frame: pd.DataFrame, label: str) -> Float[np.ndarray, "rows columns"]:
        """Encodes the matching columns of `frame` as float32. Error messages call it `label`."""
        encoded = np.empty((len(frame), len(self)), np.float32)
        for index, (_, values) in enumerate(select_columns(frame, self.names, label).items()):
            encoded[:, index] = np.clip(
                self.columns[index].encode(values), -MAX_ENCODED_MAGNITUDE, MAX_ENCODED_MAGNITUDE
            )
        return encoded
