"""Fixed-shape batches, and the `Source` protocol through which the trainer gathers them."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Bool, Float, Int, PyTree, Shaped


class Batch(NamedTuple):
    """One batch of examples, or several batches stacked along a leading axis.

    Attributes:
        x: The input sequences.
        y: The targets.
        lengths: The number of unpadded steps in each sequence, or None if there is no padding.
        example_mask: False for the padding examples that complete a partial batch.
        weights: The loss weight of each example or of each prediction, or None for equal weights.
        extras: Additional keyword arguments for the head.
    """

    x: Shaped[np.ndarray, "*rows_time_features"]
    y: Shaped[np.ndarray, "*rows_targets"]
    lengths: Int[np.ndarray, "*rows"] | None
    example_mask: Bool[np.ndarray, "*rows"]
    weights: Float[np.ndarray, "*rows_predictions"] | None = None
    extras: dict[str, PyTree] | None = None


@runtime_checkable
class Source(Protocol):
    """The interface through which the trainer reads examples. Batches may be built on demand."""

    @property
    def lengths(self) -> Int[np.ndarray, " example"] | None:
        """The number of unpadded steps in each example, or None if there is no padding."""

    def __len__(self) -> int: ...

    def gather(self, rows: Int[np.ndarray, "*rows"]) -> Batch:
        """Returns the examples at the indices `rows`, where -1 marks a padding example."""

    def fingerprint(self) -> str:
        """Returns a string that differs whenever the results of `gather` do.

        A run directory stores it to detect changed data on resumption. Add any new field after the
        separator "; ", because the text before it must equal what run format 1 stored.
        """


def get_sample_batch(examples: Source) -> Batch:
    """Returns a batch with only the first of `examples`, for inferring shapes and dtypes."""
    return examples.gather(np.zeros(1, int))


def make_batch_indices(
    indices: Int[np.ndarray, " example"], batch_size: int, shard_count: int
) -> Int[np.ndarray, "batches rows"]:
    """Groups example indices into batches of equal size.

    Args:
        indices: The example indices, in the order in which they are read.
        batch_size: The number of examples per batch.
        shard_count: The number of devices among which each batch is divided. It does not affect
            which examples are in the same batch.

    Returns:
        One row of indices per batch. Each row is padded with -1 to the smallest multiple of
        `shard_count` that is at least `batch_size`.
    """
    padded_indices = np.pad(indices, (0, -len(indices) % batch_size), constant_values=-1)
    batches = padded_indices.reshape(-1, batch_size)
    return np.pad(batches, [(0, 0), (0, -batch_size % shard_count)], constant_values=-1)


def compute_checksum(arrays: Iterable[np.ndarray]) -> str:
    """Returns the CRC-32 of the concatenated bytes of `arrays`, formatted as "CRC 0123abcd"."""
    crc = 0
    for array in arrays:
        crc = zlib.crc32(np.ascontiguousarray(array).view(np.uint8).data, crc)
    return f"CRC {crc:08x}"
