"""Temperature scaling of network outputs on validation data."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import optimize, special

from tcnjax.data.batching import Source, make_batch_indices
from tcnjax.estimators.ensemble import Ensemble, apply_member
from tcnjax.estimators.supervised.heads import RecordingHead
from tcnjax.estimators.supervised.sliding_window import choose_inference_batch_size
from tcnjax.typing import Params

MAX_EXAMPLES_PER_MEMBER = 2048
MAX_OUTPUTS_PER_MEMBER = 1 << 20
OUTPUT_SCALE_BOUNDS = (0.02, 1)
"""Without the upper bound, the scale would diverge on a validation set that has no errors."""


def fit_output_scale(
    ensemble: Ensemble[RecordingHead], validation_sets: Sequence[Source | None], window_length: int
) -> tuple[float, float | None]:
    """Finds the factor on the network's outputs that minimizes the validation loss.

    Args:
        ensemble: The trained ensemble.
        validation_sets: The held-out examples of each member, or None if it has none.
        window_length: The padded length of those examples.

    Returns:
        The factor, and the accuracy or MSE with it. Without validation data, 1 and None.
    """
    head = ensemble.head
    batches = [
        batch
        for variables, examples in zip(ensemble.members, validation_sets, strict=False)
        if examples is not None
        for batch in _predict_batches(head, variables, examples, window_length)
    ]
    if not any(weights.any() for *_, weights in batches):
        return 1.0, None
    outputs, targets, weights = map(np.concatenate, zip(*batches, strict=True))
    outputs, weights = outputs.astype(float), weights / weights.sum(dtype=float)
    is_regression = head.loss == "squared"

    def compute_loss(scale: float) -> float:
        if is_regression:
            return weights @ np.square(scale * outputs - targets).mean(1)
        log_probabilities = special.log_softmax(scale * outputs, axis=1)
        return -weights @ log_probabilities[np.arange(len(targets)), targets]

    solution = optimize.minimize_scalar(compute_loss, bounds=OUTPUT_SCALE_BOUNDS, method="bounded")
    scale = float(solution.x)
    score = compute_loss(scale) if is_regression else weights @ (outputs.argmax(1) == targets)
    return scale, float(score)


def _predict_batches(
    head: RecordingHead, variables: Params, examples: Source, window_length: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yields the unpadded outputs, targets and weights for an evenly spaced subset of examples."""
    outputs_per_example = head.outputs * (window_length if head.per_step else 1)
    max_count = np.clip(MAX_OUTPUTS_PER_MEMBER // outputs_per_example, 1, MAX_EXAMPLES_PER_MEMBER)
    indices = np.arange(0, len(examples), len(examples) // max_count + 1)
    batch_size = choose_inference_batch_size(head, window_length)
    for batch in map(examples.gather, make_batch_indices(indices, batch_size, 1)):
        assert batch.lengths is not None and batch.weights is not None
        outputs = np.asarray(apply_member(head, variables, batch.x, batch.lengths))
        mask = batch.example_mask
        if head.per_step:
            mask = mask[:, None] & (np.arange(window_length) < batch.lengths[:, None])
        yield outputs[mask], batch.y[mask], batch.weights[mask]
