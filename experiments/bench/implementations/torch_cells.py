"""PyTorch implementations of the recurrent cells that `torch.nn` does not provide.

The docstring of each tcnjax model gives the equations and the meaning of the weights' names.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

import tcnjax
from experiments.bench.implementations.torch_loop import (
    TorchCellLoop,
    TorchLoop,
    TorchState,
    Weights,
    maybe_compile,
)


class TorchIndRNN(TorchCellLoop):
    """The PyTorch equivalent of `tcnjax.IndRNN`."""

    model: tcnjax.IndRNN | tcnjax.LTRNNSFM

    def prepare_weights(self, weights: Weights) -> Weights:
        """Clips the recurrent weights `u` to the model's bound."""
        bound = self.model.recurrent_bound
        return {"u": weights["u"].clamp(-bound, bound), "b": weights["b"]}

    def update_state(
        self, weights: Weights, state: TorchState, projected_input: Tensor, time_encoding: Tensor
    ) -> TorchState:
        """Computes `relu(projected_input + b + u * hidden)`."""
        (hidden,) = state
        return (torch.addcmul(projected_input + weights["b"], weights["u"], hidden).relu_(),)


class TorchLTRNNSFM(TorchIndRNN):
    """The PyTorch equivalent of `tcnjax.LTRNNSFM`."""

    model: tcnjax.LTRNNSFM

    def encode_times(self, times: np.ndarray) -> Tensor:
        """Returns the phasor of each frequency at each step."""
        return _compute_phasors(times, self.model.initial_cycles)

    def get_state_shapes(self, batch_size: int) -> list[tuple[int, ...]]:
        """Returns the shape of the memory, whose first axis holds real and imaginary parts."""
        return [(2, batch_size, len(self.model.initial_cycles), self.model.features)]

    def update_state(
        self, weights: Weights, state: TorchState, projected_input: Tensor, time_encoding: Tensor
    ) -> TorchState:
        """Computes `relu(b + u * memory + projected_input * phasor)`."""
        (memory,) = state
        recurrent_term = torch.addcmul(weights["b"], weights["u"], memory)
        return (torch.addcmul(recurrent_term, projected_input[:, None], time_encoding).relu_(),)

    def compute_output(self, state: TorchState) -> Tensor:
        """Returns the amplitudes of the memory, with shape `[batch, frequencies * features]`."""
        (memory,) = state
        return _compute_amplitude(*memory.unbind()).flatten(1)


class TorchSFM(TorchCellLoop):
    """The PyTorch equivalent of `tcnjax.SFM` with fixed frequencies."""

    model: tcnjax.SFM

    def encode_times(self, times: np.ndarray) -> Tensor:
        """Returns the phasor of each frequency at each step."""
        return _compute_phasors(times, np.arange(self.model.frequencies) / self.model.frequencies)

    def get_state_shapes(self, batch_size: int) -> list[tuple[int, ...]]:
        """Returns the shapes of the hidden state and of the memory's real and imaginary parts."""
        features = self.model.features
        return [(batch_size, features), (2, batch_size, self.model.frequencies, features)]

    def update_state(
        self, weights: Weights, state: TorchState, projected_input: Tensor, time_encoding: Tensor
    ) -> TorchState:
        """Updates the memory, and computes the hidden state from the memory's amplitudes."""
        hidden, memory = state
        logits = torch.addmm(projected_input, hidden, weights["recurrent_kernel"])
        frequency_logits, state_logits, input_logits, candidate, output_logits, _ = logits.split(
            self.model.gate_widths, 1
        )
        forget_gate = frequency_logits.sigmoid()[:, :, None] * state_logits.sigmoid()[:, None]
        retained_memory = forget_gate * memory
        gated_input = input_logits.sigmoid() * candidate.tanh()
        memory = torch.addcmul(retained_memory, time_encoding, gated_input[:, None])

        amplitude = _compute_amplitude(*memory.unbind())
        projected_amplitude = torch.einsum("bkd,kde->bke", amplitude, weights["amplitude_kernel"])
        amplitude_logits, values = projected_amplitude.chunk(2, 2)
        output_gate = (amplitude_logits + output_logits.view(amplitude_logits.shape)).sigmoid()
        return (output_gate * (values + weights["amplitude_bias"]).tanh()).sum(1), memory


class TorchPeepholeLSTM(TorchCellLoop):
    """The PyTorch equivalent of `tcnjax.PeepholeLSTM`."""

    def get_state_shapes(self, batch_size: int) -> list[tuple[int, ...]]:
        """Returns the shapes of the hidden state and the cell state."""
        return super().get_state_shapes(batch_size) * 2

    def prepare_weights(self, weights: Weights) -> Weights:
        """Splits the peephole weights by gate."""
        names = ("input_peephole", "forget_peephole", "output_peephole")
        return weights | dict(zip(names, weights["peepholes"].unbind(), strict=True))

    def update_state(
        self, weights: Weights, state: TorchState, projected_input: Tensor, time_encoding: Tensor
    ) -> TorchState:
        """Computes an LSTM step whose gates also depend on the cell state."""
        hidden, cell = state
        logits = torch.addmm(projected_input, hidden, weights["recurrent_kernel"])
        input_logits, forget_logits, candidate, output_logits = logits.chunk(4, 1)
        forget_gate = torch.addcmul(forget_logits, weights["forget_peephole"], cell).sigmoid()
        retained_cell = forget_gate * cell
        input_gate = torch.addcmul(input_logits, weights["input_peephole"], cell).sigmoid()
        cell = torch.addcmul(retained_cell, input_gate, candidate.tanh())
        output_gate = torch.addcmul(output_logits, weights["output_peephole"], cell).sigmoid()
        return output_gate * cell.tanh(), cell


class TorchClockwork(TorchLoop):
    """The PyTorch equivalent of a one-layer `tcnjax.Clockwork`.

    Each time step multiplies only by the weight columns of the modules that update at that step.
    """

    model: tcnjax.Clockwork

    def __init__(
        self, model: tcnjax.Clockwork, input_features: int, use_compile: bool = False
    ) -> None:
        super().__init__(model, input_features)
        self.update_hidden = maybe_compile(_update_active_modules, use_compile)

    def forward(self, x: Tensor) -> Tensor:
        """Returns the hidden state after the last time step of `x`."""
        (weights,) = self.get_layer_weights()
        features = self.model.features
        indices = tuple(map(torch.tensor, self.model.connection_indices))
        matrix = x.new_zeros(features, features).index_put(indices, weights["recurrent_kernel"])
        module_ends = np.cumsum(np.bincount(self.model.module_indices)).tolist()
        # Entry i holds the columns of modules 0 to i.
        active_weights = [
            (matrix[:, :end], weights["kernel"][:, :end], weights["bias"][:end])
            for end in module_ends
        ]
        hidden = x.new_zeros(len(x), features).requires_grad_()
        for time, step_input in enumerate(x.unbind(1), 1):
            # Module i updates if 2**i divides `time`; `time & -time` is the largest such power.
            active_count = min((time & -time).bit_length(), len(module_ends))
            hidden = self.update_hidden(hidden, step_input, *active_weights[active_count - 1])
        return hidden


class TorchEURNN(TorchCellLoop):
    """The PyTorch equivalent of `tcnjax.EURNN`.

    The time step uses real arithmetic, since `torch.compile` generates no code for complex numbers.
    """

    model: tcnjax.EURNN

    def get_state_shapes(self, batch_size: int) -> list[tuple[int, ...]]:
        """Returns the shapes of the hidden state's real and imaginary parts."""
        return super().get_state_shapes(batch_size) * 2

    def prepare_weights(self, weights: Weights) -> Weights:
        """Expresses each rotation layer as `diagonal * h + off_diagonal * h[partner_indices]`.

        The coefficients of the last rotation layer include the phases `omega`.
        """
        features = self.model.features
        pair_counts = [len(indices) for indices in self.model.rotation_indices]
        prepared_weights = {"b": weights["b"]}
        for layer, first_indices in enumerate(map(torch.tensor, self.model.rotation_indices)):
            theta = weights["theta"].split(pair_counts)[layer]
            phi = weights["phi"].split(pair_counts)[layer]
            cos, sin, phase = theta.cos() + 0j, theta.sin() + 0j, (1j * phi).exp()
            indices = (torch.cat([first_indices, first_indices + 1]),)
            diagonal = cos.new_ones(features).index_put(indices, torch.cat([phase * cos, cos]))
            off_diagonal = cos.new_zeros(features).index_put(
                indices, torch.cat([-phase * sin, sin])
            )
            coefficients = torch.stack([diagonal, off_diagonal])
            if layer == len(pair_counts) - 1:
                coefficients = coefficients * (1j * weights["omega"]).exp()
            swapped_indices = torch.cat([first_indices + 1, first_indices])
            partner_indices = torch.arange(features).index_put(indices, swapped_indices)
            prepared_weights |= {
                f"coefficients_{layer}": torch.cat([coefficients.real, coefficients.imag]),
                f"partner_indices_{layer}": partner_indices.to(diagonal.device),
            }
        return prepared_weights

    def update_state(
        self, weights: Weights, state: TorchState, projected_input: Tensor, time_encoding: Tensor
    ) -> TorchState:
        """Applies the rotation layers, adds the input, and applies modReLU."""
        real, imag = state
        for layer in range(self.model.capacity):
            real, imag = _apply_rotations(
                real, imag, weights[f"coefficients_{layer}"], weights[f"partner_indices_{layer}"]
            )
        input_real, input_imag = projected_input.chunk(2, 1)
        real, imag = real + input_real, imag + input_imag
        amplitude = _compute_amplitude(real, imag)
        scale = (amplitude + weights["b"]).relu() / amplitude
        return real * scale, imag * scale

    def compute_output(self, state: TorchState) -> Tensor:
        """Returns the real and imaginary parts, concatenated along the feature axis."""
        return torch.cat(state, 1)


def _compute_phasors(times: np.ndarray, cycles_per_step: np.ndarray) -> Tensor:
    """Returns the cosine and sine of each phase, with shape `[time, 2, 1, frequencies, 1]`."""
    angles = torch.tensor(2 * np.pi * times[:, None] * cycles_per_step)
    return torch.stack([angles.cos(), angles.sin()], 1)[:, :, None, :, None]


def _compute_amplitude(real: Tensor, imag: Tensor) -> Tensor:
    # The offset keeps the gradient finite at zero.
    return (real.square() + imag.square() + 1e-20).sqrt()


def _update_active_modules(
    hidden: Tensor, x: Tensor, recurrent_matrix: Tensor, kernel: Tensor, bias: Tensor
) -> Tensor:
    """Applies a tanh RNN step to the first `len(bias)` features of `hidden`, and keeps the rest."""
    updated = torch.addmm(torch.addmm(bias, x, kernel), hidden, recurrent_matrix).tanh()
    return torch.cat([updated, hidden[:, len(bias) :]], 1)


def _apply_rotations(
    real: Tensor, imag: Tensor, coefficients: Tensor, partner_indices: Tensor
) -> tuple[Tensor, Tensor]:
    """Returns `a * h + b * h[partner_indices]` for `h = real + j imag`, in real arithmetic.

    `coefficients` stacks the real parts of `a` and `b`, followed by their imaginary parts.
    """
    a_real, b_real, a_imag, b_imag = coefficients.unbind()
    partner_real = real.index_select(1, partner_indices)
    partner_imag = imag.index_select(1, partner_indices)
    return (
        a_real * real - a_imag * imag + b_real * partner_real - b_imag * partner_imag,
        a_real * imag + a_imag * real + b_real * partner_imag + b_imag * partner_real,
    )


LOOP_CLASSES: dict[type[tcnjax.Recurrent], Callable[..., TorchLoop]] = {
    tcnjax.LTRNNSFM: TorchLTRNNSFM,
    tcnjax.IndRNN: TorchIndRNN,
    tcnjax.SFM: TorchSFM,
    tcnjax.PeepholeLSTM: TorchPeepholeLSTM,
    tcnjax.Clockwork: TorchClockwork,
    tcnjax.EURNN: TorchEURNN,
}
"""The PyTorch loop for each tcnjax class. Each takes `(model, input_features, use_compile)`."""
