"""Type aliases for the arguments and results of sequence models."""

from collections.abc import Sequence
from typing import TypeAlias

from jaxtyping import Array, ArrayLike, Float, Int, PyTree

Inputs: TypeAlias = Float[Array, "batch time inputs"]
Outputs: TypeAlias = Float[Array, "batch time outputs"]
LastOutputs: TypeAlias = Float[Array, "batch outputs"]

Lengths: TypeAlias = Int[Array, " batch"] | None
"""The validated number of unpadded steps in each row, or None if no row is padded."""

LengthsLike: TypeAlias = Int[ArrayLike, " batch"] | Sequence[int] | None
"""`Lengths` as a caller may pass them, before validation."""

ModelState: TypeAlias = PyTree
"""A streaming state: a pytree of arrays that start as zeros and have a leading batch axis."""
