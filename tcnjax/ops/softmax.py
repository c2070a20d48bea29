"""Softmax logits and their log-partition function, in bounded memory for a large vocabulary.

    logits = x @ embedding.T + bias
    log_partition = logsumexp(logits, axis=1)

If the logits have more than `MAX_LOGITS_PER_BLOCK` elements, the log-partition function is
accumulated over blocks of classes. The backward pass recomputes the logits of each block, and uses

    d_logits = d_log_partition * exp(logits - log_partition)
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import chex
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from tcnjax.ops.linear import add_bias, matmul_to_float32
from tcnjax.ops.operation import Operation
from tcnjax.ops.shapes import ceil_divide

MAX_LOGITS_PER_BLOCK = 1 << 24
"""The maximum number of logits that are computed at once, which take 64 MiB in float32."""

Features = Float[Array, "rows features"]
Embedding = Float[Array, "classes features"]
Bias = Float[Array, " classes"]
LogPartition = Float[Array, " rows"]
Operands = tuple[Features, Embedding, Bias]
Carry = TypeVar("Carry")


class _ClassBlock(NamedTuple):
    """A range of consecutive classes.

    Attributes:
        start: The index of the first class.
        embedding: The embedding rows of these classes.
        logits: The logits of these classes. They are -inf for a class of an earlier block.
    """

    start: Int[Array, ""]
    embedding: Float[Array, "block features"]
    logits: Float[Array, "rows block"]


def compute_logits(
    x: Float[Array, "... features"], embedding: Embedding, bias: Bias
) -> Float[Array, "... classes"]:
    """Returns `x @ embedding.T + bias` in float32. The product is computed in the dtype of `x`."""
    return add_bias(matmul_to_float32(x, embedding, axis=1), bias)


def compute_log_partition(x: Features, embedding: Embedding, bias: Bias) -> LogPartition:
    """Returns the `logsumexp` of `compute_logits(x, embedding, bias)` over the classes."""
    chex.assert_rank([x, embedding], 2)
    chex.assert_shape(bias, embedding.shape[:1])
    block_size = max(MAX_LOGITS_PER_BLOCK // max(len(x), 1), 1)
    if block_size >= len(embedding):
        return jax.nn.logsumexp(compute_logits(x, embedding, bias), axis=1)
    # Automatic differentiation would pad each block's gradient to the shape of `embedding`, or
    # copy `embedding` into blocks.
    operation = Operation(
        reference=partial(_run_forward, block_size),
        forward=lambda _, operands: _run_forward(block_size, operands),
        backward=lambda _, *arguments: _run_backward(block_size, *arguments),
    )
    return operation((x, embedding, bias), jnp.zeros(len(x), jnp.float32))


def _run_forward(block_size: int, operands: Operands) -> LogPartition:
    def accumulate_block(log_partition: LogPartition, block: _ClassBlock) -> LogPartition:
        return jnp.logaddexp(log_partition, jax.nn.logsumexp(block.logits, axis=1))

    x, _, _ = operands
    initial = jnp.full(len(x), -jnp.inf, jnp.float32)
    return _reduce_blocks(accumulate_block, initial, block_size, operands)


def _run_backward(
    block_size: int, operands: Operands, log_partition: LogPartition, d_log_partition: LogPartition
) -> Operands:
    x, _, _ = operands

    def accumulate_block(cotangents: Operands, block: _ClassBlock) -> Operands:
        d_x, d_embedding, d_bias = cotangents
        d_logits = d_log_partition[:, None] * jnp.exp(block.logits - log_partition[:, None])
        cast_d_logits = d_logits.astype(x.dtype)
        d_x += _einsum_to_float32("rc,cf->rf", cast_d_logits, block.embedding.astype(x.dtype))
        d_block_embedding = _einsum_to_float32("rc,rf->cf", cast_d_logits, x)
        d_embedding = _add_to_rows(d_embedding, d_block_embedding, block.start)
        d_bias = _add_to_rows(d_bias, d_logits.sum(0), block.start)
        return d_x, d_embedding, d_bias

    zeros = jax.tree.map(lambda operand: jnp.zeros(operand.shape, jnp.float32), operands)
    d_x, d_embedding, d_bias = _reduce_blocks(accumulate_block, zeros, block_size, operands)
    return d_x.astype(x.dtype), d_embedding, d_bias


def _reduce_blocks(
    accumulate_block: Callable[[Carry, _ClassBlock], Carry],
    initial: Carry,
    block_size: int,
    operands: Operands,
) -> Carry:
    """Applies `carry = accumulate_block(carry, block)` for each block of `block_size` classes."""
    x, embedding, bias = operands
    class_count = len(embedding)

    def process_block(block_index: Array, carry: Carry) -> Carry:
        # The last block starts earlier so that it fits. Its overlap with the previous block is
        # masked.
        start = jnp.minimum(block_index * block_size, class_count - block_size)
        block_embedding = lax.dynamic_slice_in_dim(embedding, start, block_size)
        block_bias = lax.dynamic_slice_in_dim(bias, start, block_size)
        is_new_class = start + jnp.arange(block_size) >= block_index * block_size
        logits = compute_logits(x, block_embedding, jnp.where(is_new_class, block_bias, -jnp.inf))
        return accumulate_block(carry, _ClassBlock(start, block_embedding, logits))

    return lax.fori_loop(0, ceil_divide(class_count, block_size), process_block, initial)


def _add_to_rows(array: Array, update: Array, start: Int[Array, ""]) -> Array:
    """Returns `array` with `update` added to the rows from index `start` on."""
    rows = update + lax.dynamic_slice_in_dim(array, start, len(update))
    return lax.dynamic_update_slice_in_dim(array, rows, start, 0)


def _einsum_to_float32(subscripts: str, a: Array, b: Array) -> Array:
    return jnp.einsum(subscripts, a, b, preferred_element_type=jnp.float32)
