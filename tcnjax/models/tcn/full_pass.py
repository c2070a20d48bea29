"""Evaluation of a TCN's convolutions at every step of complete sequences."""

from collections.abc import Sequence
from typing import NamedTuple

from tcnjax.models.typing import Lengths
from tcnjax.ops.conv import convolve_causal, convolve_centered
from tcnjax.ops.direct_conv import ConvInput, ConvKernel, ConvOutput
from tcnjax.ops.masks import make_step_mask, mask_padding


class ConvSpec(NamedTuple):
    """The static dimensions of one dilated convolution."""

    input_features: int
    kernel_size: int
    dilation: int

    @property
    def max_lag(self) -> int:
        """The number of steps between the oldest and the newest input of one output."""
        return (self.kernel_size - 1) * self.dilation


class FullPass:
    """Evaluates causal convolutions at every step. It is also the base class of the other passes.

    Attributes:
        convs: The convolutions in execution order, two per level.
        lengths: The number of unpadded steps in each row, or None if no row is padded.
        step_mask: The `[batch, time]` mask of unpadded steps, or None if no row is padded.
    """

    def __init__(self, convs: Sequence[ConvSpec], lengths: Lengths, step_count: int) -> None:
        self.convs = convs
        self.lengths = lengths
        self.step_mask = None if lengths is None else make_step_mask(lengths, step_count)

    def apply_conv(self, conv_index: int, x: ConvInput, kernel: ConvKernel) -> ConvOutput:
        """Convolves `x` with `kernel`, at the dilation of `convs[conv_index]`."""
        return convolve_causal(x, kernel, self.convs[conv_index].dilation)

    def align_residual(self, level: int, x: ConvInput) -> ConvInput:
        """Returns `x`, an input of `level`, at the steps for which that level computes outputs."""
        return x


class CenteredPass(FullPass):
    """Evaluates centered convolutions, which read past and future inputs, at every step."""

    def apply_conv(self, conv_index: int, x: ConvInput, kernel: ConvKernel) -> ConvOutput:
        """Convolves `x` with `kernel` after masking the padding, which a centered kernel reads."""
        x = mask_padding(x, self.step_mask)
        return convolve_centered(x, kernel, self.convs[conv_index].dilation)
