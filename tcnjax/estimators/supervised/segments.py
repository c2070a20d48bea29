"""Segments of concatenated recordings, and training batches gathered from them on demand."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped

from tcnjax.data.batching import Batch, compute_checksum

EncodedSteps = Float[np.ndarray, "steps columns"]
"""The encoded rows of all recordings, concatenated."""


class SegmentIndex(NamedTuple):
    """Ranges of rows in concatenated recordings, each within one recording."""

    recording_indices: Int[np.ndarray, " segment"]
    starts: Int[np.ndarray, " segment"]
    lengths: Int[np.ndarray, " segment"]

    @property
    def size(self) -> int:
        """The number of segments."""
        return len(self.starts)

    def take(self, indices: np.ndarray | slice) -> "SegmentIndex":
        """Returns the segments selected by indices, a boolean mask or a slice."""
        return SegmentIndex(*(array[indices] for array in self))

    def subsample(self, max_count: int) -> "SegmentIndex":
        """Returns at most `max_count` evenly spaced segments."""
        return self.take(np.unique(np.linspace(0, self.size - 1, max_count).astype(int)))

    def make_windows(self, window_length: int, stride: int) -> "SegmentIndex":
        """Covers each segment with windows `stride` apart. The last ends where the segment ends."""
        max_offsets = np.maximum(self.lengths - window_length, 0)
        window_counts = -(-max_offsets // stride) + 1
        segment_indices = np.repeat(np.arange(self.size), window_counts)
        first_window_indices = np.cumsum(window_counts) - window_counts
        offsets = (np.arange(len(segment_indices)) - first_window_indices[segment_indices]) * stride
        return SegmentIndex(
            self.recording_indices[segment_indices],
            self.starts[segment_indices] + np.minimum(offsets, max_offsets[segment_indices]),
            np.minimum(self.lengths, window_length)[segment_indices],
        )

    def make_row_indices(self, padded_length: int) -> Int[np.ndarray, "segment time"]:
        """Returns the rows of each segment, padded to `padded_length` by repeating the last."""
        offsets = np.minimum(np.arange(padded_length), self.lengths[..., None] - 1)
        return self.starts[..., None] + offsets


@dataclass(frozen=True, eq=False)
class SegmentExamples:
    """A training `Source` with one example per segment.

    Attributes:
        steps: The encoded recordings.
        segments: The examples.
        window_length: The length to which examples are padded.
        targets: One target per row of `steps` if `per_step`, and otherwise one per recording.
        weights: The weight of each target.
        per_step: Whether every step has a target.
    """

    steps: EncodedSteps
    segments: SegmentIndex
    window_length: int
    targets: Shaped[np.ndarray, "targets ..."]
    weights: Float[np.ndarray, " targets"]
    per_step: bool

    @property
    def lengths(self) -> Int[np.ndarray, " segment"]:
        """The unpadded length of each example."""
        return self.segments.lengths

    def __len__(self) -> int:
        return self.segments.size

    def gather(self, rows: Int[np.ndarray, "*rows"]) -> Batch:
        """Returns the examples at `rows`, where -1 denotes a padding example."""
        segments = self.segments.take(np.maximum(rows, 0))
        step_indices = segments.make_row_indices(self.window_length)
        target_indices = step_indices if self.per_step else segments.recording_indices
        return Batch(
            x=self.steps.take(step_indices, axis=0),
            y=self.targets[target_indices],
            lengths=segments.lengths.astype(np.int32),
            example_mask=rows >= 0,
            weights=self.weights[target_indices],
        )

    def fingerprint(self) -> str:
        """Returns the identifier of the data that a run directory stores."""
        return (
            f"{compute_checksum([self.steps, *self.segments, self.targets, self.weights])}; "
            f"shapes {self.steps.shape} and {self.targets.shape}, "
            f"time {self.window_length}, per_step {self.per_step}"
        )
