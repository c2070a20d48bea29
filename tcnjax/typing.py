"""Type aliases that several packages share."""

from types import ModuleType
from typing import Any, TypeAlias

import jax
import numpy as np

Params: TypeAlias = dict[str, Any]
"""A nested dictionary of arrays: Flax variables, one of their collections, or a subtree."""

AnyArray: TypeAlias = np.ndarray | jax.Array
"""An array in a function that runs both on the host and under a JAX trace."""

ArrayNamespace: TypeAlias = ModuleType
"""`numpy` or `jax.numpy`."""
