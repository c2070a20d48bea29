"""An identity primitive that stops XLA's CPU backend from fusing an array into its consumers.

It needs no XLA flag, and it changes speed and memory use but not the results.
"""

import jax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import Primitive
from jax.interpreters import ad, batching
from jaxtyping import Array

from tcnjax.ops.dispatch import Target, register_lowering

MIN_MATERIALIZED_SIZE = 1 << 15
"""`materialize` has no effect on arrays with fewer elements."""


def materialize(x: Array) -> Array:
    """Returns `x`, and on a single CPU device forces XLA to write `x` and its cotangent to memory.

    XLA otherwise recomputes `x` inside each consumer, as scalar code if the consumer is a
    transpose, and keeps the inputs of that computation for the backward pass.
    """
    return x if x.size < MIN_MATERIALIZED_SIZE else _materialize_p.bind(x)


def _lower_materialize(target: Target, x: Array) -> Array:
    if not target.is_single_cpu:
        return x
    # XLA removes an optimization barrier before fusion, but keeps a non-inlineable call.
    with set_xla_metadata(inlineable="false"):
        return _apply_barrier(x)


_apply_barrier = jax.jit(jax.lax.optimization_barrier)

_materialize_p = Primitive("tcnjax_materialize")
_materialize_p.def_impl(lambda x: x)
_materialize_p.def_abstract_eval(lambda x: x)
ad.deflinear(_materialize_p, lambda cotangent: [_materialize_p.bind(cotangent)])
batching.defvectorized(_materialize_p)
register_lowering(_materialize_p, _lower_materialize)
