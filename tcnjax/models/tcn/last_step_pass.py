"""Evaluation of a TCN's convolutions at only the steps on which the last outputs depend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from tcnjax.models.tcn.full_pass import ConvSpec, FullPass
from tcnjax.models.typing import Inputs, Lengths
from tcnjax.ops.conv import convolve_causal
from tcnjax.ops.direct_conv import ConvInput, ConvKernel, ConvOutput
from tcnjax.ops.masks import mask_padding, take_steps_from_end


@dataclass(frozen=True)
class StepGrid:
    """Evenly spaced steps that end at the last step of a sequence.

    Attributes:
        spacing: The number of steps between consecutive grid points.
        count: The number of grid points.
    """

    spacing: int
    count: int

    @property
    def lags(self) -> Int[np.ndarray, " count"]:
        """The distance of each grid point from the last step, oldest point first."""
        return np.arange(self.count - 1, -1, -1, dtype=np.int32) * self.spacing

    def compute_input_grid(self, conv: ConvSpec, step_count: int) -> "StepGrid":
        """Computes the steps that a convolution reads to produce outputs on this grid.

        Args:
            conv: The convolution.
            step_count: The sequence length. Inputs before the start of the sequence are excluded.

        Returns:
            The coarsest grid that contains all of those steps.
        """
        max_lag = min(conv.max_lag, (step_count - 1) // conv.dilation * conv.dilation)
        # A single output or a single kernel tap does not constrain the spacing: gcd(0, n) is n.
        output_spacing = self.spacing if self.count > 1 else 0
        tap_spacing = conv.dilation if max_lag > 0 else 0
        spacing = math.gcd(output_spacing, tap_spacing) or 1
        span = min((self.count - 1) * self.spacing + max_lag, step_count - 1)
        return StepGrid(spacing, span // spacing + 1)

    def compute_stride(self, finer_grid: "StepGrid") -> int:
        """Returns the stride that selects this grid's points from those of `finer_grid`."""
        return self.spacing // finer_grid.spacing if self.count > 1 else 1


class LastStepPass(FullPass):
    """Evaluates only the steps on which the last `output_count` outputs depend.

    With dilations 1, 2, 4, ..., the last output depends on level i only at every 2^i-th step,
    counted from the end. Each level is then an undilated convolution over a sequence that is half
    as long as that of the previous level.

    Attributes:
        grids: `grids[i]` holds the input steps of convolution i, and `grids[-1]` the output steps.
    """

    def __init__(
        self, convs: Sequence[ConvSpec], lengths: Lengths, step_count: int, output_count: int = 1
    ) -> None:
        super().__init__(convs, lengths, step_count)
        self.grids = [StepGrid(1, output_count)]
        for conv in reversed(convs):
            self.grids.insert(0, self.grids[0].compute_input_grid(conv, step_count))

    def select_inputs(self, x: Inputs) -> ConvInput:
        """Right-aligns the rows of `x`, and returns the steps that the first convolution reads."""
        if self.lengths is None:
            return _subsample_steps(x, StepGrid(1, x.shape[1]), self.grids[0])
        return take_steps_from_end(x, self.lengths, self.grids[0].lags)

    def apply_conv(self, conv_index: int, x: ConvInput, kernel: ConvKernel) -> ConvOutput:
        """Convolves `x`, given on the convolution's input grid, to outputs on the next grid."""
        input_grid, output_grid = self.grids[conv_index], self.grids[conv_index + 1]
        if self.lengths is not None:
            # Steps before a row's start hold the previous layer's bias; causal padding must be 0.
            x = mask_padding(x, self.lengths[:, None] > input_grid.lags[None, :])
        # The spacing divides the dilation unless the dilation exceeds the sequence, so round up.
        dilation = math.ceil(self.convs[conv_index].dilation / input_grid.spacing)
        stride = output_grid.compute_stride(input_grid)
        return convolve_causal(x, kernel, dilation, stride, output_grid.count)

    def align_residual(self, level: int, x: ConvInput) -> ConvInput:
        """Subsamples `x` from the input grid of `level` to its output grid."""
        return _subsample_steps(x, self.grids[2 * level], self.grids[2 * level + 2])


def _subsample_steps(x: ConvInput, input_grid: StepGrid, output_grid: StepGrid) -> ConvInput:
    stride = output_grid.compute_stride(input_grid)
    start = input_grid.count - 1 - (output_grid.count - 1) * stride
    return x[:, start::stride]
