"""Direct one-dimensional convolution with `lax.conv_general_dilated`, and shared reshaping.

As in PyTorch, the kernel is not flipped: its last tap multiplies the most recent input step.

A layout gives the axis order of the input, the kernel and the output in XLA's notation: N is the
batch axis, W the time axis, C the channels, and I and O the kernel's input and output channels.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Array, Float

from tcnjax.ops.elementwise import add_arrays
from tcnjax.ops.materialization import materialize

ConvInput = Float[Array, "batch time inputs"]
ConvKernel = Float[Array, "taps inputs outputs"]
ConvOutput = Float[Array, "batch output_length outputs"]

_DEFAULT_LAYOUT = ("NWC", "WIO", "NWC")
_INPUT_TANGENT_LAYOUT = ("NWC", "WOI", "NWC")
_KERNEL_TANGENT_LAYOUT = ("CWN", "IWO", "WNC")


class _ConvWindow(NamedTuple):
    """The static arguments of `convolve`."""

    padding: tuple[int, int] = (0, 0)
    dilation: int = 1
    stride: int = 1


def convolve(
    x: ConvInput, kernel: ConvKernel, padding: tuple[int, int], dilation: int = 1, stride: int = 1
) -> ConvOutput:
    """Convolves `x` with `kernel` along the time axis.

    Args:
        x: The input sequences.
        kernel: The filters, which are cast to the dtype of `x`.
        padding: The number of zero steps to add before and after `x`.
        dilation: The number of steps between adjacent taps.
        stride: The number of steps between adjacent outputs.

    Returns:
        The outputs at which all taps lie within the padded input.
    """
    window = _ConvWindow(padding, dilation, stride)
    return materialize(_convolve_with_custom_jvp(window, materialize(x), kernel.astype(x.dtype)))


def convolve_direct(
    x: ConvInput, kernel: ConvKernel, dilation: int, output_length: int, stride: int = 1
) -> ConvOutput:
    """Computes a causal convolution with one call of `convolve`.

    The arguments and the result are those of `tcnjax.ops.conv.convolve_causal`.
    """
    input_length = (output_length - 1) * stride + (len(kernel) - 1) * dilation + 1
    x = x[:, -input_length:]
    return convolve(x, kernel, (input_length - x.shape[1], 0), dilation, stride)


def crop_or_pad_start(x: ConvInput, length: int) -> ConvInput:
    """Returns the last `length` steps of `x`, with leading zeros if `x` has fewer steps."""
    x = x[:, -length:]
    return jnp.pad(x, [(0, 0), (length - x.shape[1], 0), (0, 0)])


def fold_into_channels(x: Array, group_size: int, axis: int) -> Array:
    """Merges each group of consecutive time steps into the channel axis (space-to-depth).

    Args:
        x: An input or a kernel.
        group_size: The number of steps per group. The time axis is padded with leading zeros to a
            multiple of it.
        axis: The time axis of `x`. The channel axis is the next one.

    Returns:
        An array with one step per group, and `group_size` times as many channels.
    """
    padding = [(0, 0)] * x.ndim
    padding[axis] = (-x.shape[axis] % group_size, 0)
    x = jnp.pad(x, padding)
    folded_shape = (x.shape[axis] // group_size, x.shape[axis + 1] * group_size)
    return x.reshape(*x.shape[:axis], *folded_shape, *x.shape[axis + 2 :])


def _convolve_in_layout(
    layout: tuple[str, str, str], window: _ConvWindow, x: ConvInput, kernel: ConvKernel
) -> ConvOutput:
    """Passes the convolution to XLA in `layout`. The arguments and result use `_DEFAULT_LAYOUT`."""
    input_axes, kernel_axes, output_axes = layout
    default_input_axes, default_kernel_axes, default_output_axes = _DEFAULT_LAYOUT
    y = lax.conv_general_dilated(
        x.transpose([default_input_axes.index(axis) for axis in input_axes]),
        kernel.transpose([default_kernel_axes.index(axis) for axis in kernel_axes]),
        window_strides=(window.stride,),
        padding=[window.padding],
        rhs_dilation=(window.dilation,),
        dimension_numbers=layout,
    )
    return y.transpose([output_axes.index(axis) for axis in default_output_axes])


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _convolve_with_custom_jvp(window: _ConvWindow, x: ConvInput, kernel: ConvKernel) -> ConvOutput:
    return _convolve_in_layout(_DEFAULT_LAYOUT, window, x, kernel)


def _compute_convolution_jvp(
    window: _ConvWindow,
    primals: tuple[ConvInput, ConvKernel],
    tangents: tuple[ConvInput | SymbolicZero, ConvKernel | SymbolicZero],
) -> tuple[ConvOutput, ConvOutput]:
    """Computes the tangents in layouts whose transposes (the backward pass) use `_DEFAULT_LAYOUT`.

    Inside a `lax.scan` or `lax.while_loop`, XLA's CPU backend has a fast implementation only for
    that layout. With JAX's default rule, a training step in such a loop takes 16 times as long.
    """
    x, kernel = primals
    d_x, d_kernel = tangents
    terms = []
    if not isinstance(d_x, SymbolicZero):
        terms.append(_convolve_in_layout(_INPUT_TANGENT_LAYOUT, window, d_x, kernel))
    if not isinstance(d_kernel, SymbolicZero):
        if len(kernel) == 1 and window == _ConvWindow():
            # A pointwise convolution is a matrix product, whose gradient transposes no operand.
            product = x.reshape(-1, x.shape[2]) @ d_kernel[0]
            terms.append(product.reshape(*x.shape[:2], kernel.shape[2]))
        else:
            terms.append(_convolve_in_layout(_KERNEL_TANGENT_LAYOUT, window, x, d_kernel))
    return _convolve_with_custom_jvp(window, x, kernel), add_arrays(terms)


_convolve_with_custom_jvp.defjvp(_compute_convolution_jvp, symbolic_zeros=True)
