"""The LSTM with peephole connections (Gers and Schmidhuber, 2000)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from tcnjax.models.recurrent.lstm import LSTM, LSTMState
from tcnjax.models.recurrent.scan import StepNumbers
from tcnjax.typing import Params


class PeepholeLSTM(LSTM):
    """An LSTM whose gates also read the cell state, which helps it to learn precise timing.

    The input and forget gates read the previous cell state, and the output gate reads the new one.
    The peephole vectors `p` are initialized to zero, where the model equals an `LSTM`::

        i, f, g, o = W x + U h + b
        c = sigmoid(f + p_f * c) * c + sigmoid(i + p_i * c) * tanh(g)
        h = sigmoid(o + p_o * c) * tanh(c)

    Attributes:
        features: The width of each layer.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        forget_bias: The value added to the initial bias of `f`.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
    """

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes the LSTM's gates, and the three "peepholes" vectors as zeros."""
        peepholes = jnp.zeros((3, self.features), jnp.float32)
        return super().init_cell(key, inputs, layer) | {"peepholes": peepholes}

    def apply_gates(
        self, params: Params, state: LSTMState, gates: Array, t: StepNumbers
    ) -> LSTMState:
        """Updates `c` and `h` from the pre-activations `i, f, g, o` and the peephole terms."""
        i, f, g, o = jnp.split(gates, 4, axis=1)
        p_i, p_f, p_o = jnp.split(params["peepholes"], 3)
        retained_cell = jax.nn.sigmoid(f + p_f * state.cell) * state.cell
        cell = retained_cell + jax.nn.sigmoid(i + p_i * state.cell) * jnp.tanh(g)
        return LSTMState(cell, jax.nn.sigmoid(o + p_o * cell) * jnp.tanh(cell))
