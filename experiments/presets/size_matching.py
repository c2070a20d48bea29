"""Baseline models with about as many parameters as a task's reference model."""

import jax
import numpy as np
from jaxtyping import Float

import tcnjax
from experiments.tasks.heads import HeadFactory

MAX_EURNN_FEATURES = 512
"""EURNN's parameter count is linear in its width, so a match could need thousands of features."""


def make_size_matched_model(
    model_name: str,
    reference_head: tcnjax.Head,
    make_head: HeadFactory,
    sample_input: np.ndarray,
    **settings: object,
) -> tcnjax.SequenceModel:
    """Returns the model whose width brings its parameter count closest to the reference's.

    Args:
        model_name: A key of `tcnjax.MODELS`.
        reference_head: The head, including its model, whose parameter count is to be matched.
        make_head: A function that wraps the new model in a head, whose parameters also count.
        sample_input: An input that both heads accept.
        **settings: `layers` and other model settings. Settings that the model lacks are ignored.
    """
    supported_names = {"layers", *tcnjax.create(model_name).settings}
    # IndRNN and LTRNN-SFM, which have a `memory` setting, have an element-wise recurrence. They
    # need a second layer to combine their features.
    default_layer_count = 2 if "memory" in supported_names else 1
    settings = {"layers": default_layer_count} | settings
    settings = {name: value for name, value in settings.items() if name in supported_names}
    reference_variables = jax.eval_shape(reference_head.init, jax.random.key(0), sample_input)
    parameter_count = tcnjax.count_parameters(reference_variables)
    model = tcnjax.match_size(model_name, parameter_count, sample_input, head=make_head, **settings)
    if isinstance(model, tcnjax.EURNN) and model.features > MAX_EURNN_FEATURES:
        return model.clone(features=MAX_EURNN_FEATURES)
    return model


def make_sample_input(feature_count: int) -> Float[np.ndarray, "1 1 features"]:
    """Returns a batch of one sequence with one step of `feature_count` zeros."""
    return np.zeros((1, 1, feature_count), np.float32)
