"""State-frequency memory (Hu and Qi, 2017)."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Complex, Float, PRNGKeyArray

from tcnjax.models.recurrent.dense import DenseRecurrent
from tcnjax.models.recurrent.scan import StepNumbers
from tcnjax.ops import elementwise, linear
from tcnjax.ops.gpu import fusion
from tcnjax.ops.phase import compute_phase_angles
from tcnjax.typing import Params
from tcnjax.validation import check_count


class SFMState(NamedTuple):
    """The state-frequency matrix `S` and the output `z` of one SFM layer."""

    memory: Complex[Array, "batch frequencies features"]
    hidden: Float[Array, "batch features"]


class SFM(DenseRecurrent):
    """A state-frequency memory network: an LSTM whose cell state is a running Fourier transform.

    It suits short periodic sequences, and costs far more per step than `LTRNNSFM`. Each L below is
    a separate affine map of `x` and the previous `z`::

        S = outer(sigmoid(L), sigmoid(L)) * S + outer(exp(j omega t), sigmoid(L) * tanh(L))
        z = sum_k sigmoid(U_k |S_k| + L_k) * tanh(W_k |S_k| + b_k)

    Attributes:
        features: The width of each layer.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        frequencies: K, the number of frequencies, with `omega_k = 2 pi k / K`.
        adaptive: Whether to compute `omega = 2 pi sigmoid(L)` at each step. Its rounding error is
            multiplied by t, so this form suits hundreds of steps but not an unbounded stream.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
    """

    frequencies: int = 4
    adaptive: bool = False

    @property
    def gate_widths(self) -> list[int]:
        """The width of each L: frequency forget, state forget, input, candidate, output, omega."""
        features, frequencies = self.features, self.frequencies
        omega_width = frequencies if self.adaptive else 0
        return [frequencies, features, features, features, frequencies * features, omega_width]

    @nn.nowrap
    def check_settings(self) -> None:
        """Raises a `SettingsError` if a constructor argument is invalid."""
        super().check_settings()
        check_count("frequencies", self.frequencies)

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes the maps L, `[U_k, W_k]` as "amplitude_kernel", and `b_k` as zeros."""
        gate_key, amplitude_key = jax.random.split(key)
        kernel_shape = (self.frequencies, self.features, 2 * self.features)
        return self.init_gates(gate_key, inputs, sum(self.gate_widths)) | {
            "amplitude_kernel": linear.init_uniform(amplitude_key, kernel_shape, self.features),
            "amplitude_bias": jnp.zeros((self.frequencies, self.features), jnp.float32),
        }

    def zero_cell_state(self, batch_size: int) -> SFMState:
        """Returns zero `S` and `z` with `batch_size` rows."""
        memory = jnp.zeros((batch_size, self.frequencies, self.features), jnp.complex64)
        return SFMState(memory, super().zero_cell_state(batch_size))

    def output(self, state: SFMState) -> Array:
        """Returns `z`."""
        return state.hidden

    def apply_gates(
        self, params: Params, state: SFMState, gates: Array, t: StepNumbers
    ) -> SFMState:
        """Updates `S` and `z` from the maps L, concatenated in the order of `gate_widths`."""
        frequency_forget, state_forget, input_gate, candidate, output_gate, omega = jnp.split(
            gates, np.cumsum(self.gate_widths)[:-1], axis=1
        )
        if self.adaptive:
            angles = 2 * np.pi * (jax.nn.sigmoid(omega) * t[:, None].astype(jnp.float32) % 1)
        else:
            angles = compute_phase_angles(t, np.arange(self.frequencies) / self.frequencies)
        forget_gate = (
            jax.nn.sigmoid(frequency_forget)[:, :, None] * jax.nn.sigmoid(state_forget)[:, None, :]
        )
        update = (jax.nn.sigmoid(input_gate) * jnp.tanh(candidate))[:, None, :]
        real = forget_gate * state.memory.real + jnp.cos(angles)[:, :, None] * update
        imag = forget_gate * state.memory.imag + jnp.sin(angles)[:, :, None] * update

        # With frequencies as the leading axis, the batched matrix product needs no transposes.
        amplitudes = elementwise.hypot(real, imag).swapaxes(0, 1)
        gate, value = fusion.split_halves(amplitudes @ params["amplitude_kernel"])
        gate += output_gate.reshape(len(gates), self.frequencies, self.features).swapaxes(0, 1)
        terms = jax.nn.sigmoid(gate) * jnp.tanh(value + params["amplitude_bias"][:, None])
        return SFMState(lax.complex(real, imag), elementwise.add_arrays(terms))
