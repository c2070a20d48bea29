"""Causal and centered one-dimensional convolutions, and the selection of their algorithm.

On a CPU, wide layers with three taps use Winograd's algorithm (`cpu.winograd`), and narrow layers
use a block-Toeplitz kernel when they are differentiated (`cpu.toeplitz`). All other cases use the
direct convolution (`direct_conv`), for which an accelerator's library selects its own algorithm.
All three call `lax.conv_general_dilated`, and their results agree up to rounding.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

from tcnjax.ops.cotangents import compute_vjp
from tcnjax.ops.cpu import toeplitz, winograd
from tcnjax.ops.direct_conv import (
    ConvInput,
    ConvKernel,
    ConvOutput,
    convolve_direct,
    fold_into_channels,
)
from tcnjax.ops.dispatch import Target
from tcnjax.ops.operation import Operation
from tcnjax.ops.sharding import mark_varying_like

# The minimum sizes at which each CPU algorithm is faster than the direct convolution. The row count
# is the batch size times the output length.
MIN_WINOGRAD_CHANNELS = 96
MIN_WINOGRAD_ROWS = 32
MIN_TOEPLITZ_ROWS = 1024

Operands = tuple[ConvInput, ConvKernel]


class _ConvAlgorithm(NamedTuple):
    """A convolution function and its static arguments, hashable for `jax.jit`.

    It is called as `function(x, kernel, dilation, output_length, *extra_arguments)`.
    """

    function: Callable[..., ConvOutput]
    dilation: int
    output_length: int
    extra_arguments: tuple[int, ...] = ()


def convolve_causal(
    x: ConvInput,
    kernel: ConvKernel,
    dilation: int = 1,
    stride: int = 1,
    output_length: int | None = None,
) -> ConvOutput:
    """Computes `y[t] = sum_i(x[t - dilation * i] @ kernel[-1 - i])`, with `x[t] = 0` for `t < 0`.

    Args:
        x: The input sequences.
        kernel: The filters. The last tap multiplies the current step.
        dilation: The number of steps between adjacent taps.
        stride: The number of steps between adjacent outputs, counted back from the last step.
        output_length: The number of outputs to compute, counted back from the last step. If None,
            all outputs are computed.

    Returns:
        The outputs in time order, ending with the one at the last step of `x`.
    """
    chex.assert_rank([x, kernel], 3)
    input_length = x.shape[1]
    output_length = output_length or (input_length - 1) // stride + 1
    # Drop the taps that precede the start of `x` at every step: they multiply only padding.
    kernel = kernel[-((input_length - 1) // dilation + 1) :]
    output_channels = stride * kernel.shape[2]  # Only used to choose the Toeplitz group size.
    if stride > 1 and dilation == 1 and len(kernel) > 1:
        # Convert to a stride of 1. The gradient of a strided convolution multiplies inserted
        # zeros, which makes it 3 times as expensive.
        x = fold_into_channels(x, stride, axis=1)
        kernel = fold_into_channels(kernel, stride, axis=0)
        stride = 1
    if stride == 1:
        if _should_use_winograd(x, kernel, dilation, output_length):
            algorithm = _ConvAlgorithm(winograd.convolve_winograd, dilation, output_length)
            return _convolve_by_target(algorithm, x, kernel)
        tap_count, input_channels, _ = kernel.shape
        group_size = toeplitz.choose_group_size(tap_count, input_channels, output_channels)
        if len(x) * output_length >= MIN_TOEPLITZ_ROWS and group_size > 1:
            return _convolve_narrow_layer(dilation, output_length, group_size, x, kernel)
    return convolve_direct(x, kernel, dilation, output_length, stride)


def convolve_centered(x: ConvInput, kernel: ConvKernel, dilation: int = 1) -> ConvOutput:
    """Computes a non-causal convolution of `x` with `kernel` centered on each step.

    The output has the length of `x`, which is padded with `(len(kernel) - 1) * dilation` zero
    steps in total. If that number is odd, the end gets one step more than the start.
    """
    total_padding = (len(kernel) - 1) * dilation
    padded = jnp.pad(x, [(0, 0), (0, total_padding - total_padding // 2), (0, 0)])
    return convolve_causal(padded, kernel, dilation, output_length=x.shape[1])


def _should_use_winograd(
    x: ConvInput, kernel: ConvKernel, dilation: int, output_length: int
) -> bool:
    return (
        len(kernel) == 3
        and min(kernel.shape[1:]) >= MIN_WINOGRAD_CHANNELS
        and x.dtype == jnp.float32
        and len(x) * output_length >= MIN_WINOGRAD_ROWS
        and output_length >= 4 * dilation  # At least two blocks of `2 * dilation` steps.
    )


@partial(jax.custom_jvp, nondiff_argnums=(0, 1, 2))
def _convolve_narrow_layer(
    dilation: int, output_length: int, group_size: int, x: ConvInput, kernel: ConvKernel
) -> ConvOutput:
    """Uses the Toeplitz algorithm under differentiation, and the direct convolution otherwise.

    The Toeplitz algorithm propagates a NaN input to earlier outputs. That is harmless under
    differentiation, where a NaN input makes the gradient NaN with any algorithm.
    """
    # Use an `Operation`, as the JVP rule does: under `vmap`, both must put the mapped axis first.
    return _convolve_by_target(_ConvAlgorithm(convolve_direct, dilation, output_length), x, kernel)


@_convolve_narrow_layer.defjvp
def _compute_narrow_layer_jvp(
    dilation: int, output_length: int, group_size: int, primals: Operands, tangents: Operands
) -> tuple[ConvOutput, ConvOutput]:
    algorithm = _ConvAlgorithm(toeplitz.convolve_toeplitz, dilation, output_length, (group_size,))
    return jax.jvp(partial(_convolve_by_target, algorithm), primals, tangents)


def _convolve_by_target(
    cpu_algorithm: _ConvAlgorithm, x: ConvInput, kernel: ConvKernel
) -> ConvOutput:
    """Uses `cpu_algorithm` on a CPU, and the direct convolution on any other target."""
    output_length = cpu_algorithm.output_length
    direct_algorithm = _ConvAlgorithm(convolve_direct, cpu_algorithm.dilation, output_length)

    def select_algorithm(target: Target) -> _ConvAlgorithm:
        return cpu_algorithm if target.kind == "cpu" else direct_algorithm

    operation = Operation(
        reference=partial(_run_forward, direct_algorithm),
        forward=lambda target, operands: _run_forward(select_algorithm(target), operands),
        backward=lambda target, operands, _, d_y: _run_backward(
            select_algorithm(target), operands, d_y
        ),
    )
    output_like = jnp.zeros_like(x, shape=(len(x), output_length, kernel.shape[2]))
    return operation((x, kernel), mark_varying_like(output_like, kernel))


# With `jax.jit`, the two convolutions of a residual block share one trace and one lowering.
@partial(jax.jit, static_argnames="algorithm")
def _run_forward(algorithm: _ConvAlgorithm, operands: Operands) -> ConvOutput:
    return algorithm.function(
        *operands, algorithm.dilation, algorithm.output_length, *algorithm.extra_arguments
    )


@partial(jax.jit, static_argnames="algorithm")
def _run_backward(algorithm: _ConvAlgorithm, operands: Operands, d_y: ConvOutput) -> Operands:
    return compute_vjp(partial(_run_forward, algorithm), operands, d_y)
