"""Extension of a trained TCN's receptive field by levels that start as the identity."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from tcnjax.errors import SettingsError
from tcnjax.models.base import SequenceModel
from tcnjax.models.heads import Head
from tcnjax.models.normalization import init_batch_stats
from tcnjax.models.tcn.model import TCN
from tcnjax.typing import Params
from tcnjax.validation import check_count

ModuleT = TypeVar("ModuleT", TCN, Head)


def deepen(
    module: ModuleT, variables: Params, key: PRNGKeyArray, levels: int = 1
) -> tuple[ModuleT, Params]:
    """Appends levels to a TCN without changing its outputs.

    Each new level approximately doubles the receptive field. It computes `x + branch(x)`, with the
    last scale of the branch initialized to zero. No activation follows that scale, because a ReLU
    at zero would block every gradient.

    Args:
        module: A TCN, or a head whose model is a TCN.
        variables: The module's variables.
        key: The random key that initializes the new levels.
        levels: The number of levels to append.

    Returns:
        The deeper module and its variables.

    Raises:
        SettingsError: If the model is not a TCN, or `levels` is not a positive integer.

    Example:
        >>> import jax, numpy as np, tcnjax
        >>> model, key = tcnjax.TCN(channels=(4,)), jax.random.key(0)
        >>> deeper, variables = tcnjax.deepen(model, model.init(key, np.ones((1, 8, 4))), key)
        >>> model.receptive_field, deeper.receptive_field
        (5, 13)
    """
    if not isinstance(module, Head):
        return _deepen_model(module, variables, key, levels)
    model_variables = {collection: tree["model"] for collection, tree in variables.items()}
    model, model_variables = _deepen_model(module.model, model_variables, key, levels)
    head_variables = {
        collection: {**tree, "model": model_variables[collection]}
        for collection, tree in variables.items()
    }
    return module.clone(model=model), head_variables


def _deepen_model(
    model: SequenceModel, variables: Params, key: PRNGKeyArray, level_count: int
) -> tuple[TCN, Params]:
    if not isinstance(model, TCN):
        raise SettingsError(f"only a TCN can be deepened, got {type(model).__name__}")
    check_count("levels", level_count)
    channels, dilations = zip(*model.levels, strict=True)
    new_dilations = tuple(max(dilations) * 2 ** (index + 1) for index in range(level_count))
    deeper_model = model.clone(
        channels=channels + channels[-1:] * level_count,
        dilations=dilations + new_dilations,
        stacks=1,
        added_levels=model.added_levels + level_count,
    )
    params = deeper_model.init_params(key, model.get_input_features(variables["params"]))
    # The parameter that scales a convolution's output depends on the normalization.
    scale_name = {"weight": "gain", "none": "kernel"}.get(model.norm, "norm")
    for level in range(len(channels), len(channels) + level_count):
        conv = params[deeper_model.get_conv_name(level, 1)]
        conv |= jax.tree.map(jnp.zeros_like, {name: conv[name] for name in (scale_name, "bias")})
    initial_variables = {"params": params, "batch_stats": init_batch_stats(params)}
    return deeper_model, {
        collection: initial_variables[collection] | dict(tree)
        for collection, tree in variables.items()
    }
