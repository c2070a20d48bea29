"""Inference on recordings of any length, in windows of at most twice the training length."""

import numpy as np
from jaxtyping import Float, Int

from tcnjax.estimators.ensemble import map_in_batches
from tcnjax.estimators.supervised.fitted import FittedSupervisedModel
from tcnjax.estimators.supervised.heads import RecordingHead
from tcnjax.estimators.supervised.segments import EncodedSteps, SegmentIndex
from tcnjax.typing import AnyArray

MODEL_STEPS_PER_BATCH = 1 << 12
MAX_BATCH_SIZE = 64
WINDOWS_PER_CHUNK = 1024
"""Bounds the memory of per-step outputs that have not been copied to the result yet."""


def choose_inference_batch_size(head: RecordingHead, padded_length: int) -> int:
    """Returns the batch size that gives about `MODEL_STEPS_PER_BATCH` model steps."""
    return int(np.clip(MODEL_STEPS_PER_BATCH * head.patch_size // padded_length, 1, MAX_BATCH_SIZE))


def compute_windowed_outputs(
    fitted: FittedSupervisedModel, steps: EncodedSteps, recordings: SegmentIndex
) -> Float[np.ndarray, "predictions outputs"]:
    """Returns one row of outputs per recording, or one per row of `steps` for a per-step model."""
    if fitted.per_step:
        return _compute_step_outputs(fitted, steps, recordings)
    return _compute_recording_outputs(fitted, steps, recordings)


def _compute_recording_outputs(
    fitted: FittedSupervisedModel, steps: EncodedSteps, recordings: SegmentIndex
) -> Float[np.ndarray, "recording outputs"]:
    """Returns one row of outputs per recording.

    A recording of up to twice the training length runs in one pass. For a longer one, the outputs
    of half-overlapping windows are averaged.
    """
    window_length = fitted.transforms.window_length
    totals = np.zeros((recordings.size, fitted.ensemble.head.outputs))
    window_counts = np.zeros(recordings.size)
    uses_double_window = (window_length < recordings.lengths) & (
        recordings.lengths <= 2 * window_length
    )
    for mask, length in (
        (~uses_double_window, window_length),
        (uses_double_window, 2 * window_length),
    ):
        if mask.any():
            windows = recordings.take(mask).make_windows(length, max(length // 2, 1))
            outputs = _apply_to_windows(fitted, steps, windows, length)
            np.add.at(totals, windows.recording_indices, outputs)
            np.add.at(window_counts, windows.recording_indices, 1)
    return totals / window_counts[:, None]


def _compute_step_outputs(
    fitted: FittedSupervisedModel, steps: EncodedSteps, recordings: SegmentIndex
) -> Float[np.ndarray, "steps outputs"]:
    """Overlaps windows by the receptive field, and discards the outputs that lack context.

    A full receptive field of overlap includes the extra step that first differences need.
    """
    head, window_length = fitted.ensemble.head, fitted.transforms.window_length
    max_overlap = 7 * window_length // 8  # Each window advances by at least 1/8 of its length.
    overlap = min(head.model.receptive_field or window_length // 2, max_overlap)
    context_length = overlap if getattr(head.model, "causal", True) else (overlap + 1) // 2
    windows = recordings.make_windows(window_length, window_length - overlap)
    outputs = np.empty((len(steps), head.outputs))
    for chunk_start in range(0, windows.size, WINDOWS_PER_CHUNK):
        chunk = windows.take(slice(chunk_start, chunk_start + WINDOWS_PER_CHUNK))
        chunk_outputs = _apply_to_windows(fitted, steps, chunk, window_length)
        for recording_index, start, length, y in zip(*chunk, chunk_outputs, strict=True):
            discarded_count = context_length if start > recordings.starts[recording_index] else 0
            outputs[start + discarded_count : start + length] = y[discarded_count:length]
    return outputs


def _apply_to_windows(
    fitted: FittedSupervisedModel, steps: EncodedSteps, windows: SegmentIndex, padded_length: int
) -> np.ndarray:
    def apply_to_batch(indices: Int[np.ndarray, " batch"]) -> AnyArray:
        batch = windows.take(indices)
        x = steps[batch.make_row_indices(padded_length)]
        return fitted.compute_outputs(x, batch.lengths.astype(np.int32))

    batch_size = choose_inference_batch_size(fitted.ensemble.head, padded_length)
    return map_in_batches(apply_to_batch, windows.size, batch_size)
