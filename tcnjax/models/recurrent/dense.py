"""Base classes of the cells that have a dense recurrent matrix."""

from functools import partial
from typing import ClassVar, TypeAlias

import flax.linen as nn
import jax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from tcnjax.models.recurrent.scan import (
    CellStepFunction,
    StepInfo,
    StepNumbers,
    TimeMajorArray,
    scan_steps,
)
from tcnjax.models.recurrent.stack import CellState, Recurrent
from tcnjax.ops import linear
from tcnjax.ops.gpu import fusion
from tcnjax.typing import Params
from tcnjax.validation import check_finite

Gates: TypeAlias = PyTree
"""Gate pre-activations: a `[batch, width]` array, or a cell-specific pytree of such arrays."""


class DenseRecurrent(Recurrent):
    """Base class of the cells whose step begins with the gates `W x + U h + b` of `init_gates`.

    A subclass implements `apply_gates`. On a CPU, the gates are one matrix product per step, which
    avoids storing `W x` for all steps. On an accelerator, `W x + b` is one product before the scan.
    """

    step_maps_input: ClassVar[bool] = True

    def apply_gates(
        self, params: Params, state: CellState, gates: Gates, t: StepNumbers
    ) -> CellState:
        """Returns the state that follows `state`, given the pre-activations `gates` of step `t`."""
        raise NotImplementedError

    def prepare(self, params: Params) -> Params:
        """Adds "gates" to `params`: U, W and b concatenated into one matrix."""
        kernels = params["recurrent_kernel"], params["kernel"]
        return params | {"gates": linear.concatenate_weights(*kernels, bias=params["bias"])}

    def compute_gates(
        self,
        params: Params,
        hidden: Float[Array, "batch features"],
        x: Float[Array, "batch inputs"],
    ) -> Gates:
        """Computes the gates from the previous output `hidden` and the unprojected input `x`."""
        return linear.apply_fused_dense(params["gates"], hidden, x, dtype=x.dtype)

    def merge_gates(
        self,
        params: Params,
        hidden_term: Float[Array, "batch width"],
        input_term: Float[Array, "batch width"],
    ) -> Gates:
        """Computes the gates from `hidden_term`, which is `U h`, and `input_term`, `W x + b`."""
        return hidden_term + input_term

    def step(self, params: Params, state: CellState, x: Array, t: StepNumbers) -> CellState:
        """Computes the gates from `state` and the unprojected input `x`, and applies them."""
        gates = self.compute_gates(params, self.output(state), x)
        return self.apply_gates(params, state, gates, t)

    def scan_cell(
        self, params: Params, state: CellState, x: TimeMajorArray, step_info: StepInfo
    ) -> tuple[CellState, TimeMajorArray]:
        """Runs one layer over time. On an accelerator, `x` is projected before the scan."""
        # The accelerator path does not call these methods, so it would ignore a user's overrides.
        bypassed_methods = type(self).step, type(self).prepare, type(self).compute_gates
        if not all(method.__module__.startswith("tcnjax.") for method in bypassed_methods):
            return super().scan_cell(params, state, x, step_info)
        params = self.prepare(params)

        def make_projected_step() -> tuple[CellStepFunction, TimeMajorArray]:
            projected_x = linear.matmul_to_float32(x, params["kernel"], 0)
            projected_x = fusion.materialize_cotangent(projected_x)
            recurrent_kernel = params["recurrent_kernel"].astype(x.dtype)
            apply_step = partial(self._apply_projected_step, params, recurrent_kernel)
            return apply_step, linear.add_bias(projected_x, params["bias"])

        return scan_steps(
            partial(self.step, params), self.output, state, x, step_info, make_projected_step
        )

    def _apply_projected_step(
        self,
        params: Params,
        recurrent_kernel: Array,
        state: CellState,
        input_term: Array,
        t: StepNumbers,
    ) -> CellState:
        """Computes `step` from `input_term`, which is `W x + b`, and U in the computation dtype."""
        hidden = self.output(state)
        leaves, structure = jax.tree.flatten(state)
        other_leaves = {index: leaf for index, leaf in enumerate(leaves) if leaf is not hidden}
        hidden_term, forwarded_leaves = fusion.multiply_with_passthrough(
            hidden.astype(recurrent_kernel.dtype), recurrent_kernel, list(other_leaves.values())
        )
        for index, leaf in zip(other_leaves, forwarded_leaves, strict=True):
            leaves[index] = leaf
        gates = self.merge_gates(params, hidden_term, input_term)
        return self.apply_gates(params, jax.tree.unflatten(structure, leaves), gates, t)


class ForgetGateRecurrent(DenseRecurrent):
    """Base class of the cells whose second gate controls how much of the state is retained.

    Attributes:
        forget_bias: The value added to the initial bias of that gate.
    """

    forget_bias: float = 0.0

    gate_count: ClassVar[int]
    """The number of gates, each of width `features`."""

    @nn.nowrap
    def check_settings(self) -> None:
        """Raises a `SettingsError` if a constructor argument is invalid."""
        super().check_settings()
        check_finite("forget_bias", self.forget_bias)

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes the gates, with `forget_bias` added to the bias of the second gate."""
        params = self.init_gates(key, inputs, self.gate_count * self.features)
        params["bias"] = params["bias"].at[self.features : 2 * self.features].add(self.forget_bias)
        return params
