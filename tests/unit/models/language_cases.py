"""The model, tokens and variables that the language-modeling tests share."""

import jax
import numpy as np

import tcnjax
from tests.helpers import make_normal_array

MODEL = tcnjax.TCN((8, 8), 2)
"""A TCN with a receptive field of 7 steps."""

VOCABULARY_SIZE = 11
TOKENS = np.random.default_rng(0).integers(1, VOCABULARY_SIZE, 53).astype(np.int32)


def make_perturbed_variables(head):
    """Returns the initial variables of a token head plus noise, so that no bias is zero."""
    variables = head.init(jax.random.key(0), TOKENS[None])
    return jax.tree.map(lambda leaf: leaf + 0.3 * make_normal_array(0, *leaf.shape), variables)
