"""The vanilla recurrent network with a tanh activation."""

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from tcnjax.models.recurrent.dense import DenseRecurrent
from tcnjax.models.recurrent.scan import StepNumbers
from tcnjax.typing import Params


class RNN(DenseRecurrent):
    """A vanilla recurrent network, `h = tanh(W x + U h + b)`.

    It is a baseline that rarely learns dependencies longer than tens of steps.

    Attributes:
        features: The width of each layer.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
    """

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes W, U and b."""
        return self.init_gates(key, inputs, self.features)

    def apply_gates(self, params: Params, state: Array, gates: Array, t: StepNumbers) -> Array:
        """Applies tanh to the pre-activation `gates`."""
        return jnp.tanh(gates)
