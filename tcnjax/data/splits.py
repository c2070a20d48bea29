"""The training, validation and test splits of a dataset."""

from typing import NamedTuple

from tcnjax.data.batching import Source


class Splits(NamedTuple):
    """The training, validation and test splits of a dataset.

    Each split is an `Examples` object, or another implementation of the `Source` protocol.

    Attributes:
        train: The training examples.
        valid: The examples on which the best weights are selected. If None, training keeps its
            final weights.
        test: The examples that are scored after training, or None.
    """

    train: Source
    valid: Source | None
    test: Source | None = None
