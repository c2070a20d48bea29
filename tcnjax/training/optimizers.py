"""The optax transformations and learning rate schedules that `TrainSettings` selects from."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import optax
from jax.tree_util import DictKey
from jaxtyping import Array

from tcnjax.training.averaging import track_average, update_average
from tcnjax.typing import Params

OptimizerState: TypeAlias = OrderedDict[str, Any]
"""The state of each stage of `build_optimizer`, by the stage's name."""

# The constants of the "plateau" schedule; see `compute_plateau_scale`.
PLATEAU_WINDOW_EPOCHS = 3
PLATEAU_FACTOR = 0.5


def _make_muon_dimension_numbers(params: Params) -> Params:
    """Selects the model's kernels for Muon. A convolution's taps count as input dimensions."""

    def get_dimension_numbers(
        path: Sequence[DictKey], leaf: Array
    ) -> optax.contrib.MuonDimensionNumbers | None:
        if path[0].key == "model" and str(path[-1].key).endswith("kernel") and leaf.ndim > 1:
            return optax.contrib.MuonDimensionNumbers(tuple(range(leaf.ndim - 1)), leaf.ndim - 1)
        return None

    return jax.tree.map_with_path(get_dimension_numbers, params)


def _make_weight_decay_mask(params: Params) -> Params:
    # Under weight normalization the gain sets a filter's norm, so the gain must decay too.
    suffixes = ("kernel", "gain", "embedding")
    return jax.tree.map_with_path(lambda path, _: path[-1].key.endswith(suffixes), params)


PRECONDITIONERS = {
    "adam": optax.scale_by_adam(),
    "rmsprop": optax.scale_by_rms(decay=0.99, eps_in_sqrt=False),  # PyTorch's definition.
    # `consistent_rms` scales the updates to the size of Adam's. A learning rate of -1 cancels the
    # negation in Muon, because the "schedule" stage applies the learning rate and the sign.
    "muon": optax.contrib.muon(
        -1.0, consistent_rms=0.2, muon_weight_dimension_numbers=_make_muon_dimension_numbers
    ),
    "sgd": optax.identity(),
}
"""The transformation of the gradient, for each value of `TrainSettings.optimizer`."""

SCHEDULES: dict[str, Callable[[float, int], optax.Schedule]] = {
    "constant": lambda peak_rate, step_count: optax.constant_schedule(peak_rate),
    "cosine": optax.cosine_decay_schedule,
    "linear": lambda peak_rate, step_count: optax.linear_schedule(peak_rate, 0.0, step_count),
    # The train step multiplies this constant by the result of `compute_plateau_scale`.
    "plateau": lambda peak_rate, step_count: optax.constant_schedule(peak_rate),
}
"""The constructor of the schedule after warmup, for each value of `TrainSettings.schedule`."""


def build_optimizer(
    preconditioner: optax.GradientTransformation,
    schedule: optax.Schedule,
    max_gradient_norm: float | None,
    weight_decay: float,
    average_decay: float,
) -> optax.GradientTransformation:
    """Chains the stages of the trainer's optimizer.

    Args:
        preconditioner: A value of `PRECONDITIONERS`.
        schedule: The learning rate as a function of the step.
        max_gradient_norm: The global norm to which gradients are clipped, or None not to clip.
        weight_decay: The decoupled weight decay of kernels, gains and embeddings.
        average_decay: The decay of the parameters' moving average, or 0 to keep no average.

    Returns:
        A transformation whose state is an `OptimizerState`.
    """
    clip = optax.identity()
    if max_gradient_norm is not None:
        clip = optax.clip_by_global_norm(max_gradient_norm)
    stages = [
        ("clip", clip),
        ("preconditioner", preconditioner),
        ("weight_decay", optax.add_decayed_weights(weight_decay, _make_weight_decay_mask)),
        ("schedule", optax.scale_by_learning_rate(schedule)),
    ]
    if average_decay:
        stages.insert(0, ("average", track_average(average_decay)))
    return optax.named_chain(*stages)


def set_schedule_step(state: OptimizerState, step: int) -> OptimizerState:
    """Returns `state` with the schedule at `step`. Other counters, such as Adam's, are kept."""
    return state | {"schedule": optax.tree.set(state["schedule"], count=jnp.int32(step))}


def compute_averaged_variables(variables: Params, state: OptimizerState, decay: float) -> Params:
    """Returns `variables` with the moving average as parameters, or unchanged if `decay` is 0."""
    if not decay:
        return variables
    # An optimizer receives the parameters before each update, so `state` lacks the current ones.
    average = update_average(state["average"], variables["params"], decay)
    return variables | {"params": average.params}


def compute_plateau_scale(losses: Sequence[float]) -> float:
    """Returns the learning rate multiplier after epochs with these validation `losses`.

    It halves after each epoch whose loss is at least the maximum of the previous three.
    `optax.contrib.reduce_on_plateau` differs: it compares with the minimum of all previous epochs.
    """
    plateau_count = sum(
        losses[index] >= max(losses[index - PLATEAU_WINDOW_EPOCHS : index])
        for index in range(PLATEAU_WINDOW_EPOCHS, len(losses))
    )
    return PLATEAU_FACTOR**plateau_count
