"""Winograd's minimal filtering algorithm F(2, 3), for wide convolutions with three taps.

A tile of two outputs depends on four inputs `x0, ..., x3`, which are `dilation` steps apart, and on
the taps `w0, w1, w2`:

    y0 = x0 @ w0 + x1 @ w1 + x2 @ w2 = m0 + m1 + m2
    y1 = x1 @ w0 + x2 @ w1 + x3 @ w2 = m1 - m2 + m3

The right-hand sides need four matrix products instead of six:

    m0 = (x0 - x2) @ w0
    m1 = (x1 + x2) @ (w0 + w2 + w1) / 2
    m2 = (x2 - x1) @ (w0 + w2 - w1) / 2
    m3 = (x3 - x1) @ w2

`y0` does not use `x3`, so the result is exactly causal. Larger tiles save more products, but their
outputs depend on later inputs through rounding errors.
"""

import chex
import jax.numpy as jnp

from tcnjax.ops.direct_conv import ConvInput, ConvKernel, ConvOutput, convolve, crop_or_pad_start
from tcnjax.ops.shapes import ceil_divide


def convolve_winograd(
    x: ConvInput, kernel: ConvKernel, dilation: int, output_length: int
) -> ConvOutput:
    """Computes a causal convolution with a three-tap `kernel` and a stride of 1.

    The arguments and the result are those of `tcnjax.ops.conv.convolve_causal`.
    """
    chex.assert_axis_dimension(kernel, 0, 3)
    batch_size = len(x)
    # A block of `2 * dilation` consecutive steps holds `dilation` interleaved tiles. Its outputs
    # depend on the inputs of the same block and of the previous one.
    block_length = 2 * dilation
    block_count = ceil_divide(output_length, block_length)
    blocks = crop_or_pad_start(x, block_length * (block_count + 1))
    blocks = blocks.reshape(batch_size, block_count + 1, 2, dilation, -1)
    x0, x1, x2, x3 = (
        blocks[:, start : start + block_count, half].reshape(batch_size, block_count * dilation, -1)
        for start in (0, 1)
        for half in (0, 1)
    )
    w0, w1, w2 = jnp.split(kernel, 3)
    factors = [
        (x0 - x2, w0),
        (x1 + x2, (w0 + w2 + w1) / 2),
        (x2 - x1, (w0 + w2 - w1) / 2),
        (x3 - x1, w2),
    ]
    m0, m1, m2, m3 = (
        convolve(inputs, weights, padding=(0, 0)).reshape(batch_size, block_count, 1, -1)
        for inputs, weights in factors
    )
    y = jnp.concatenate([m0 + m1 + m2, m1 - m2 + m3], axis=2)
    return y.reshape(batch_size, block_length * block_count, -1)[:, -output_length:]
