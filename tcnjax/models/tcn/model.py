"""The temporal convolutional network of Bai, Kolter and Koltun (2018)."""

from collections.abc import Callable, Sequence
from dataclasses import field
from functools import partial
from typing import Any, Literal, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from tcnjax.errors import SettingsError
from tcnjax.models.base import SequenceModel
from tcnjax.models.normalization import init_norm_params
from tcnjax.models.regularizers import Regularizers
from tcnjax.models.tcn.full_pass import CenteredPass, ConvSpec, FullPass
from tcnjax.models.tcn.last_step_pass import LastStepPass
from tcnjax.models.tcn.stream_pass import StreamPass, TCNState, make_zero_tcn_state
from tcnjax.models.typing import Inputs, LastOutputs, Lengths, Outputs
from tcnjax.ops import elementwise, linear, masks
from tcnjax.typing import Params
from tcnjax.validation import check_choice, check_count

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": elementwise.relu,
    "leaky_relu": jax.nn.leaky_relu,
    "elu": jax.nn.elu,
    "selu": jax.nn.selu,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "silu": jax.nn.silu,
    "tanh": jnp.tanh,
    "sigmoid": jax.nn.sigmoid,
}


class TCN(SequenceModel):
    """A temporal convolutional network: a stack of dilated causal convolutions.

    It is the fastest model to train, and the recommended first choice. Each output depends on at
    most `receptive_field` steps. Each level is a residual block::

        branch = 2 x [convolution, normalization, activation, dropout]
        y = activation(branch(x) + skip(x))    # skip is a 1x1 convolution if the widths differ

    Attributes:
        channels: The width of each level.
        kernel_size: The number of taps in each convolution.
        dilations: The dilation of each level. None gives 1, 2, 4, ...
        stacks: The number of times that the sequence of levels is repeated.
        activation: "relu", "leaky_relu", "elu", "selu", "gelu", "silu", "tanh" or "sigmoid".
        gated: True uses gated linear units after both convolutions of a block, as a variant in the
            paper does. "first" gates only the first convolution, as pytorch-tcn does.
        residual: Whether each block adds `skip(x)`.
        sum_skips: Whether to add the branches of all earlier levels to the output, and then apply
            the activation again.
        dropout_mode: "channel" uses one dropout mask for all steps, as in the paper. "element"
            draws a mask per step.
        causal: False centers the convolutions. The model then reads future steps and cannot stream.
        added_levels: The number of final levels that compute `x + branch(x)`. `deepen` sets this.
        norm: "weight" (as in the paper), "layer", "batch" or "none".
        dropout: The fraction of activations dropped in training.
        dtype: The dtype of convolutions and outputs; see `SequenceModel`.
        axis_name: The `pmap` axis of batch normalization.

    Example:
        >>> import tcnjax
        >>> tcnjax.TCN(channels=(25,) * 8, kernel_size=7).receptive_field
        3061
    """

    channels: Sequence[int] = (32,) * 4
    kernel_size: int = 3
    dilations: Sequence[int] | None = None
    stacks: int = 1
    norm: str = field(default="weight", kw_only=True)
    activation: str = "relu"
    gated: bool | Literal["first"] = False
    residual: bool = True
    sum_skips: bool = False
    dropout_mode: str = "channel"
    causal: bool = True
    added_levels: int = 0

    @classmethod
    def for_length(cls, length: int, features: int = 32, **settings: Any) -> Self:
        """Creates the shallowest TCN whose last output depends on `length` steps.

        Args:
            length: The minimum `lookback`.
            features: The width of every level.
            **settings: Other constructor arguments, except `channels` and `dilations`.

        Returns:
            The model.

        Raises:
            SettingsError: If an argument is invalid, or `kernel_size` is 1 and `length` is not.

        Example:
            >>> import tcnjax
            >>> tcnjax.TCN.for_length(50, features=16).channels
            (16, 16, 16, 16)
        """
        check_count("length", length)
        model = cls(channels=(features,), **settings)
        if model.kernel_size == 1 and length > 1:
            raise SettingsError(
                f"kernel_size 1 has a receptive field of one step at any depth, but {length} steps "
                "are required; set `kernel_size` to at least 2"
            )
        while model.lookback < length:
            model = cls(channels=(features, *model.channels), **settings)
        return model

    @property
    def levels(self) -> list[tuple[int, int]]:
        """The `(width, dilation)` of each level, over all stacks."""
        dilations = self.dilations or [2**level for level in range(len(self.channels))]
        return list(zip(self.channels, dilations, strict=True)) * self.stacks

    @property
    def output_features(self) -> int:
        """The width of the last level."""
        return self.channels[-1]

    @property
    def receptive_field(self) -> int:
        """The number of steps on which one output can depend."""
        return 1 + 2 * (self.kernel_size - 1) * sum(dilation for _, dilation in self.levels)

    @property
    def lookback(self) -> int:
        """The number of steps in `receptive_field` that are not in the future."""
        spans = [(self.kernel_size - 1) * dilation for _, dilation in self.levels]
        return 1 + 2 * sum(span if self.causal else span // 2 for span in spans)

    @nn.nowrap
    def check_settings(self) -> None:
        """Raises a `SettingsError` if a constructor argument is invalid."""
        super().check_settings()
        per_level_settings = {"channels": self.channels}
        if self.dilations is not None:
            per_level_settings["dilations"] = self.dilations
        for name, values in per_level_settings.items():
            if not isinstance(values, tuple) or not values or len(values) != len(self.channels):
                raise SettingsError(f"{name} must list one integer per level, got {values!r}")
            for value in values:
                check_count(f"each element of {name}", value)
        check_count("kernel_size", self.kernel_size)
        check_count("stacks", self.stacks)
        check_choice("norm", self.norm, ("weight", "layer", "batch", "none"))
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("gated", self.gated, (False, True, "first"))
        check_choice("dropout_mode", self.dropout_mode, ("channel", "element"))
        check_count("added_levels", self.added_levels, minimum=0)
        widths = [width for width, _ in self.levels]
        if widths[-self.added_levels - 1 :] != [widths[-1]] * (self.added_levels + 1):
            raise SettingsError(
                f"added_levels={self.added_levels} requires the last {self.added_levels + 1} "
                f"levels to have the same width, got widths {widths}"
            )

    def init_params(self, key: PRNGKeyArray, input_features: int) -> Params:
        """Initializes the two convolutions of each level, and any 1x1 projections."""
        params = {}
        for level, (width, _) in enumerate(self.levels):
            keys = jax.random.split(jax.random.fold_in(key, level), 4)
            for position, conv_inputs in enumerate((input_features, width)):
                is_gated = self._get_activation(level, position) is jax.nn.glu
                params[self.get_conv_name(level, position)] = self._init_conv(
                    keys[position], conv_inputs, 2 * width if is_gated else width
                )
            if self.residual and input_features != width:
                # The paper's code initializes all kernels with a standard deviation of 0.01, but
                # weight normalization overwrites those values in every layer except this one.
                kernel = 0.01 * jax.random.normal(keys[2], (input_features, width), jnp.float32)
                bias = linear.init_uniform(keys[3], (width,), input_features)
                params[f"skip_{level}"] = {"kernel": kernel, "bias": bias}
            if self.sum_skips and width != self.output_features:
                sum_key = jax.random.fold_in(keys[3], 1)
                params[f"sum_{level}"] = linear.init_dense(sum_key, width, self.output_features)
            input_features = width
        return params

    def get_input_features(self, params: Params) -> int:
        """Returns the input width of the first convolution in `params`."""
        return params["conv_0_0"]["kernel"].shape[1]

    def make_zero_state(self, batch_size: int, input_features: int) -> TCNState:
        """Returns zero-filled ring buffers, or raises a `SettingsError` if not `causal`."""
        if not self.causal:
            raise SettingsError("a TCN with `causal=False` reads future steps, so it cannot stream")
        return make_zero_tcn_state(self._make_conv_specs(input_features), batch_size)

    def compute_outputs(
        self, params: Params, regularizers: Regularizers, x: Inputs, lengths: Lengths
    ) -> Outputs:
        """Evaluates the convolutions at every step."""
        pass_class = FullPass if self.causal else CenteredPass
        conv_pass = pass_class(self._make_conv_specs(x.shape[2]), lengths, x.shape[1])
        return self._apply_levels(params, regularizers, x, conv_pass)

    def compute_last_outputs(
        self, params: Params, regularizers: Regularizers, x: Inputs, lengths: Lengths
    ) -> LastOutputs:
        """Evaluates the convolutions at only the steps on which the last output depends."""
        if regularizers.is_normalizing_over_time or not self.causal:
            y = self.compute_outputs(params, regularizers, x, lengths)
            return masks.take_last_step(y, lengths)
        conv_pass = LastStepPass(self._make_conv_specs(x.shape[2]), lengths, x.shape[1])
        return self._apply_levels(params, regularizers, conv_pass.select_inputs(x), conv_pass)[:, 0]

    def compute_outputs_after_context(
        self, params: Params, regularizers: Regularizers, x: Inputs, lengths: Lengths, context: int
    ) -> Outputs:
        """Evaluates the convolutions at only the steps that the outputs after `context` need."""
        if regularizers.is_normalizing_over_time or not self.causal:
            return super().compute_outputs_after_context(params, regularizers, x, lengths, context)
        # Right padding cannot affect earlier outputs of a causal model, so `lengths` is not needed.
        _, step_count, input_features = x.shape
        convs = self._make_conv_specs(input_features)
        conv_pass = LastStepPass(convs, None, step_count, output_count=step_count - context)
        return self._apply_levels(params, regularizers, conv_pass.select_inputs(x), conv_pass)

    def compute_stream_outputs(
        self,
        params: Params,
        regularizers: Regularizers,
        x: Inputs,
        lengths: Lengths,
        state: TCNState,
    ) -> tuple[Outputs, TCNState]:
        """Evaluates the convolutions on the chunk `x`, with earlier inputs from `state`."""
        conv_pass = StreamPass(self._make_conv_specs(x.shape[2]), lengths, x.shape[1], state)
        y = self._apply_levels(params, regularizers, x, conv_pass)
        return y, conv_pass.compute_next_state()

    def get_conv_name(self, level: int, position: int) -> str:
        """Returns the parameter key of the convolution at `position` (0 or 1) in `level`.

        Added levels have a distinct prefix, so that a regular level cannot load their weights.
        """
        prefix = "added" if self._is_added_level(level) else "conv"
        return f"{prefix}_{level}_{position}"

    def _is_added_level(self, level: int) -> bool:
        return level >= len(self.levels) - self.added_levels

    def _get_activation(self, level: int, position: int) -> Callable[[Array], Array]:
        """Returns the activation after the convolution at `position` (0 or 1) in `level`."""
        if position == 1 and self._is_added_level(level):
            return lambda x: x
        is_gated = position == 0 if self.gated == "first" else self.gated
        return jax.nn.glu if is_gated else ACTIVATIONS[self.activation]

    def _init_conv(self, key: PRNGKeyArray, input_features: int, features: int) -> Params:
        params = linear.init_dense(key, self.kernel_size * input_features, features)
        params["kernel"] = params["kernel"].reshape(self.kernel_size, input_features, features)
        if self.norm == "weight":
            params["gain"] = linear.compute_kernel_norm(params["kernel"])
        return params | init_norm_params(self.norm, features)

    def _make_conv_specs(self, input_features: int) -> list[ConvSpec]:
        convs = []
        for width, dilation in self.levels:
            convs.append(ConvSpec(input_features, self.kernel_size, dilation))
            convs.append(ConvSpec(width, self.kernel_size, dilation))
            input_features = width
        return convs

    def _apply_levels(
        self, params: Params, regularizers: Regularizers, x: Array, conv_pass: FullPass
    ) -> Array:
        activation = ACTIVATIONS[self.activation]
        last_regular_level = len(self.levels) - self.added_levels - 1
        skips: list[Array] = []
        for level in range(len(self.levels)):
            branch = self._apply_branch(params, regularizers, x, conv_pass, level)
            residual = _apply_projection(
                params, f"skip_{level}", conv_pass.align_residual(level, x)
            )
            if self._is_added_level(level):
                x = residual + branch
                continue
            x = activation(residual + branch if self.residual else branch)
            if self.sum_skips:
                skips = [conv_pass.align_residual(level, skip) for skip in skips]
                if level == last_regular_level:
                    x = activation(sum(skips, x))
                else:
                    skips.append(_apply_projection(params, f"sum_{level}", branch))
        return x

    def _apply_branch(
        self, params: Params, regularizers: Regularizers, x: Array, conv_pass: FullPass, level: int
    ) -> Array:
        for position in (0, 1):
            name, conv_index = self.get_conv_name(level, position), 2 * level + position
            kernel = params[name]["kernel"]
            if self.norm == "weight":
                kernel = linear.apply_weight_norm(kernel, params[name]["gain"])
            x = linear.add_bias(conv_pass.apply_conv(conv_index, x, kernel), params[name]["bias"])
            x = regularizers.apply_normalization(params, name, x, conv_pass.step_mask)
            x = self._get_activation(level, position)(x)
            batch_size, step_count, width = x.shape
            mask_shape = (batch_size, 1 if self.dropout_mode == "channel" else step_count, width)
            x = regularizers.apply_dropout(x, conv_index, mask_shape)
        return x


def _apply_projection(params: Params, name: str, x: Array) -> Array:
    """Applies the 1x1 convolution `name`, which exists only where the widths differ."""
    return linear.apply_dense(params[name], x) if name in params else x
