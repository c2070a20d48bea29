"""The loss functions of the heads, each with its metric and its requirements on targets."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from tcnjax.errors import DataError
from tcnjax.models.input_validation import check_indices

Scores = dict[str, Float[Array, "*predictions"]]
"""The "loss" and the metrics of each prediction, by name."""


class LossSpec(NamedTuple):
    """A loss function and its metric.

    Attributes:
        compute_scores: Maps outputs and targets to the "loss" and the metric of each prediction.
        metric: The key of the metric in those scores.
    """

    compute_scores: Callable[[Array, Array], Scores]
    metric: str


def _compute_softmax_scores(logits: Array, labels: Array) -> Scores:
    return {
        "loss": optax.softmax_cross_entropy_with_integer_labels(logits, labels),
        "accuracy": (logits.argmax(-1) == labels).astype(jnp.float32),
    }


def _compute_squared_scores(predictions: Array, targets: Array) -> Scores:
    mse = optax.squared_error(predictions, targets.reshape(predictions.shape)).mean(-1)
    return {"loss": mse, "mse": mse}


def _compute_sigmoid_scores(logits: Array, targets: Array) -> Scores:
    nll = optax.sigmoid_binary_cross_entropy(logits, targets.reshape(logits.shape)).sum(-1)
    return {"loss": nll, "nll": nll}


LOSSES = {
    "softmax": LossSpec(_compute_softmax_scores, "accuracy"),
    "squared": LossSpec(_compute_squared_scores, "mse"),
    "sigmoid": LossSpec(_compute_sigmoid_scores, "nll"),
}


def check_target_shape(
    loss: str, y: np.ndarray, prediction_shape: tuple[int, ...], output_count: int
) -> None:
    """Requires one target per prediction.

    Args:
        loss: A key of `LOSSES`.
        y: The targets.
        prediction_shape: The shape of the head's outputs, without their last axis.
        output_count: The size of that last axis. If it is 1, `y` may omit the axis.

    Raises:
        DataError: If `y` has another shape.
    """
    expected_shape = prediction_shape if loss == "softmax" else (*prediction_shape, output_count)
    is_output_axis_omitted = output_count == 1 and y.shape == prediction_shape
    if y.shape != expected_shape and not is_output_axis_omitted:
        raise DataError(f"y must have shape {expected_shape} for this head, got {y.shape}")


def check_target_values(loss: str, y: np.ndarray, output_count: int) -> None:
    """Raises a `DataError` if `y` is outside the domain of `loss` for `output_count` outputs."""
    if loss == "softmax":
        check_indices("labels", y, output_count)
    elif not np.isfinite(y).all():
        raise DataError("y must be finite, but contains NaN or infinite values")
    elif loss == "sigmoid" and ((y < 0) | (y > 1)).any():
        raise DataError(
            f"y must be from 0 to 1 for the sigmoid loss, got values from {y.min()} to {y.max()}"
        )
