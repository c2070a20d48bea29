"""Access to a range of batch rows inside a loop, with in-place updates."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

Index = int | Int[Array, ""]
Carry = TypeVar("Carry")


class RowSlice(NamedTuple):
    """A range of rows, for arrays whose shape ends with `[batch, frequencies, features]`.

    An array with at most `size` rows, such as one that is broadcast over the batch, is not sliced.

    Attributes:
        start: The index of the first row.
        size: The number of rows.
    """

    start: Int[Array, ""]
    size: int

    def read(self, x: Array, t: Index | None = None) -> Array:
        """Returns these rows of `x[t]`, or of `x` if `t` is None."""
        if t is not None:
            x = read_entry(x, t)
        if x.shape[-3] <= self.size:
            return x
        return lax.dynamic_slice_in_dim(
            x, self.start, self.size, x.ndim - 3, allow_negative_indices=False
        )

    def write(self, x: Array, update: Array, t: Index | None = None) -> Array:
        """Returns `x` with `update` in these rows of `x[t]`, or of `x` if `t` is None."""
        start_indices: list[Index] = [0] * x.ndim
        if x.shape[-3] > self.size:
            start_indices[-3] = self.start
        if t is not None:
            start_indices[0] = t
            update = update[None]
        start_indices = [jnp.int32(index) for index in start_indices]
        return lax.dynamic_update_slice(x, update, start_indices, allow_negative_indices=False)


def read_entry(buffer: Array, index: Index) -> Array:
    """Returns `buffer[index]` for a non-negative `index`."""
    return lax.dynamic_index_in_dim(buffer, index, keepdims=False, allow_negative_indices=False)


def write_entry(buffer: Array, update: Array, index: Index) -> Array:
    """Returns `buffer` with `update` at the non-negative `index` of its first axis."""
    return lax.dynamic_update_index_in_dim(buffer, update, index, 0, allow_negative_indices=False)


def loop_over_rows(
    batch_size: int, rows_per_pass: int, body: Callable[[RowSlice, Carry], Carry], carry: Carry
) -> Carry:
    """Applies `carry = body(rows, carry)` to cover a batch, and returns the final carry.

    Args:
        batch_size: The number of rows in the batch.
        rows_per_pass: 1 to call `body` once per row, or `batch_size` to call it once for all rows.
        body: The loop body.
        carry: The initial carry.
    """
    if rows_per_pass > 1:
        return body(RowSlice(jnp.int32(0), batch_size), carry)
    return lax.fori_loop(0, batch_size, lambda row, carry: body(RowSlice(row, 1), carry), carry)
