"""Tests of the CPU convolution algorithms, at sizes that the shared model tests do not reach."""

import functools
from typing import NamedTuple
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tcnjax.ops.conv import convolve_causal
from tcnjax.ops.cpu import toeplitz, winograd
from tests.helpers import assert_close, make_normal_array

ALGORITHM_MODULES = {"winograd": winograd, "toeplitz": toeplitz}


class ConvCase(NamedTuple):
    """The shapes of a convolution, and the algorithm that should be selected for them."""

    algorithm: str
    batch_size: int
    input_length: int
    tap_count: int
    input_channels: int
    output_channels: int
    dilation: int
    output_length: int


CASES = [
    ConvCase("winograd", 9, 41, 3, 97, 96, 1, 41),
    ConvCase("winograd", 2, 37, 3, 96, 99, 4, 19),
    ConvCase("toeplitz", 5, 701, 8, 10, 10, 1, 701),
    ConvCase("toeplitz", 4, 333, 7, 1, 25, 3, 290),
    ConvCase("toeplitz", 16, 70, 5, 3, 2, 16, 70),
]


def convolve_reference(x, kernel, dilation, output_length):
    """Computes a causal convolution as a sum of one matrix product per tap."""
    padded = jnp.pad(x, [(0, 0), ((len(kernel) - 1) * dilation, 0), (0, 0)])
    products = (
        padded[:, index * dilation :][:, : x.shape[1]] @ tap for index, tap in enumerate(kernel)
    )
    return sum(products)[:, -output_length:]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case)))
def test_algorithm_matches_reference_and_is_exactly_causal(cpu_device, monkeypatch, case):
    module, function_name = ALGORITHM_MODULES[case.algorithm], f"convolve_{case.algorithm}"
    algorithm_spy = mock.Mock(wraps=getattr(module, function_name))
    monkeypatch.setattr(module, function_name, algorithm_spy)
    x = make_normal_array(0, case.batch_size, case.input_length, case.input_channels)
    kernel = make_normal_array(1, case.tap_count, case.input_channels, case.output_channels)
    cotangent = make_normal_array(2, case.batch_size, case.output_length, case.output_channels)
    options = {"dilation": case.dilation, "output_length": case.output_length}
    convolve = functools.partial(convolve_causal, **options)
    reference = functools.partial(convolve_reference, **options)

    @functools.partial(jax.jit, static_argnums=0)
    def compute_output_and_derivatives(function, x, cotangent):
        y, pullback = jax.vjp(function, x, kernel)
        d_x, d_kernel = pullback(cotangent)
        _, tangent = jax.jvp(function, (x, kernel), (x**2, kernel**2))
        return y, d_x, d_kernel, tangent

    results = compute_output_and_derivatives(convolve, x, cotangent)
    algorithm_spy.assert_called()
    assert_close(results, compute_output_and_derivatives(reference, x, cotangent), 2e-6)

    # An odd and an even count test both output positions of a two-step tile.
    for future_step_count in (5, 6):
        expected = results[0][:, :-future_step_count]
        past_step_count = case.input_length - future_step_count
        is_past = (np.arange(case.input_length) < past_step_count)[None, :, None]
        past_cotangent = cotangent * is_past[:, -case.output_length :]
        y, d_x, *_ = compute_output_and_derivatives(
            convolve, np.where(is_past, x, 1e6), past_cotangent
        )
        np.testing.assert_array_equal(y[:, :-future_step_count], expected)
        assert not d_x[:, -future_step_count:].any()
        y = jax.jit(convolve)(np.where(is_past, x, np.nan), kernel)
        assert_close(y[:, :-future_step_count], expected)


@pytest.mark.parametrize(
    ("tap_count", "channel_count"),
    [pytest.param(4, 2, id="toeplitz"), pytest.param(3, 96, id="winograd", marks=pytest.mark.slow)],
)
def test_vmap_over_kernels_matches_reference_gradient(cpu_device, tap_count, channel_count):
    # The ensemble, batch and time axes have equal sizes, so swapped axes raise no shape error.
    x = make_normal_array(0, 32, 32, channel_count)
    kernels = make_normal_array(1, 32, tap_count, channel_count, channel_count)
    cotangent = make_normal_array(2, 32, 32, 32, channel_count)
    mesh = jax.sharding.Mesh(jax.devices("cpu")[:2], ("members",))

    def compute_gradient(convolve, is_sharded=False):
        apply_ensemble = jax.vmap(lambda kernel: convolve(x, kernel, dilation=1, output_length=32))
        if is_sharded:
            spec = jax.P("members")
            apply_ensemble = jax.shard_map(apply_ensemble, mesh=mesh, in_specs=spec, out_specs=spec)

        def compute_loss(kernels):
            return (apply_ensemble(kernels) * cotangent).sum()

        return jax.jit(jax.grad(compute_loss))(kernels)

    expected = compute_gradient(convolve_reference)
    assert_close(compute_gradient(convolve_causal), expected)
    assert_close(compute_gradient(convolve_causal, is_sharded=True), expected)
