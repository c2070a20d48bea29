"""The amplitude spectrum of a fitted model that has one state per frequency."""

from typing import Any

import jax
import numpy as np
import pandas as pd

from tcnjax.errors import SettingsError
from tcnjax.estimators.ensemble import PREDICTION_PRECISION, Ensemble
from tcnjax.models.heads import Head
from tcnjax.models.registry import get_model_spec
from tcnjax.typing import AnyArray

MAX_SPECTRUM_EXAMPLES = 128


def compute_amplitudes(
    ensemble: Ensemble[Head], patch_size: int, *inputs: AnyArray, **extras: Any
) -> pd.DataFrame:
    """Computes the mean amplitude of the first member's final states.

    Args:
        ensemble: An ensemble whose head stores its model's input with Flax's `sow`, as
            "model_inputs" in the collection "intermediates".
        patch_size: The number of input steps per model step.
        *inputs: The head's positional arguments.
        **extras: The head's keyword arguments.

    Returns:
        A table with one row per layer and state, and one column per period in input steps.

    Raises:
        SettingsError: The model has no frequency states.
    """
    head, variables, model = ensemble.head, ensemble.members[0], ensemble.head.model
    if not get_model_spec(model).has_frequency_states:
        raise SettingsError(
            f'amplitudes requires model="ltrnn_sfm", got {type(model).__name__}, which does not '
            "expose a state per frequency"
        )
    model_variables = {name: tree["model"] for name, tree in variables.items() if "model" in tree}
    state: Any
    with jax.default_matmul_precision(PREDICTION_PRECISION):
        _, collections = head.apply(variables, *inputs, **extras, mutable=["intermediates"])
        x, lengths = collections["intermediates"]["model_inputs"][0]
        _, state = model.apply(model_variables, x, None, lengths, method="stream")
    with np.errstate(divide="ignore"):
        periods = patch_size / abs(model.cycles(model_variables["params"]))
    layer_tables = [
        pd.DataFrame(abs(np.asarray(layer)).mean(0).T, columns=pd.Index(periods, name="period"))
        for layer in state.layers
    ]
    table = pd.concat(layer_tables, keys=range(1, len(layer_tables) + 1), names=["layer", "state"])
    return table.sort_index(axis=1)
