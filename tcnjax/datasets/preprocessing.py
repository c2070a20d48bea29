"""Padding and standardization, which several datasets share."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int, Shaped

from tcnjax.data.examples import Examples


def pad_sequences(
    sequences: Sequence[np.ndarray],
) -> tuple[Shaped[np.ndarray, "example time ..."], Int[np.ndarray, " example"]]:
    """Returns `sequences` as one array, padded on the right with zeros, and their lengths."""
    lengths = np.array([len(sequence) for sequence in sequences], np.int32)
    x = np.zeros((len(sequences), lengths.max(), *sequences[0].shape[1:]), sequences[0].dtype)
    x[np.arange(x.shape[1]) < lengths[:, None]] = np.concatenate(sequences)
    return x, lengths


def standardize_features(train: Examples, *other_splits: Examples) -> list[Examples]:
    """Standardizes each feature with its mean and standard deviation in the training split.

    Args:
        train: The training split. Its padding is excluded from the statistics.
        *other_splits: The splits to transform in the same way.

    Returns:
        All splits in the given order, with float32 inputs and with zeros as padding.
    """
    train_steps = train.x[train.step_mask]
    mean, std = train_steps.mean(0, np.float64), train_steps.std(0, np.float64)

    def standardize_split(split: Examples) -> Examples:
        x = (split.x - mean) / np.where(std > 0, std, 1)
        x[~split.step_mask] = 0
        return Examples(x.astype(np.float32), split.y, split.lengths)

    return [standardize_split(split) for split in (train, *other_splits)]
