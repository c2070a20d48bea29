"""LTRNN-SFM (Zhuang, Lu, Yang and Li, 2019)."""

from collections.abc import Sequence

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Complex, Float, PRNGKeyArray

from tcnjax.errors import SettingsError
from tcnjax.models.recurrent.independent import IndependentRecurrent
from tcnjax.models.recurrent.scan import StepInfo, TimeMajorArray
from tcnjax.models.recurrent.stack import RecurrentState
from tcnjax.ops import elementwise
from tcnjax.ops.phase import compute_phase_angles
from tcnjax.typing import Params
from tcnjax.validation import check_choice, check_count

StateFrequencyMatrix = Complex[Array, "batch frequencies features"]

DEFAULT_FREQUENCY_COUNT = 8

FREQUENCY_GRIDS = {
    "fourier": lambda count: np.arange(count) / count,
    "linear": lambda count: np.arange(count) / (2 * count),
    "geometric": lambda count: np.append(0, 0.5 ** np.arange(count - 1, 0, -1)),
}
"""Functions from a frequency count to frequencies in cycles per step. Each grid starts at
frequency 0, where the real part of the state follows the recurrence of IndRNN."""

DETUNE_SCALE = 0.01
"""The factor that converts the learned "detune" parameter to a frequency offset in cycles per step.
Without it, an optimizer update of 1e-3 would shift the phase at step 1,000 by a full cycle."""


class LTRNNSFM(IndependentRecurrent):
    """A recurrent network of independent ReLU neurons with a complex state-frequency matrix.

    It suits long sequences with periodic structure, and its state is small. The neurons of a layer
    do not interact, so use at least two layers. With t counted from 1, the state `h` follows::

        Re h = relu(outer(cos(omega t), W x) + u * Re h + b)
        Im h = relu(outer(sin(omega t), W x) + u * Im h + b)

    The output is the flattened amplitude `|h|`; `y.reshape(..., K, D)` restores the matrix.

    Attributes:
        features: D, the number of states per frequency.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        frequencies: K, the number of frequencies. None means `len(periods)` if that is set, and
            otherwise 8.
        grid: The values of omega. "fourier" is `2 pi k / K`, "linear" is `pi k / K`, and
            "geometric" is 0 and the frequencies with periods 2, 4, ..., 2^(K-1).
        periods: Periods in steps that replace the grid, such as `(24, 168)` for hourly data.
            `math.inf` gives frequency 0.
        learn_frequencies: Whether each layer learns an offset to each of its frequencies.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
        recurrent_bound: The maximum of `|u|`; see `IndependentRecurrent`.
        memory: The minimum initial half-life of the top layer's state, in steps, or None.
        scan: "sequential", "parallel" in time, or "auto", which is parallel only on a GPU.

    Example:
        >>> import tcnjax
        >>> tcnjax.LTRNNSFM(features=16, periods=(24, 168)).output_features
        32
    """

    frequencies: int | None = None
    grid: str = "linear"
    periods: Sequence[float] | None = None
    learn_frequencies: bool = False

    @property
    def initial_cycles(self) -> Float[np.ndarray, " frequencies"]:
        """The frequencies before training, in cycles per step."""
        if self.periods is None:
            return FREQUENCY_GRIDS[self.grid](self.frequencies or DEFAULT_FREQUENCY_COUNT)
        return 1 / np.array(self.periods, np.float64)

    @property
    def cell_features(self) -> int:
        """The size of the flattened state-frequency matrix, `K * D`."""
        return len(self.initial_cycles) * self.features

    @nn.nowrap
    def cycles(self, params: Params, layer: int = -1) -> Float[np.ndarray, " frequencies"]:
        """Returns the frequencies that a layer uses, including any learned offsets.

        Args:
            params: The model's "params" collection.
            layer: The index of the layer. Negative indices count from the top layer.

        Returns:
            The K frequencies, in cycles per step.
        """
        layer_index = range(self.layers)[layer]
        detune = params[f"layer_{layer_index}"].get("detune", 0)
        return self.initial_cycles + DETUNE_SCALE * np.asarray(detune, np.float64)

    @staticmethod
    def phase(state: RecurrentState, layer: int = -1) -> Float[Array, "batch frequencies features"]:
        """Computes the phase `arctan(Im h / Re h)` of a layer's state.

        Args:
            state: A state that `stream` returned.
            layer: The index of the layer. Negative indices count from the top layer.

        Returns:
            Angles in radians, of shape `[batch, K, D]`. They are 0 where the amplitude is 0.
        """
        h = state.layers[layer]
        return jnp.arctan2(h.imag, jnp.where(elementwise.compute_amplitude(h) == 0, 1, h.real))

    @nn.nowrap
    def check_settings(self) -> None:
        """Raises a `SettingsError` if a constructor argument is invalid."""
        super().check_settings()
        check_choice("grid", self.grid, FREQUENCY_GRIDS)
        if self.frequencies is not None:
            check_count("frequencies", self.frequencies)
        if self.periods is None:
            return
        periods = np.asarray(self.periods)
        is_numeric_vector = periods.ndim == 1 and periods.size > 0 and periods.dtype.kind in "fi"
        if not (is_numeric_vector and all(periods >= 2)):
            raise SettingsError(
                f"periods must list numbers of at least 2 steps, got {self.periods}"
            )
        if self.frequencies not in (None, len(self.periods)):
            raise SettingsError(
                f"frequencies is {self.frequencies}, but periods has length {len(self.periods)}; "
                "omit `frequencies`"
            )

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes W, the `[K, D]` matrices `u` and `b`, and any frequency offsets as zeros."""
        frequency_count = len(self.initial_cycles)
        params = self.init_neurons(key, inputs, layer, (frequency_count, self.features))
        if self.learn_frequencies:
            params["detune"] = jnp.zeros(frequency_count, jnp.float32)
        return params

    def zero_cell_state(self, batch_size: int) -> StateFrequencyMatrix:
        """Returns a complex64 zero matrix for each of `batch_size` rows."""
        return jnp.zeros((batch_size, len(self.initial_cycles), self.features), jnp.complex64)

    def output(self, state: StateFrequencyMatrix) -> Float[Array, "batch frequencies*features"]:
        """Returns the flattened amplitude of `state`."""
        return elementwise.compute_amplitude(state).reshape(len(state), self.cell_features)

    def scan_cell(
        self,
        params: Params,
        state: StateFrequencyMatrix,
        drive: TimeMajorArray,
        step_info: StepInfo,
    ) -> tuple[StateFrequencyMatrix, TimeMajorArray]:
        """Runs the base class's recurrence with the carriers `cos(omega t)` and `sin(omega t)`."""
        frequency_offsets = DETUNE_SCALE * params["detune"] if self.learn_frequencies else None
        angles = compute_phase_angles(step_info.times, self.initial_cycles, frequency_offsets)
        carrier = jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=1)
        # Separate real and imaginary arrays vectorize better than interleaved complex64.
        split_state = jnp.stack([state.real, state.imag])
        split_state, y = self.scan_recurrence(params, split_state, drive, carrier, step_info)
        return lax.complex(split_state[0], split_state[1]), y
