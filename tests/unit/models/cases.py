"""The models, inputs and compiled functions that the tests of all models share.

Every entry of `tcnjax.MODELS` is included automatically.
"""

import functools
import math

import jax
import numpy as np
import pytest

import tcnjax
from tcnjax import TCN, create
from tests.helpers import make_normal_array, make_random_variables

BATCH_SIZE = 4
STEP_COUNT = 19  # Cells that recompute in chunks of 16 steps get two chunks, with padding.
INPUT_FEATURES = 3
X = make_normal_array(1, BATCH_SIZE, STEP_COUNT, INPUT_FEATURES)
LENGTHS = np.array([STEP_COUNT, 11, 1, 0], np.int32)
FULL_LENGTHS = np.full(BATCH_SIZE, STEP_COUNT, np.int32)

REGISTERED_MODELS = {name: create(name, features=5, layers=2) for name in tcnjax.MODELS}
MODEL_VARIANTS = {
    "tcn-stacks": TCN((4, 5), 2, dilations=(2, 3), stacks=2, norm="none", activation="gelu"),
    "tcn-deeper-than-input": TCN((3, 3, 3), 4, dilations=(1, 8, 32), dropout=0.3),
    "tcn-gated-layer": TCN((4, 4), 3, gated=True, norm="layer", activation="tanh"),
    "tcn-skips": TCN((4, 5, 5), 2, sum_skips=True, gated="first", activation="elu"),
    "tcn-plain-added": TCN((4, 4), 2, residual=False, added_levels=1, activation="silu"),
    "tcn-pointwise": TCN((4,), 1, dropout=0.3, dropout_mode="element"),
    "tcn-batch": TCN((4, 4), 3, norm="batch"),
    "tcn-centered": TCN((4, 4), 2, causal=False, activation="leaky_relu"),
    "ltrnn_sfm-fourier": create("ltrnn_sfm", 4, 1, frequencies=3, grid="fourier", dropout=0.3),
    "ltrnn_sfm-batch": create("ltrnn_sfm", 4, 2, frequencies=3, grid="linear", norm="batch"),
    "ltrnn_sfm-learned": create(
        "ltrnn_sfm", 4, 2, periods=(math.inf, 7, 24), learn_frequencies=True
    ),
    "ltrnn_sfm-residual": create(
        "ltrnn_sfm", 4, 3, frequencies=3, grid="geometric", residual=True, norm="layer"
    ),
    "ltrnn_sfm-parallel": create(
        "ltrnn_sfm", 3, 1, frequencies=2, learn_frequencies=True, scan="parallel"
    ),
    "sfm-adaptive": create("sfm", 3, 1, frequencies=2, adaptive=True),
    "eurnn-capacity": create("eurnn", 4, 1, capacity=3, norm="layer"),
    "gru-residual-batch": create("gru", 4, 2, residual=True, norm="batch", dropout=0.3),
    "lstm-layer-dropout": create("lstm", 4, 2, norm="layer", dropout=0.3),
}
ALL_MODELS = REGISTERED_MODELS | MODEL_VARIANTS


def is_causal(model):
    """Returns whether the outputs of `model` depend only on current and earlier steps."""
    return getattr(model, "causal", True)


CAUSAL_MODELS = {name: model for name, model in ALL_MODELS.items() if is_causal(model)}


def parametrize_models(models, fast=(), group_by_name=True):
    """Returns a decorator that parametrizes a test's `model` argument.

    Args:
        models: The models by case name.
        fast: The names of the cases in the default run. The other cases are marked `slow`.
        group_by_name: Whether all tests of one case name run on the same pytest-xdist worker,
            which then compiles that model's functions only once.
    """
    parameters = []
    for name, model in models.items():
        marks = [] if name in fast else [pytest.mark.slow]
        if group_by_name:
            marks.append(pytest.mark.xdist_group(name))
        parameters.append(pytest.param(model, id=name, marks=marks))
    return pytest.mark.parametrize("model", parameters)


def get_variables(model):
    """Returns the cached random variables of `model` for inputs like `X`."""
    return make_random_variables(model, INPUT_FEATURES)


def make_cotangent(model, method):
    """Returns a fixed random array in the shape of the outputs of `method` for `X`."""
    cotangent = make_normal_array(2, BATCH_SIZE, STEP_COUNT, model.output_features)
    return cotangent if method == "__call__" else cotangent[:, 0]


def replace_padding(x, lengths, fill_value):
    """Returns `x` with `fill_value` at the steps past `lengths`."""
    is_unpadded = np.arange(x.shape[1])[:, None] < lengths[:, None, None]
    return np.where(is_unpadded, x, np.float32(fill_value))


@functools.cache
def get_compiled_vjp(model, method, train):
    """Returns a compiled function of `(variables, x, lengths, cotangent)`; see `compute_vjp`."""

    @jax.jit
    def compute_outputs_and_gradients(variables, x, lengths, cotangent):
        def apply_model(params, x):
            y, _ = model.apply(
                variables | {"params": params},
                x,
                lengths,
                method=method,
                train=train,
                rngs={"dropout": jax.random.key(0)},
                mutable=["batch_stats"],
            )
            return y

        y, apply_vjp = jax.vjp(apply_model, variables["params"], x)
        return y, apply_vjp(cotangent)

    return compute_outputs_and_gradients


def compute_vjp(model, method, x, lengths, cotangent=None, train=False):
    """Computes the outputs of a model and their vector-Jacobian product.

    Args:
        model: The model, which is applied with `get_variables(model)`.
        method: "__call__" or "last".
        x: The inputs.
        lengths: The length of each row, or None.
        cotangent: The cotangent of the outputs. None uses `make_cotangent`.
        train: Whether to run the model in training mode.

    Returns:
        `(y, (params_gradient, x_gradient))`.
    """
    cotangent = make_cotangent(model, method) if cotangent is None else cotangent
    return get_compiled_vjp(model, method, train)(get_variables(model), x, lengths, cotangent)


def make_initial_state(model, x=X):
    """Returns the initial streaming state of `model` for chunks like `x`."""
    return model.apply(get_variables(model), x, method="initial_state")


def stream_chunk(model, x, state, lengths=None):
    """Returns the outputs and the next state of `model` for the chunk `x`."""
    return model.apply(get_variables(model), x, state, lengths, method="stream")
