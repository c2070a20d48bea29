"""Long short-term memory (Hochreiter and Schmidhuber, 1997), with a forget gate."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from tcnjax.models.recurrent.dense import ForgetGateRecurrent
from tcnjax.models.recurrent.scan import StepNumbers
from tcnjax.typing import Params


class LSTMState(NamedTuple):
    """The cell state `c` and the hidden state `h` of one LSTM layer."""

    cell: Float[Array, "batch features"]
    hidden: Float[Array, "batch features"]


class LSTM(ForgetGateRecurrent):
    """A long short-term memory network, the standard recurrent baseline.

    It performs well on text and short sequences, and learns very long dependencies slowly::

        i, f, g, o = W x + U h + b
        c = sigmoid(f) * c + sigmoid(i) * tanh(g)
        h = sigmoid(o) * tanh(c)

    Attributes:
        features: The width of each layer.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        forget_bias: The value added to the initial bias of `f`. Higher values give a longer memory
            at the start of training.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
    """

    forget_bias: float = 1.0

    gate_count: ClassVar[int] = 4

    def zero_cell_state(self, batch_size: int) -> LSTMState:
        """Returns zero cell and hidden states with `batch_size` rows."""
        return LSTMState(super().zero_cell_state(batch_size), super().zero_cell_state(batch_size))

    def output(self, state: LSTMState) -> Array:
        """Returns the hidden state `h`."""
        return state.hidden

    def apply_gates(
        self, params: Params, state: LSTMState, gates: Array, t: StepNumbers
    ) -> LSTMState:
        """Updates `c` and `h` from the concatenated pre-activations `i, f, g, o`."""
        i, f, g, o = jnp.split(gates, 4, axis=1)
        cell = jax.nn.sigmoid(f) * state.cell + jax.nn.sigmoid(i) * jnp.tanh(g)
        return LSTMState(cell, jax.nn.sigmoid(o) * jnp.tanh(cell))
