"""The base class of all recurrent models: scanning, stacking, normalization and residual blocks."""

from functools import partial
from typing import ClassVar, NamedTuple, TypeAlias

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float, PRNGKeyArray, PyTree, UInt32

from tcnjax.models.base import SequenceModel
from tcnjax.models.normalization import ActivationMask, init_norm_params
from tcnjax.models.recurrent.scan import (
    ScanFunction,
    StepInfo,
    StepNumbers,
    TimeMajorArray,
    scan_chunks,
    scan_steps,
)
from tcnjax.models.regularizers import Regularizers
from tcnjax.models.typing import Inputs, LastOutputs, Lengths, Outputs
from tcnjax.ops import linear, masks
from tcnjax.ops.sharding import mark_varying_like
from tcnjax.typing import Params
from tcnjax.validation import check_choice, check_count

CellState: TypeAlias = PyTree
"""One layer's state: float32 or complex64 arrays with a leading batch axis, initially zero."""


class RecurrentState(NamedTuple):
    """The streaming state of a recurrent model.

    Attributes:
        layers: The state of each layer.
        steps: The number of steps that each row has processed, modulo 2^32.
    """

    layers: tuple[CellState, ...]
    steps: UInt32[Array, " batch"]


class Recurrent(SequenceModel):
    """Base class of the recurrent models: a stack of layers with the same type of cell.

    A subclass implements `init_cell` and `step`. Unless its state is one real vector, it also
    overrides `zero_cell_state` and `output`.

    A plain layer is [cell, normalization, dropout]. The residual form first projects the input to
    `features`. Each block then adds 2 x [normalization, cell, dropout, linear] to its input.

    Attributes:
        features: The width of each layer.
        layers: The number of cells. If it is odd, the last residual block has one cell.
        residual: Whether to use the residual form of the IndRNN and LTRNN-SFM papers.
        norm: "none", "layer" or "batch"; see `SequenceModel`.
        dropout: The fraction of activations dropped in training, with one mask for all steps.
        dtype: The dtype of matrix products and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.
    """

    features: int = 64
    layers: int = 1
    residual: bool = False

    recompute_steps: ClassVar[int | None] = None
    """The number of steps between the states that are saved for the backward pass, which recomputes
    the others. None saves every state."""

    step_maps_input: ClassVar[bool] = False
    """Whether `step` receives the unprojected input, and applies "kernel" and "bias" itself."""

    def init_cell(self, key: PRNGKeyArray, inputs: int, layer: int) -> Params:
        """Initializes the parameters of one layer.

        Args:
            key: A random key.
            inputs: The width of the layer's input.
            layer: The index of the layer.

        Returns:
            The parameters by name. "kernel" and "bias", if present, are applied to the inputs of
            all steps at once, and the result is passed to `step` as `drive`.
        """
        raise NotImplementedError

    def step(
        self, params: Params, state: CellState, drive: Float[Array, "batch width"], t: StepNumbers
    ) -> CellState:
        """Advances one layer by one step.

        Args:
            params: The layer's parameters, as returned by `prepare`.
            state: The previous state.
            drive: The projected input `W x + b`, or `x` if `step_maps_input` is set.
            t: Each row's step number, counted from 1.

        Returns:
            The next state.
        """
        raise NotImplementedError

    def init_gates(self, key: PRNGKeyArray, inputs: int, width: int) -> Params:
        """Initializes an affine map `W x + U h + b` with PyTorch's default distribution.

        Args:
            key: A random key.
            inputs: The width of `x`. The previous output `h` has width `features`.
            width: The width of the result.

        Returns:
            W as "kernel", U as "recurrent_kernel", and b as "bias".
        """
        shapes = {
            "kernel": (inputs, width),
            "recurrent_kernel": (self.features, width),
            "bias": (width,),
        }
        return {
            name: linear.init_uniform(subkey, shape, self.features)
            for (name, shape), subkey in zip(shapes.items(), jax.random.split(key, 3), strict=True)
        }

    def prepare(self, params: Params) -> Params:
        """Precomputes, once before the scan, any function of the parameters that `step` needs.

        Args:
            params: The parameters of one layer.

        Returns:
            The `params` argument of `step`.
        """
        return params

    def zero_cell_state(self, batch_size: int) -> CellState:
        """Creates the initial state of one layer.

        Args:
            batch_size: The number of rows.

        Returns:
            A pytree of float32 or complex64 zeros with a leading batch axis.
        """
        return jnp.zeros((batch_size, self.features), jnp.float32)

    def output(self, state: CellState) -> Float[Array, "batch cell_features"]:
        """Computes a layer's output from its state.

        Args:
            state: The state of one layer.

        Returns:
            A real array of shape `[batch, cell_features]`.
        """
        return state

    @property
    def cell_features(self) -> int:
        """The width of the array that `output` returns."""
        return self.features

    @property
    def gpu_recompute_steps(self) -> int | None:
        """The value of `recompute_steps` on a GPU, where each chunk costs kernel launches."""
        return self.recompute_steps

    def scan_cell(
        self, params: Params, state: CellState, drive: TimeMajorArray, step_info: StepInfo
    ) -> tuple[CellState, TimeMajorArray]:
        """Runs one layer over time. A row's state must not change at its padded steps.

        Args:
            params: The layer's parameters, before `prepare`.
            state: The initial state.
            drive: The `drive` argument of `step`, for all steps.
            step_info: The step numbers and the padding mask.

        Returns:
            The final state, and the output of each step.
        """
        apply_step = partial(self.step, self.prepare(params))
        return scan_steps(apply_step, self.output, state, drive, step_info)

    @property
    def output_features(self) -> int:
        """`features` in the residual form, and otherwise `cell_features`."""
        return self.features if self.residual else self.cell_features

    @nn.nowrap
    def check_settings(self) -> None:
        """Raises a `SettingsError` if a constructor argument is invalid."""
        super().check_settings()
        check_count("features", self.features)
        check_count("layers", self.layers)
        check_choice("norm", self.norm, ("none", "layer", "batch"))

    def init_params(self, key: PRNGKeyArray, input_features: int) -> Params:
        """Initializes each cell and, in the residual form, the linear layers around the cells."""
        params = {}
        if self.residual:
            stem_key = jax.random.fold_in(key, 0)
            params["stem"] = linear.init_dense(stem_key, input_features, self.features)
            input_features = self.features
        for layer in range(self.layers):
            cell_key, linear_key = jax.random.split(jax.random.fold_in(key, layer + 1))
            cell_params = self.init_cell(cell_key, input_features, layer)
            norm_params = init_norm_params(self.norm, self.output_features)
            params[f"layer_{layer}"] = cell_params | norm_params
            if self.residual:
                params[f"linear_{layer}"] = linear.init_dense(
                    linear_key, self.cell_features, self.features
                )
            input_features = self.output_features
        return params

    def get_input_features(self, params: Params) -> int:
        """Returns the input width of the first kernel in `params`."""
        return params["stem" if self.residual else "layer_0"]["kernel"].shape[0]

    def make_zero_state(self, batch_size: int, input_features: int) -> RecurrentState:
        """Returns the initial state of every layer, and step counters at zero."""
        layer_states = tuple(self.zero_cell_state(batch_size) for _ in range(self.layers))
        return RecurrentState(layer_states, jnp.zeros(batch_size, jnp.uint32))

    def compute_outputs(
        self, params: Params, regularizers: Regularizers, x: Inputs, lengths: Lengths
    ) -> Outputs:
        """Scans all layers over `x` from the initial state."""
        state = self._make_shared_counter_state(x)
        return self.compute_stream_outputs(params, regularizers, x, lengths, state)[0]

    def compute_last_outputs(
        self, params: Params, regularizers: Regularizers, x: Inputs, lengths: Lengths
    ) -> LastOutputs:
        """Scans all layers over `x`, and reads the output from the final state if possible."""
        state = self._make_shared_counter_state(x)
        y, state = self.compute_stream_outputs(params, regularizers, x, lengths, state)
        if self.residual or regularizers.is_normalizing_over_time:
            return masks.take_last_step(y, lengths)
        # Padded steps leave the state unchanged, so the final state is that of each row's last
        # step. `y` is then unused, and XLA eliminates the top layer's per-step outputs.
        cell_output = self.output(state.layers[-1])[None].astype(x.dtype)
        top_layer = self.layers - 1
        return self._transform_cell_output(params, regularizers, top_layer, cell_output, None)[0]

    def compute_stream_outputs(
        self,
        params: Params,
        regularizers: Regularizers,
        x: Inputs,
        lengths: Lengths,
        state: RecurrentState,
    ) -> tuple[Outputs, RecurrentState]:
        """Scans all layers over `x` from `state`, and returns the outputs and the next state."""
        step_count = x.shape[1]
        lengths = jnp.full(1, step_count, jnp.int32) if lengths is None else lengths
        step_info = StepInfo(
            times=jnp.arange(1, step_count + 1, dtype=jnp.uint32)[:, None] + state.steps[None],
            valid=masks.make_step_mask(lengths, step_count).T,
        )
        layer_names = [f"layer_{layer}" for layer in range(self.layers)]
        params = params | {name: _add_transposed_kernel(params[name]) for name in layer_names}

        scan_layers: ScanFunction = partial(self._scan_layers, params, regularizers)
        if not regularizers.is_normalizing_over_time:
            # Running all layers on one chunk at a time keeps their activations in the cache.
            scan_layers = self._add_chunking(scan_layers)
        layer_states, y = scan_layers(
            mark_varying_like(state.layers, x), x.swapaxes(0, 1), step_info
        )
        y = y.swapaxes(0, 1)
        return y, RecurrentState(layer_states, state.steps + lengths.astype(jnp.uint32))

    def _add_chunking(self, scan_chunk: ScanFunction) -> ScanFunction:
        """Wraps `scan_chunk` so that it runs in chunks that the backward pass recomputes."""
        return partial(scan_chunks, scan_chunk, self.recompute_steps, self.gpu_recompute_steps)

    def _make_shared_counter_state(self, x: Inputs) -> RecurrentState:
        """Returns the initial state with one step counter for all rows.

        Functions of the step number, such as sinusoidal carriers, are then computed only once.
        """
        state = self.make_zero_state(len(x), x.shape[2])
        return state._replace(steps=jnp.zeros(1, jnp.uint32))

    def _scan_layers(
        self,
        params: Params,
        regularizers: Regularizers,
        states: tuple[CellState, ...],
        x: TimeMajorArray,
        step_info: StepInfo,
    ) -> tuple[tuple[CellState, ...], TimeMajorArray]:
        if self.residual:
            x = linear.apply_dense(params["stem"], x)
        block_input, final_states = x, []
        for layer, state in enumerate(states):
            name = f"layer_{layer}"
            if self.residual:
                x = regularizers.apply_normalization(params, name, x, step_info.valid)
            state, x = self._scan_layer(params[name], regularizers, layer, state, x, step_info)
            final_states.append(state)
            x = self._transform_cell_output(params, regularizers, layer, x, step_info.valid)
            is_end_of_block = layer % 2 == 1 or layer == self.layers - 1
            if self.residual and is_end_of_block:
                x = block_input = block_input + x
        return tuple(final_states), x

    def _scan_layer(
        self,
        layer_params: Params,
        regularizers: Regularizers,
        layer: int,
        state: CellState,
        x: TimeMajorArray,
        step_info: StepInfo,
    ) -> tuple[CellState, TimeMajorArray]:
        drive = x if self.step_maps_input else _project_inputs(layer_params, x)
        if layer > 0:
            # Save `drive` for the backward pass: it is smaller than the states and expensive to
            # recompute.
            drive = checkpoint_name(drive, "drive")

        def scan_chunk(
            state: CellState, drive: TimeMajorArray, step_info: StepInfo
        ) -> tuple[CellState, TimeMajorArray]:
            drive = drive if self.step_maps_input else drive.astype(jnp.float32)
            return self.scan_cell(layer_params, state, drive, step_info)

        if regularizers.is_normalizing_over_time:  # The stack is not chunked, so chunk each layer.
            state, y = self._add_chunking(scan_chunk)(state, drive, step_info)
        else:
            state, y = scan_chunk(state, drive, step_info)
        return state, y.astype(x.dtype)

    def _transform_cell_output(
        self,
        params: Params,
        regularizers: Regularizers,
        layer: int,
        x: TimeMajorArray,
        mask: ActivationMask | None,
    ) -> TimeMajorArray:
        """Applies [normalization, dropout], or [dropout, linear] in the residual form."""
        if not self.residual:
            x = regularizers.apply_normalization(params, f"layer_{layer}", x, mask)
        x = regularizers.apply_dropout(x, layer, (1, *x.shape[1:]))
        return linear.apply_dense(params[f"linear_{layer}"], x) if self.residual else x


def _add_transposed_kernel(params: Params) -> Params:
    """Adds a transposed "kernel", so that the scan computes its gradient as `[outputs, inputs]`.

    For a projection of a wide input to few outputs, XLA's CPU backend computes the gradient 2.5
    times as fast in that layout.
    """
    return params | {"kernel_transposed": params["kernel"].T} if "kernel" in params else params


def _project_inputs(params: Params, x: TimeMajorArray) -> TimeMajorArray:
    if "kernel_transposed" in params:
        x = jnp.einsum("tbi,oi->tbo", x, params["kernel_transposed"].astype(x.dtype))
    return linear.add_bias(x, params["bias"]) if "bias" in params else x
