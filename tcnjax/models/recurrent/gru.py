"""The gated recurrent unit (Cho et al., 2014)."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from tcnjax.models.recurrent.dense import ForgetGateRecurrent
from tcnjax.models.recurrent.scan import StepNumbers
from tcnjax.ops import linear
from tcnjax.typing import Params


class GRUGates(NamedTuple):
    """The pre-activations of one GRU step, in the notation of `GRU`.

    Attributes:
        reset_and_update: `W x + U h + b` of the gates `r` and `z`.
        candidate_hidden_term: `U h + c` of the candidate `n`.
        candidate_input_term: `W x + b` of the candidate `n`.
    """

    reset_and_update: Float[Array, "batch 2*features"]
    candidate_hidden_term: Float[Array, "batch features"]
    candidate_input_term: Float[Array, "batch features"]


class GRU(ForgetGateRecurrent):
    """A gated recurrent unit, the strongest recurrent baseline in the TCN paper.

    It uses the formulation of Flax and PyTorch, with separate weights for `r`, `z` and `n`::

        r, z = sigmoid(W x + U h + b)
        n = tanh(W x + b + r * (U h + c))
        h = z * h + (1 - z) * n

    Attributes:
        features: The width of each layer.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        forget_bias: The value added to the initial bias of `z`. Higher values give a longer memory
            at the start of training.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
    """

    gate_count: ClassVar[int] = 3

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes the gates, and `c` as a "candidate_bias" of zeros."""
        params = super().init_cell(key, inputs, layer)
        return params | {"candidate_bias": jnp.zeros(self.features, jnp.float32)}

    def prepare(self, params: Params) -> Params:
        """Separates the candidate's two affine maps, because the reset gate scales only one."""
        gates, candidate = jnp.split(super().prepare(params)["gates"], [2 * self.features], axis=1)
        hidden_weights, input_weights = jnp.split(candidate, [self.features])
        hidden_weights = linear.concatenate_weights(hidden_weights, bias=params["candidate_bias"])
        return params | {"gates": gates, "from_state": hidden_weights, "from_input": input_weights}

    def compute_gates(self, params: Params, hidden: Array, x: Array) -> GRUGates:
        """Computes the gates from the previous output `hidden` and the unprojected input `x`."""
        return GRUGates(
            super().compute_gates(params, hidden, x),
            linear.apply_fused_dense(params["from_state"], hidden, dtype=x.dtype),
            linear.apply_fused_dense(params["from_input"], x, dtype=x.dtype),
        )

    def merge_gates(self, params: Params, hidden_term: Array, input_term: Array) -> GRUGates:
        """Adds the two terms for `r` and `z`, and keeps them separate for the candidate."""
        candidate_start = 2 * self.features
        return GRUGates(
            hidden_term[:, :candidate_start] + input_term[:, :candidate_start],
            linear.add_bias(hidden_term[:, candidate_start:], params["candidate_bias"]),
            input_term[:, candidate_start:],
        )

    def apply_gates(self, params: Params, state: Array, gates: GRUGates, t: StepNumbers) -> Array:
        """Interpolates between `state` and the candidate with the update gate."""
        r, z = jnp.split(jax.nn.sigmoid(gates.reset_and_update), 2, axis=1)
        n = jnp.tanh(gates.candidate_input_term + r * gates.candidate_hidden_term)
        return z * state + (1 - z) * n
