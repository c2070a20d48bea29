"""Compilation of a whole function, loops included, as one kernel of XLA's CPU backend.

It needs no XLA flag, and it changes the speed but not the results.
"""

from collections.abc import Callable
from typing import TypeVar

import jax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import PyTree

Outputs = TypeVar("Outputs")


def call_as_single_kernel(function: Callable[..., Outputs], *operands: PyTree) -> Outputs:
    """Returns `function(*operands)`, compiled as one kernel instead of one per operation.

    The loops of `function` then have no dispatch overhead per iteration, and run on one thread.
    Use this only if `Target.is_single_cpu` is true, and only for element-wise operations and
    slices: XLA aborts on matrix products, large reductions and collectives inside such a kernel.
    """
    outputs = jax.jit(function)(*operands)
    return set_xla_metadata(outputs, xla_cpu_small_call="true", inlineable="false")
