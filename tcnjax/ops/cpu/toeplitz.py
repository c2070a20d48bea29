"""Convolution with a block-Toeplitz kernel, for layers with too few channels to vectorize.

Each group of `group_size` steps, `dilation` steps apart, is folded into one step with `group_size`
times as many channels. The equivalent kernel consists of shifted copies of the original one. For
taps `w0, w1, w2` and groups of two steps:

                              | w0  0  |
    [y2 y3] = [x0 x1 x2 x3] @ | w1  w0 |
                              | w2  w1 |
                              | 0   w2 |

This is a convolution with two taps over the folded steps `[x0 x1]` and `[x2 x3]`. The zeros add
multiplications, but the wider channel axis fills the CPU's vector registers.

The result is exactly causal only for finite inputs: if `x3` is NaN, so is `x3 @ 0`, and thus `y2`.
"""

import jax.numpy as jnp

from tcnjax.ops.direct_conv import (
    ConvInput,
    ConvKernel,
    ConvOutput,
    convolve_direct,
    crop_or_pad_start,
    fold_into_channels,
)
from tcnjax.ops.materialization import materialize
from tcnjax.ops.shapes import ceil_divide

# The minimum channel counts at which a convolution is efficient without folding.
MIN_VECTORIZED_INPUT_CHANNELS = 4
MIN_VECTORIZED_OUTPUT_CHANNELS = 32


def choose_group_size(tap_count: int, input_channels: int, output_channels: int) -> int:
    """Returns the smallest power of two that makes a layer wide enough to vectorize.

    The result is at most `tap_count`. It is 1 if the layer should not be folded.
    """

    def is_too_narrow(group_size: int) -> bool:
        return (
            group_size * output_channels < MIN_VECTORIZED_OUTPUT_CHANNELS
            or group_size * input_channels < MIN_VECTORIZED_INPUT_CHANNELS
        )

    group_size = 1
    while is_too_narrow(group_size) and 2 * group_size <= tap_count:
        group_size *= 2
    return group_size


def convolve_toeplitz(
    x: ConvInput, kernel: ConvKernel, dilation: int, output_length: int, group_size: int
) -> ConvOutput:
    """Computes a causal convolution with a stride of 1, on groups of `group_size` steps.

    The other arguments and the result are those of `tcnjax.ops.conv.convolve_causal`.
    """
    batch_size, output_channels = len(x), kernel.shape[2]
    toeplitz_kernel = _make_toeplitz_kernel(kernel, group_size)

    # A block of `group_size * dilation` consecutive steps holds `dilation` interleaved groups.
    block_length = group_size * dilation
    input_block_count = ceil_divide(x.shape[1], block_length)
    output_block_count = ceil_divide(output_length, block_length)
    x = crop_or_pad_start(materialize(x), input_block_count * block_length)
    x = x.reshape(batch_size, input_block_count, group_size, dilation, -1).swapaxes(2, 3)
    x = x.reshape(batch_size, input_block_count * dilation, -1)

    # Drop the taps that precede the start of `x` at every step: they multiply only padding.
    toeplitz_kernel = toeplitz_kernel[-input_block_count:]
    y = convolve_direct(x, toeplitz_kernel, dilation, output_block_count * dilation)

    y = y.reshape(batch_size, output_block_count, dilation, group_size, output_channels)
    y = y.swapaxes(2, 3).reshape(batch_size, output_block_count * block_length, output_channels)
    return y[:, -output_length:]


def _make_toeplitz_kernel(kernel: ConvKernel, group_size: int) -> ConvKernel:
    shifted_kernels = [
        jnp.pad(kernel, [(shift, group_size - 1 - shift), (0, 0), (0, 0)])
        for shift in range(group_size)
    ]
    return fold_into_channels(jnp.concatenate(shifted_kernels, axis=2), group_size, axis=0)
