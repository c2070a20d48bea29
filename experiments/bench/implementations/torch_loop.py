"""The base classes of recurrent models written as a Python loop over time in PyTorch."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import jax
import numpy as np
import torch
from torch import Tensor, nn

import tcnjax

Weights = dict[str, Tensor]
"""The weights of one layer, under tcnjax's parameter names."""
TorchState = tuple[Tensor, ...]

ParamsT = ParamSpec("ParamsT")
ResultT = TypeVar("ResultT")


class TorchLoop(nn.Module):
    """A module that maps `[batch, time, features]` to a tcnjax model's output at the last step.

    Attributes:
        model: The tcnjax model that this module reimplements.
        layers: One `ParameterDict` per layer, initialized with the initial weights of `model`.
    """

    def __init__(self, model: tcnjax.Recurrent, input_features: int) -> None:
        super().__init__()
        self.model = model
        params = model.init(jax.random.key(0), np.zeros((1, 1, input_features)))["params"]
        self.layers = nn.ModuleList(
            nn.ParameterDict({name: torch.tensor(np.array(array)) for name, array in layer.items()})
            for layer in params.values()
        )

    def get_layer_weights(self) -> list[Weights]:
        """Returns the trainable weights of each layer."""
        return [dict(layer.named_parameters()) for layer in self.layers]


class TorchCellLoop(TorchLoop):
    """A loop that applies one cell function at every time step. Subclasses define the cell.

    The loop is tuned as a PyTorch user would tune it. It projects the inputs of all time steps in
    one matrix product, transforms the weights before the loop, and computes the top layer's output
    only at the last step. `use_compile` applies `torch.compile` to one time step.
    """

    def __init__(
        self, model: tcnjax.Recurrent, input_features: int, use_compile: bool = False
    ) -> None:
        super().__init__(model, input_features)
        self.run_time_step = maybe_compile(self._run_time_step, use_compile)

    def forward(self, x: Tensor) -> Tensor:
        """Returns the top layer's output at the last time step of `x`."""
        x = x.transpose(0, 1)
        time_encodings = self.encode_times(np.arange(1, len(x) + 1)).to(x)
        for layer_index, layer_weights in enumerate(self.get_layer_weights()):
            is_top_layer = layer_index == len(self.layers) - 1
            projected_inputs = nn.functional.linear(
                x, layer_weights["kernel"].T, layer_weights.get("bias")
            )
            weights = self.prepare_weights(layer_weights)
            # With `requires_grad`, the first step has the same signature as the later steps, so
            # `torch.compile` builds only one graph.
            state = tuple(
                x.new_zeros(shape).requires_grad_() for shape in self.get_state_shapes(x.shape[1])
            )
            outputs = []
            for projected_input, time_encoding in zip(
                projected_inputs, time_encodings, strict=True
            ):
                state, output = self.run_time_step(
                    weights, state, projected_input, time_encoding, not is_top_layer
                )
                if output is not None:
                    outputs.append(output)
            x = self.compute_output(state) if is_top_layer else torch.stack(outputs)
        return x

    def encode_times(self, times: np.ndarray) -> Tensor:
        """Returns the `time_encoding` argument of `update_state` for each step in `times`."""
        return torch.tensor(times)

    def prepare_weights(self, weights: Weights) -> Weights:
        """Returns the `weights` argument of `update_state`. It runs once per layer and call."""
        return weights

    def get_state_shapes(self, batch_size: int) -> list[tuple[int, ...]]:
        """Returns the shape of each tensor of the state."""
        return [(batch_size, self.model.features)]

    def update_state(
        self, weights: Weights, state: TorchState, projected_input: Tensor, time_encoding: Tensor
    ) -> TorchState:
        """Returns the state after one time step.

        Args:
            weights: The result of `prepare_weights`.
            state: The state after the previous time step.
            projected_input: This step's input times the layer's kernel, plus its bias.
            time_encoding: This step's entry in the result of `encode_times`.
        """
        raise NotImplementedError

    def compute_output(self, state: TorchState) -> Tensor:
        """Returns the layer's output for `state`."""
        return state[0]

    def _run_time_step(
        self,
        weights: Weights,
        state: TorchState,
        projected_input: Tensor,
        time_encoding: Tensor,
        needs_output: bool,
    ) -> tuple[TorchState, Tensor | None]:
        state = self.update_state(weights, state, projected_input, time_encoding)
        return state, self.compute_output(state) if needs_output else None


def maybe_compile(
    function: Callable[ParamsT, ResultT], use_compile: bool
) -> Callable[ParamsT, ResultT]:
    """Returns `function`, compiled for static shapes with `torch.compile` if `use_compile`."""
    return torch.compile(function, dynamic=False) if use_compile else function
