"""Parameter counting, and sizing of models to a parameter budget for comparisons at equal size."""

import bisect
import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
from jaxtyping import ArrayLike

from tcnjax.errors import SettingsError
from tcnjax.models.base import SequenceModel
from tcnjax.models.registry import create
from tcnjax.typing import Params
from tcnjax.validation import check_count

MIN_FEATURES = 2
"""The smallest width that every model accepts."""


def count_parameters(variables: Params) -> int:
    """Counts the trainable parameters of a model or head.

    Args:
        variables: The result of `init`, or its shapes from `jax.eval_shape`.

    Returns:
        The total number of elements in the "params" collection.
    """
    return sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(variables["params"]))


def match_size(
    name: str,
    parameters: int,
    x: ArrayLike,
    *,
    head: Callable[[SequenceModel], nn.Module] = lambda model: model,
    **settings: Any,
) -> SequenceModel:
    """Creates a model whose width brings its parameter count closest to `parameters`.

    Args:
        name: A key of `tcnjax.MODELS`.
        parameters: The target parameter count.
        x: A sample input.
        head: Wraps the model in a head, whose parameters are then included in the count.
        **settings: Arguments of `create`, except `features` and `channels`.

    Returns:
        The model `create(name, features, **settings)` for the best `features`, without the head.

    Raises:
        SettingsError: If `settings` fixes the width, or an argument is invalid.

    Example:
        >>> import numpy as np, tcnjax
        >>> tcnjax.match_size("rnn", 140, np.ones((1, 10, 3)), layers=1).features
        10
    """
    check_count("parameters", parameters)
    if settings.keys() & {"channels", "features"}:
        raise SettingsError(
            "match_size chooses the width, so it accepts neither `channels` nor `features`; "
            "set the depth with `layers`"
        )

    def count_parameters_at_width(features: int) -> int:
        module = head(create(name, features, **settings))
        return count_parameters(jax.eval_shape(module.init, jax.random.key(0), x))

    upper_bound = MIN_FEATURES
    while count_parameters_at_width(upper_bound) < parameters:
        upper_bound *= 2
    width_above = bisect.bisect_left(
        range(upper_bound),
        parameters,
        lo=max(upper_bound // 2, MIN_FEATURES),
        key=count_parameters_at_width,
    )
    width_below = max(width_above - 1, MIN_FEATURES)
    features = min(
        width_below,
        width_above,
        key=lambda width: abs(count_parameters_at_width(width) - parameters),
    )
    return create(name, features, **settings)
