"""The base class of IndRNN and LTRNN-SFM, whose recurrent weights are element-wise."""

import math
from dataclasses import field

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from tcnjax.errors import SettingsError
from tcnjax.models.recurrent.scan import StepInfo, TimeMajorArray
from tcnjax.models.recurrent.stack import Recurrent
from tcnjax.ops import linear
from tcnjax.ops.relu_recurrence import ReluState, clip_straight_through, make_recurrence_terms
from tcnjax.ops.relu_scan import scan_relu
from tcnjax.typing import Params
from tcnjax.validation import check_choice, check_count, check_positive

# A chunk is a range of steps whose states the backward pass recomputes together.
SEQUENTIAL_CHUNK_SIZE = 16
MAX_PARALLEL_CHUNK_SIZE = 1024

MAX_CHUNK_GAIN = 100.0
"""The largest factor by which a recurrent weight above 1 may amplify a state within one parallel
chunk. The parallel scan adds amplified terms before it clips them, so a larger factor would lose
precision."""


class IndependentRecurrent(Recurrent, kw_only=True):
    """Base class of the cells `h = relu(drive * carrier + u * h + b)`.

    `drive` is the projected input `W x`, and `carrier` is a function of the step number. Each
    neuron depends only on its own previous value.

    Attributes:
        features: The width of each layer.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
        recurrent_bound: The forward pass clips `|u|` to this value. With a bound above 1, a state
            can overflow on a stream that is much longer than the training sequences.
        memory: Initializes the top layer's `u` so close to the bound that a state decays by at most
            half in this many steps. Set it for long sequences with a target at the last step. None
            draws `u` from U(0, recurrent_bound), as in the lower layers.
        scan: "sequential" or "parallel" in time; the results agree up to rounding. "auto" selects
            "parallel" on a GPU, where each loop iteration is expensive, and "sequential" elsewhere.
    """

    recurrent_bound: float = 1.0
    memory: int | None = None
    scan: str = field(default="auto", repr=False)

    @property
    def recompute_steps(self) -> int:  # type: ignore[override]
        """The chunk size of the scan that `scan` selects on targets other than a GPU."""
        return self._parallel_chunk_size if self.scan == "parallel" else SEQUENTIAL_CHUNK_SIZE

    @property
    def gpu_recompute_steps(self) -> int:
        """The chunk size of the scan that `scan` selects on a GPU."""
        return SEQUENTIAL_CHUNK_SIZE if self.scan == "sequential" else self._parallel_chunk_size

    @property
    def _parallel_chunk_size(self) -> int:
        """The n at which `recurrent_bound**n` is `MAX_CHUNK_GAIN`, up to the maximum chunk size."""
        log_chunk_gain = math.log(MAX_CHUNK_GAIN)
        log_step_gain = max(
            math.log(self.recurrent_bound), log_chunk_gain / MAX_PARALLEL_CHUNK_SIZE
        )
        return max(round(log_chunk_gain / log_step_gain), 1)

    @nn.nowrap
    def check_settings(self) -> None:
        """Raises a `SettingsError` if a constructor argument is invalid."""
        super().check_settings()
        check_positive("recurrent_bound", self.recurrent_bound)
        check_choice("scan", self.scan, ("auto", "sequential", "parallel"))
        if self.memory is None:
            return
        check_count("memory", self.memory)
        min_bound = _compute_half_life_weight(self.memory)
        if self.recurrent_bound < min_bound:
            raise SettingsError(
                f"recurrent_bound {self.recurrent_bound} is too low for memory {self.memory}; "
                f"set `recurrent_bound` to at least {min_bound}, or reduce `memory`"
            )

    @nn.nowrap
    def constrain(self, params: Params) -> Params:
        """Clips the stored recurrent weights, as the forward pass does.

        Args:
            params: The model's "params" collection.

        Returns:
            The collection with each layer's `|u|` at most `recurrent_bound`.
        """
        layers = {f"layer_{layer}": params[f"layer_{layer}"] for layer in range(self.layers)}
        return params | {
            name: {**layer, "u": clip_straight_through(layer["u"], self.recurrent_bound)}
            for name, layer in layers.items()
        }

    def init_neurons(
        self, key: PRNGKeyArray, inputs: int, layer: int, shape: tuple[int, ...]
    ) -> Params:
        """Initializes the parameters of one layer's recurrence.

        Args:
            key: A random key.
            inputs: The width of the layer's input.
            layer: The index of the layer.
            shape: The shape of `u` and `b`.

        Returns:
            "u", "b" and, except in the residual form, W as "kernel".
        """
        kernel_key, u_key = jax.random.split(key)
        min_u = 0.0
        if self.memory and layer == self.layers - 1:
            min_u = _compute_half_life_weight(self.memory)
        params = {
            "u": jax.random.uniform(u_key, shape, jnp.float32, min_u, self.recurrent_bound),
            "b": jnp.zeros(shape, jnp.float32),
        }
        if self.residual:  # The linear layers of the residual block replace W.
            return params
        return params | {"kernel": linear.init_uniform(kernel_key, (inputs, self.features), inputs)}

    def scan_recurrence(
        self,
        params: Params,
        state: ReluState,
        drive: TimeMajorArray,
        carrier: Float[Array, "time parts #batch frequencies"],
        step_info: StepInfo,
    ) -> tuple[ReluState, TimeMajorArray]:
        """Runs one layer's recurrence over time.

        Args:
            params: The layer's parameters.
            state: The initial state. Its leading `parts` axis has size 1 for a real state, and
                holds the real and imaginary parts of a complex one.
            drive: The projected inputs.
            carrier: The factor that multiplies `drive` for each step, part and frequency.
            step_info: The step numbers and the padding mask.

        Returns:
            The final state, and the flattened amplitude of the state at each step.
        """
        chex.assert_rank([state, drive, carrier], [4, 3, 4])
        u = clip_straight_through(params["u"], self.recurrent_bound).reshape(state.shape[2:])
        b = params["b"].reshape(u.shape)
        terms = make_recurrence_terms(drive, carrier, u, b, step_info.valid)
        y, state = scan_relu(state, terms, self.scan)
        return state, y.reshape(*drive.shape[:2], self.cell_features)


def _compute_half_life_weight(step_count: int) -> float:
    """Returns the recurrent weight under which a state decays by half in `step_count` steps."""
    return 0.5 ** (1 / step_count)
