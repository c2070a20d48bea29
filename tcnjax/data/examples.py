"""`Examples`: padded sequences and their targets, in memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Int, Shaped

from tcnjax.data.batching import Batch, compute_checksum
from tcnjax.errors import DataError
from tcnjax.validation import check_count


@dataclass(frozen=True, eq=False)
class Examples:
    """Input sequences and their targets, held in memory.

    Attributes:
        x: The inputs, of shape `[examples, time, features]`, or `[examples, time]` for token IDs.
            Sequences are padded on the right, and the padding may hold any values, including NaN.
        y: The numeric targets, with one entry per example along the first axis.
        lengths: The number of unpadded steps in each sequence, or None if there is no padding.

    Raises:
        DataError: An array has an invalid shape or dtype, a length is out of range, or an unpadded
            step of `x` is not finite.

    Example:
        >>> import numpy as np, tcnjax
        >>> examples = tcnjax.Examples(np.zeros((10, 50, 3)), np.arange(10) % 2)
        >>> train, valid = examples.split(2)
        >>> len(train), len(valid)
        (8, 2)
    """

    x: Shaped[np.ndarray, "example time ..."]
    y: Shaped[np.ndarray, "example ..."]
    lengths: Int[np.ndarray, " example"] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "x", _convert_to_array("x", self.x))
        object.__setattr__(self, "y", _convert_to_array("y", self.y))
        if self.lengths is not None:
            object.__setattr__(self, "lengths", _convert_to_array("lengths", self.lengths))
        self._check_shapes_and_dtypes()
        self._check_inputs_are_finite()

    def __len__(self) -> int:
        return len(self.x)

    @property
    def step_mask(self) -> Bool[np.ndarray, "example time"]:
        """True at the steps that are not padding."""
        if self.lengths is None:
            return np.broadcast_to(True, self.x.shape[:2])
        return np.arange(self.x.shape[1]) < self.lengths[:, None]

    def take(self, rows: np.ndarray | slice) -> Self:
        """Selects a subset of the examples.

        Args:
            rows: An array of indices, a boolean mask, or a slice.

        Returns:
            The selected examples.

        Raises:
            DataError: The selection is empty.
        """
        lengths = None if self.lengths is None else self.lengths[rows]
        return type(self)(self.x[rows], self.y[rows], lengths)

    def split(self, held_out: int, seed: int = 0) -> tuple[Self, Self]:
        """Splits the examples at random into two sets.

        Args:
            held_out: The number of examples in the second set.
            seed: The seed of the shuffle.

        Returns:
            The remaining examples and the held-out examples.

        Raises:
            DataError: `held_out` is not less than the number of examples.
            SettingsError: `held_out` is not a positive integer.
        """
        check_count("held_out", held_out)
        if held_out >= len(self):
            raise DataError(
                f"cannot hold out {held_out} of {len(self)} examples; at least one must remain"
            )
        # Unlike `Generator`, `RandomState` gives the same results in every NumPy version.
        indices = np.random.RandomState(seed).permutation(len(self))
        return self.take(indices[held_out:]), self.take(indices[:held_out])

    def gather(self, rows: Int[np.ndarray, "*rows"]) -> Batch:
        """Builds a batch, as the `Source` protocol requires.

        Args:
            rows: Example indices in any shape. The index -1 marks a padding example.

        Returns:
            A batch whose arrays have the shape of `rows` as their leading axes.
        """
        indices = np.maximum(rows, 0)
        lengths = None if self.lengths is None else self.lengths[indices].astype(np.int32)
        return Batch(self.x[indices], self.y[indices], lengths, example_mask=rows >= 0)

    def fingerprint(self) -> str:
        """Returns a string that identifies the data. See `Source.fingerprint`."""
        return (
            f"shape {self.x.shape} "
            f"with {compute_checksum([self.x, self.y, self.step_mask.sum(1)])}; "
            f"dtypes {self.x.dtype} and {self.y.dtype}"
        )

    def _check_shapes_and_dtypes(self) -> None:
        x, y, lengths = self.x, self.y, self.lengths
        if x.ndim < 2 or x.size == 0 or x.dtype.kind not in "fiu":
            raise DataError(
                "x must be a numeric array of shape [example, time, features], or [example, time] "
                f"for tokens, with no empty axis; got {x.dtype} of shape {x.shape}"
            )
        if y.shape[:1] != x.shape[:1] or y.dtype.kind not in "fiub":
            raise DataError(
                f"y must be a numeric array with targets for {len(x)} examples, "
                f"got {y.dtype} of shape {y.shape}"
            )
        if lengths is not None and not (
            lengths.shape == x.shape[:1]
            and lengths.dtype.kind in "iu"
            and 0 <= lengths.min() <= lengths.max() <= x.shape[1]
        ):
            raise DataError(
                f"lengths must be {len(x)} integers from 0 to {x.shape[1]}, "
                f"got {np.array2string(lengths.ravel(), threshold=8)} of shape {lengths.shape}"
            )

    def _check_inputs_are_finite(self) -> None:
        is_step_finite = np.isfinite(self.x).reshape(*self.x.shape[:2], -1).all(-1)
        is_invalid = ~is_step_finite & self.step_mask
        if is_invalid.any():
            example_index, step_index = np.argwhere(is_invalid)[0]
            raise DataError(f"x is NaN or infinite at example {example_index}, step {step_index}")


def _convert_to_array(name: str, value: object) -> np.ndarray:
    try:
        return np.asarray(value)
    except ValueError as error:
        raise DataError(
            f"the elements of {name} differ in shape; pad them on the right, and pass lengths"
        ) from error
