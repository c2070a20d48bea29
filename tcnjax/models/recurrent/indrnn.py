"""The independently recurrent neural network (Li, Li, Cook, Zhu and Gao, 2018)."""

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from tcnjax.models.recurrent.independent import IndependentRecurrent
from tcnjax.models.recurrent.scan import StepInfo, TimeMajorArray
from tcnjax.typing import Params

IndRNNState = Float[Array, "batch features"]


class IndRNN(IndependentRecurrent):
    """An independently recurrent network, `h = relu(W x + u * h + b)`.

    It is the least expensive cell, has a long memory, and trains well in deep stacks. The neurons
    of a layer do not interact, so use at least two layers.

    Attributes:
        features: The width of each layer.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
        recurrent_bound: The maximum of `|u|`; see `IndependentRecurrent`.
        memory: The minimum initial half-life of the top layer's state, in steps, or None.
        scan: "sequential", "parallel" in time, or "auto", which is parallel only on a GPU.
    """

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes W, and the vectors `u` and `b`."""
        return self.init_neurons(key, inputs, layer, (self.features,))

    def scan_cell(
        self, params: Params, state: IndRNNState, drive: TimeMajorArray, step_info: StepInfo
    ) -> tuple[IndRNNState, TimeMajorArray]:
        """Runs the base class's recurrence with a real state, one frequency and a carrier of 1."""
        carrier = jnp.ones((len(drive), 1, 1, 1), jnp.float32)
        state, y = self.scan_recurrence(params, state[None, :, None], drive, carrier, step_info)
        return state[0, :, 0], y
