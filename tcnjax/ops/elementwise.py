"""Element-wise functions that are faster than JAX's, or whose derivatives are finite at zero."""

from collections.abc import Iterable
from functools import reduce

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Complex, Float

from tcnjax.ops.materialization import materialize

SECOND_DERIVATIVE_CUTOFF = 1e-12
"""Where `hypot(a, b)` is below this value, its second derivative is set to zero. The exact value
grows as `1 / hypot(a, b)`, and would overflow for a state that has decayed toward zero."""


def add_arrays(arrays: Iterable[Array]) -> Array:
    """Returns the element-wise sum of `arrays`.

    XLA fuses a chain of additions with the computation of its terms. With `jnp.sum` over a stacked
    array, it would write the terms to memory first.
    """
    return reduce(jnp.add, arrays)


@jax.custom_jvp
def relu(x: Float[Array, "..."]) -> Float[Array, "..."]:
    """Computes `max(x, 0)`.

    It compiles to one CPU instruction where `jax.nn.relu` takes three, and saves only a boolean
    mask (one byte per element) for the backward pass.
    """
    return jnp.where(x < 0, 0, x)


relu.defjvps(lambda d_x, _, x: jnp.where(materialize(x > 0), d_x, 0))


@jax.custom_jvp
def safe_sqrt(x: Float[Array, "..."]) -> Float[Array, "..."]:
    """Computes the square root of `x`, with derivatives of zero instead of NaN at `x = 0`."""
    # The body needs safe derivatives too: a second derivative through `lax.scan` bypasses the
    # custom JVP rule.
    return _stop_gradient_where(x == 0, jnp.sqrt(_stop_gradient_where(x == 0, x)))


safe_sqrt.defjvps(lambda d_x, root, _: d_x / jnp.where(root == 0, jnp.inf, 2 * root))


@jax.custom_jvp
def hypot(a: Float[Array, "..."], b: Float[Array, "..."]) -> Float[Array, "..."]:
    """Computes `sqrt(a**2 + b**2)`.

    Its first and second derivatives are finite everywhere, and zero at `a = b = 0`.
    """
    return safe_sqrt(a**2 + b**2)


@hypot.defjvp
def _compute_hypot_jvp(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    a, b = primals
    d_a, d_b = tangents
    norm = hypot(a, b)
    divisor = jnp.where(norm == 0, jnp.inf, norm)
    a, b, divisor = (
        _stop_gradient_where(norm < SECOND_DERIVATIVE_CUTOFF, x) for x in (a, b, divisor)
    )
    return norm, (a * d_a + b * d_b) / divisor


def compute_amplitude(z: Complex[Array, "..."]) -> Float[Array, "..."]:
    """Returns the absolute value of the complex array `z`, with finite derivatives at zero."""
    return hypot(z.real, z.imag)


def _stop_gradient_where(condition: Bool[Array, "..."], x: Float[Array, "..."]) -> Array:
    """Returns `x`, with a zero derivative where `condition` is true.

    XLA removes the `select` from the primal computation, so it adds cost only to derivatives.
    """
    return lax.select(condition, lax.stop_gradient(x), x)
