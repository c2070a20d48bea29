"""Shuffling, batching and augmentation of training examples.

Each batch is a function of the seed and the step alone, so a resumed run sees the same batches.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

import jax
import numpy as np
from jaxtyping import Int

from tcnjax.data.batching import Batch, Source, get_sample_batch, make_batch_indices
from tcnjax.errors import DataError
from tcnjax.training.devices import DevicePlacement

# The limits on the batches that one call of a `multi_step.StepRunner` receives.
MAX_STEPS_PER_CALL = 32
MAX_BYTES_PER_CALL = 32 << 20

REPLACEMENT_SAMPLING_RATIO = 100
"""The ratio of dataset size to epoch size above which examples are sampled with replacement."""

AugmentFunction: TypeAlias = Callable[
    [np.ndarray, np.ndarray, np.random.Generator], tuple[np.ndarray, np.ndarray]
]
"""Maps `(x, y, rng)` to an augmented `(x, y)` of the same shapes."""


@dataclass(frozen=True, eq=False)
class DataLoader:
    """Loads this host's rows of the training batches, for several steps at a time.

    Attributes:
        examples: The training examples.
        batch_size: The number of examples per step, summed over all devices.
        microbatch_count: The number of microbatches per batch.
        placement: The devices among which the rows of a batch are divided.
        seed: The random seed of shuffling and augmentation.
        fixed_steps_per_epoch: The length of an epoch, or None for one pass over `examples`.
        augment: The function that is applied to each batch, or None.
    """

    examples: Source
    batch_size: int
    microbatch_count: int
    placement: DevicePlacement
    seed: int
    fixed_steps_per_epoch: int | None
    augment: AugmentFunction | None

    @property
    def steps_per_epoch(self) -> int:
        """The number of batches in one epoch."""
        return self.fixed_steps_per_epoch or math.ceil(len(self.examples) / self.batch_size)

    @cached_property
    def batches_per_call(self) -> int:
        """The number of batches that are transferred to the devices at once."""
        row_bytes = sum(leaf.nbytes for leaf in jax.tree.leaves(get_sample_batch(self.examples)))
        max_batches_in_memory = max(MAX_BYTES_PER_CALL // (self.batch_size * row_bytes), 1)
        return min(MAX_STEPS_PER_CALL, self.steps_per_epoch, max_batches_in_memory)

    def get_epoch_indices(self, epoch_index: int) -> Int[np.ndarray, "batches rows"]:
        """Returns the example indices of each batch of an epoch, with -1 for padding rows."""
        sample_count = len(self.examples)
        if self.fixed_steps_per_epoch:
            sample_count = self.fixed_steps_per_epoch * self.batch_size
        shard_count = len(self.placement.devices) * self.microbatch_count
        return _sample_batch_indices(
            len(self.examples), sample_count, self.seed, epoch_index, self.batch_size, shard_count
        )

    def load_batches(self, first_step: int, max_step_count: int) -> tuple[Batch, int]:
        """Loads consecutive batches, up to the end of the epoch.

        Args:
            first_step: The step of the first batch.
            max_step_count: The maximum number of batches to load.

        Returns:
            This host's rows of `batches_per_call` batches, stacked on a leading axis, and the
            number of batches to train on. The remaining ones are padding.
        """
        epoch_index, start = divmod(first_step, self.steps_per_epoch)
        stop = start + min(max_step_count, self.batches_per_call)
        indices = self.get_epoch_indices(epoch_index)[start:stop]
        batches = self.examples.gather(self.placement.select_local_rows(indices))
        if self.augment:
            batches = self._augment_batches(self.augment, batches, first_step, indices.shape[1])
        if len(indices) < self.batches_per_call:  # A constant shape avoids recompilation.
            batches = jax.tree.map(
                lambda array: np.resize(array, (self.batches_per_call, *array.shape[1:])), batches
            )
        return batches, len(indices)

    def _augment_batches(
        self, augment: AugmentFunction, batches: Batch, first_step: int, padded_batch_size: int
    ) -> Batch:
        local_rows = self.placement.select_local_rows(np.arange(padded_batch_size)[None])[0]
        # Rows beyond `batch_size` only make the batch divisible among the devices. Excluding them
        # makes the random numbers independent of the device count.
        row_count = (local_rows < self.batch_size).sum()
        if not row_count:
            return batches
        # Every host but the first extends the seed, so that each draws different random numbers.
        host_seed = [local_rows[0]] if local_rows[0] else []
        x, y = batches.x.copy(), batches.y.copy()
        for index in range(len(x)):
            rng = np.random.default_rng([self.seed, first_step + index, *host_seed])
            rows = index, slice(row_count)
            x[rows], y[rows] = _apply_augmentation(augment, x[rows], y[rows], rng)
        return batches._replace(x=x, y=y)


def _apply_augmentation(
    augment: AugmentFunction, x: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Calls `augment`, and checks that its results can replace `x` and `y`."""
    augmented = augment(x, y, rng)
    shapes, expected_shapes = [np.shape(array) for array in augmented], [x.shape, y.shape]
    if shapes != expected_shapes:
        raise DataError(f"augment must return x and y of shapes {expected_shapes}, got {shapes}")
    if y.dtype.kind != "f" and (np.asarray(augmented[1]) % 1).any():
        raise DataError(f"augment must return integers for y of dtype {y.dtype}, got non-integers")
    return augmented


@lru_cache(maxsize=1)
def _sample_batch_indices(
    example_count: int,
    sample_count: int,
    seed: int,
    epoch_index: int,
    batch_size: int,
    shard_count: int,
) -> Int[np.ndarray, "batches rows"]:
    """Draws `sample_count` example indices, in batches padded to a multiple of `shard_count`."""
    rng = np.random.RandomState([seed, epoch_index])
    if example_count > REPLACEMENT_SAMPLING_RATIO * sample_count:
        # Sample with replacement: duplicates are rare, and a full permutation would be wasteful.
        indices = rng.randint(example_count, size=sample_count)
    else:
        pass_count = math.ceil(sample_count / example_count)
        permutations = [rng.permutation(example_count) for _ in range(pass_count)]
        indices = np.concatenate(permutations)[:sample_count]
    return make_batch_indices(indices, batch_size, shard_count)
