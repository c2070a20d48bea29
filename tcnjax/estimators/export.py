"""Column encoding inside exported functions, and its description in their metadata."""

import numpy as np
from jaxtyping import Array, Float

from tcnjax.data.columns import ColumnName
from tcnjax.data.encoding import TableEncoder


def standardize_columns(
    encoder: TableEncoder, x: Float[Array, "... columns"]
) -> Float[Array, "... columns"]:
    """Applies the scaling of `encoder` under a JAX trace. Category codes pass through unchanged."""
    shape = (1,) * (x.ndim - 1) + (len(encoder),)
    means = np.array([column.mean for column in encoder.columns], np.float32)
    inverse_stds = np.array([column.inverse_std for column in encoder.columns], np.float32)
    return (x - means.reshape(shape)) * inverse_stds.reshape(shape)


def describe_columns(encoder: TableEncoder) -> list[ColumnName | dict[str, object]]:
    """Returns the name of each numeric column, and the name and categories of a text column."""
    return [
        {"name": column.name, "categories": column.categories} if column.categories else column.name
        for column in encoder.columns
    ]
