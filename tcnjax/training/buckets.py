"""Length bucketing: batches of short sequences skip their padding, within one compiled program.

A bucket is a sequence length to which a batch is truncated if none of its sequences is longer.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Int

from tcnjax.data.batching import Batch, Source, get_sample_batch
from tcnjax.models.heads import Head
from tcnjax.ops.shapes import ceil_divide
from tcnjax.training.hosts import HostGroup

Output = TypeVar("Output")

MAX_BUCKET_COUNT = 3
MIN_OPERATIONS_SAVED_PER_BUCKET = 2e11
"""The arithmetic operations that a bucket must save over a run.

Two CPU cores execute about this many in the time that one additional bucket takes to compile.
"""


def choose_bucket_lengths(
    examples: Source, batch_indices: Int[np.ndarray, "batches rows"], operations_per_step: float
) -> tuple[int, ...]:
    """Chooses the bucket lengths that save more time than they take to compile.

    The candidates are 1/2, 1/4, 1/8, ... of the padded length.

    Args:
        examples: The training examples.
        batch_indices: The example indices of one epoch's batches, with -1 for padding rows.
        operations_per_step: The arithmetic operations for one time step of one example, summed over
            all epochs.

    Returns:
        Up to `MAX_BUCKET_COUNT` lengths in ascending order, all below the padded length.
    """
    if examples.lengths is None:
        return ()
    max_lengths = np.where(batch_indices >= 0, examples.lengths[batch_indices], 0).max(1)
    padded_length = get_sample_batch(examples).x.shape[1]
    lengths = [padded_length]
    for halving_count in range(1, padded_length.bit_length()):
        length = ceil_divide(padded_length, 2**halving_count)
        example_count = (batch_indices[max_lengths <= length] >= 0).sum()
        saved_operations = example_count * (lengths[0] - length) * operations_per_step
        if saved_operations > MIN_OPERATIONS_SAVED_PER_BUCKET and len(lengths) <= MAX_BUCKET_COUNT:
            lengths.insert(0, length)
    return tuple(lengths[:-1])


def run_in_bucket(
    function: Callable[[Batch], Output],
    bucket_lengths: tuple[int, ...],
    head: Head,
    batch: Batch,
    axis_name: str | None,
) -> Output:
    """Calls `function` on `batch`, truncated to the shortest bucket that holds all its sequences.

    Args:
        function: A traceable function whose output shapes do not depend on the sequence length.
        bucket_lengths: The result of `choose_bucket_lengths`.
        head: The head, which determines whether the targets have a time axis.
        batch: One batch.
        axis_name: The `pmap` axis, or None under `jit`.
    """
    if not bucket_lengths or batch.lengths is None:
        return function(batch)

    def run_truncated(length: int | None) -> Output:
        return function(truncate_batch(head, batch, length))

    max_length = jnp.where(batch.example_mask, batch.lengths, 0).max()
    if axis_name is not None:
        # All devices must take the same branch, because batch normalization sums across them.
        max_length = lax.pmax(max_length, axis_name)
    branches = [partial(run_truncated, length) for length in (*bucket_lengths, None)]
    return lax.switch((max_length > jnp.array(bucket_lengths)).sum(), branches)


def assign_buckets(
    bucket_lengths: tuple[int, ...], batches: Batch, hosts: HostGroup
) -> list[int | None]:
    """Returns the length that `run_in_bucket` selects for each batch, or None for no truncation."""
    if not bucket_lengths or batches.lengths is None:
        return [None] * len(batches.x)
    max_lengths = hosts.reduce_max(np.where(batches.example_mask, batches.lengths, 0).max(1))
    choices = (*bucket_lengths, None)
    return [choices[index] for index in np.searchsorted(bucket_lengths, max_lengths)]


def truncate_batch(head: Head, batch: Batch, length: int | None) -> Batch:
    """Keeps the first `length` time steps of the inputs and per-step targets. None keeps all."""
    sequences = {
        "x": batch.x,
        **({"y": batch.y, "weights": batch.weights} if head.per_step else {}),
    }
    return batch._replace(**jax.tree.map(lambda array: array[:, :length], sequences))
