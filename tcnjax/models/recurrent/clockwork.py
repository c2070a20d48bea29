"""The clockwork RNN (Koutnik, Greff, Gomez and Schmidhuber, 2014)."""

from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from tcnjax.errors import SettingsError
from tcnjax.models.recurrent.scan import StepInfo, TimeMajorArray, scan_steps
from tcnjax.models.recurrent.stack import Recurrent
from tcnjax.ops import linear
from tcnjax.typing import Params
from tcnjax.validation import check_count

MAX_MODULES = 32
"""The longest period, 2^(modules - 1), must fit in the uint32 step counter."""


class _ModuleScanResult(NamedTuple):
    """The result of scanning one module and all slower modules.

    The time axes have one entry before the first step, and one after each step.

    Attributes:
        final_states: The final state of each of these modules, fastest first.
        states: Their concatenated states.
        recurrent_terms: Their contribution to `U h` of the faster modules.
    """

    final_states: list[Array]
    states: TimeMajorArray
    recurrent_terms: TimeMajorArray


class Clockwork(Recurrent):
    """A tanh RNN whose units are partitioned into modules with periods of 1, 2, 4, ... steps.

    It suits signals with both slow and fast components. A module computes `h = tanh(W x + U h + b)`
    at the steps t that its period divides, and ignores the inputs of all other steps. Through U,
    it reads only its own state and the states of slower modules.

    Attributes:
        features: The width of each layer.
        layers: The number of stacked cells.
        residual: Whether to stack them in residual blocks; see `Recurrent`.
        modules: The number of modules, at most 32. The units are divided as evenly as possible.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
    """

    modules: int = 4

    step_maps_input: ClassVar[bool] = True

    @property
    def module_indices(self) -> Int[np.ndarray, " features"]:
        """The module index of each unit."""
        return np.arange(self.features) * min(self.modules, self.features) // self.features

    @property
    def connection_indices(self) -> tuple[np.ndarray, ...]:
        """The `(source, target)` indices of the entries of U that are parameters."""
        return np.nonzero(self.module_indices[:, None] >= self.module_indices[None, :])

    @nn.nowrap
    def check_settings(self) -> None:
        """Raises a `SettingsError` if a constructor argument is invalid."""
        super().check_settings()
        check_count("modules", self.modules)
        if self.modules > MAX_MODULES:
            raise SettingsError(f"modules must be at most {MAX_MODULES}, got {self.modules}")

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes W and b, and the connected entries of U as a flat vector."""
        params = self.init_gates(key, inputs, self.features)
        return params | {"recurrent_kernel": params["recurrent_kernel"][self.connection_indices]}

    def scan_cell(
        self, params: Params, state: Array, x: TimeMajorArray, step_info: StepInfo
    ) -> tuple[Array, TimeMajorArray]:
        """Scans one module at a time, slowest first, each over only the steps where it updates."""
        recurrent_matrix = jnp.zeros((self.features, self.features), jnp.float32)
        recurrent_matrix = recurrent_matrix.at[self.connection_indices].set(
            params["recurrent_kernel"]
        )
        result = self._scan_modules(params, recurrent_matrix, state, 0, x, step_info)
        return jnp.concatenate(result.final_states, axis=1), result.states[1:]

    def _scan_modules(
        self,
        params: Params,
        recurrent_matrix: Float[Array, "features features"],
        state: Float[Array, "batch features"],
        module: int,
        x: TimeMajorArray,
        step_info: StepInfo,
    ) -> _ModuleScanResult:
        """Scans `module` and all slower modules, given only the steps at which `module` updates."""
        start, stop = np.searchsorted(self.module_indices, [module, module + 1]).tolist()
        units = slice(start, stop)
        slower = _ModuleScanResult(
            final_states=[],
            states=jnp.zeros_like(state, shape=(len(x) + 1, len(state), 0)),
            recurrent_terms=jnp.zeros_like(state, shape=(len(x) + 1, len(state), stop)),
        )
        if stop < self.features:
            # The next module updates at every second step, starting from index 0 or 1 in each row.
            is_even_phase = step_info.times[0] % np.uint32(2 ** (module + 1)) == 0
            slower_x = _downsample_steps(x, is_even_phase)
            slower_mask = _downsample_steps(step_info.valid, is_even_phase)
            times = step_info.times + jnp.where(is_even_phase, 0, np.uint32(2**module))[None]
            slower_info = StepInfo(times[::2], slower_mask)
            slower = self._scan_modules(
                params, recurrent_matrix, state, module + 1, slower_x, slower_info
            )
            states = _upsample_steps(slower.states, is_even_phase)[: len(x) + 1]
            terms = _upsample_steps(slower.recurrent_terms, is_even_phase)[: len(x) + 1]
            slower = _ModuleScanResult(slower.final_states, states, terms)

        input_params = {name: params[name][..., units] for name in ("kernel", "bias")}
        drive = linear.apply_dense(input_params, x)
        diagonal_block = recurrent_matrix[units, units]
        final_state, states = scan_steps(
            lambda h, drive, _: jnp.tanh(drive + h @ diagonal_block),
            lambda h: h,
            state[:, units],
            drive.astype(jnp.float32) + slower.recurrent_terms[:-1, :, units],
            step_info,
        )
        states = jnp.concatenate([state[None, :, units], states])
        terms = slower.recurrent_terms[..., :start] + states @ recurrent_matrix[units, :start]
        return _ModuleScanResult(
            final_states=[final_state, *slower.final_states],
            states=jnp.concatenate([states, slower.states], axis=2),
            recurrent_terms=terms,
        )


def _downsample_steps(steps: Array, is_even_phase: Bool[Array, " #batch"]) -> Array:
    """Selects steps 0, 2, 4, ... of the rows where `is_even_phase`, and 1, 3, 5, ... of the others.

    A step past the end is zero, so in a padding mask it counts as padded.
    """
    pairs = jnp.pad(steps, [(0, len(steps) % 2)] + [(0, 0)] * (steps.ndim - 1))
    pairs = pairs.reshape(-1, 2, *steps.shape[1:])
    is_even_phase = is_even_phase.reshape(1, -1, *[1] * (steps.ndim - 2))
    return jnp.where(is_even_phase, pairs[:, 0], pairs[:, 1])


def _upsample_steps(
    values: Float[Array, "updates batch width"], is_even_phase: Bool[Array, " #batch"]
) -> Float[Array, "2*updates-1 batch width"]:
    """Reverses `_downsample_steps` by repeating each value until the next update."""
    repeated = jnp.repeat(values, 2, axis=0)
    return jnp.where(is_even_phase[None, :, None], repeated[1:], repeated[:-1])
