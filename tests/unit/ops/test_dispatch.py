"""Tests that a lowered program contains the implementations for its target, on any host."""

import re

import jax
import numpy as np
import pytest

import tcnjax
from tests.helpers import make_normal_array

CPU_HINT_PATTERN = re.compile(r"xla_cpu_small_call|inlineable")
"""Matches the compiler hints (XLA metadata attributes) that only the CPU implementations set."""


def lower_gradient(model, input_shape, platform):
    """Returns the StableHLO text of a loss gradient of `model`, lowered for `platform`."""

    def compute_loss(variables, x):
        return (model.apply(variables, x) ** 2).sum()

    x = np.zeros(input_shape, np.float32)
    variables = jax.eval_shape(model.init, jax.random.key(0), x)
    traced = jax.jit(jax.grad(compute_loss)).trace(variables, x)
    return traced.lower(lowering_platforms=(platform,)).as_text()


@pytest.mark.parametrize("model_name", ["tcn", "indrnn", "ltrnn_sfm"])
@pytest.mark.parametrize("platform", ["cpu", "cuda", "tpu"])
def test_cpu_hints_appear_only_on_cpu(model_name, platform):
    stablehlo = lower_gradient(tcnjax.create(model_name, 16, 1), (8, 300, 1), platform)
    assert bool(CPU_HINT_PATTERN.search(stablehlo)) == (platform == "cpu")


@pytest.mark.parametrize("platform", ["cpu", "cuda", "tpu"])
def test_winograd_is_used_only_on_cpu(platform):
    stablehlo = lower_gradient(tcnjax.TCN((96,), 3), (2, 40, 96), platform)
    # Winograd's algorithm replaces a convolution with three taps by four with one tap.
    three_tap_match = re.search(r"convolution.*: \(tensor<\w+>, tensor<3x96x96xf32>", stablehlo)
    assert bool(three_tap_match) == (platform != "cpu")


@pytest.mark.parametrize(
    ("scan", "platform", "is_parallel"),
    [
        ("auto", "cuda", True),
        ("auto", "rocm", True),
        ("auto", "tpu", False),
        ("auto", "cpu", False),
        ("parallel", "cpu", True),
        ("sequential", "cuda", False),
    ],
)
def test_relu_scan_is_selected_by_setting_and_platform(scan, platform, is_parallel):
    stablehlo = lower_gradient(tcnjax.IndRNN(3, scan=scan), (2, 256, 1), platform)
    stores_all_states = "tensor<256x1x2x1x3xf32>" in stablehlo
    composes_clipped_maps = "stablehlo.minimum" in stablehlo
    assert (stores_all_states and composes_clipped_maps) == is_parallel


@pytest.mark.parametrize(("device_count", "has_hints"), [(1, True), (2, False)])
def test_cpu_hints_are_omitted_from_partitioned_programs(device_count, has_hints):
    model, x = tcnjax.IndRNN(3), make_normal_array(0, 2, 5, 1)
    mesh = jax.sharding.Mesh(jax.devices("cpu")[:device_count], ("batch",))
    sharded_x = jax.device_put(x, jax.NamedSharding(mesh, jax.P("batch")))
    variables = jax.eval_shape(model.init, jax.random.key(0), x)
    stablehlo = jax.jit(model.apply).lower(variables, sharded_x).as_text()
    assert bool(CPU_HINT_PATTERN.search(stablehlo)) == has_hints
