"""Tests of the convolutions, receptive field, initialization, dropout and settings of the TCN."""

import functools

import jax
import numpy as np
import pytest

import tcnjax
from tcnjax import TCN
from tests.helpers import assert_close, make_normal_array, make_random_variables
from tests.unit.models.tcn.tracing import MNIST_TCN, find_convolutions, get_variable_shapes


def test_full_pass_uses_left_padded_dilated_convolutions():
    x = make_normal_array(0, 1, 784, 1)
    convs = find_convolutions(MNIST_TCN.apply, get_variable_shapes(MNIST_TCN, x), x)
    actual = [(conv.params["rhs_dilation"], conv.params["padding"]) for conv in convs]
    # Each of the 8 levels has two convolutions, padded by (kernel_size - 1) * dilation steps.
    expected = [((2**level,), ((6 * 2**level, 0),)) for level in range(8) for _ in range(2)]
    assert actual == expected


def test_gradient_convolutions_use_channels_last_layout():
    # This is the layout in which convolutions are fast inside compiled loops.
    model, x = TCN((4, 4), 3), make_normal_array(0, 2, 16, 3)

    def compute_loss(variables, x):
        return model.apply(variables, x, method="last").sum()

    convs = find_convolutions(jax.grad(compute_loss, (0, 1)), get_variable_shapes(model, x), x)
    expected = jax.lax.conv_dimension_numbers(x.shape, x.shape, ("NWC", "WIO", "NWC"))
    # Each of the 4 convolutions has a forward pass, an input gradient and a kernel gradient.
    assert [conv.params["dimension_numbers"] for conv in convs] == [expected] * 12


@pytest.mark.slow
def test_forward_and_reverse_mode_jacobians_agree():
    model, x = TCN((3, 3), 2), make_normal_array(0, 1, 6, 2)
    variables = make_random_variables(model, 2)
    apply_last = functools.partial(model.apply, method="last")
    forward_jacobian = jax.jit(jax.jacfwd(apply_last, (0, 1)))(variables, x)
    reverse_jacobian = jax.jit(jax.jacrev(apply_last, (0, 1)))(variables, x)
    assert_close(forward_jacobian, reverse_jacobian)


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({}, marks=pytest.mark.slow),
        pytest.param({"dilations": (1, 5), "stacks": 2}, marks=pytest.mark.slow),
        {"kernel_size": 2, "causal": False},
        pytest.param({"residual": False}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_receptive_field_and_lookback_match_gradient_support(settings):
    model, x = TCN((4, 4), activation="tanh", **settings), make_normal_array(0, 1, 120, 1)
    variables, output_step = make_random_variables(model, 1), 70
    gradient = jax.jit(jax.grad(lambda x: model.apply(variables, x)[0, output_step].sum()))(x)
    input_steps = np.flatnonzero(gradient)
    assert np.ptp(input_steps) + 1 == model.receptive_field
    assert output_step + 1 - input_steps[0] == model.lookback


def test_for_length_selects_minimum_depth():
    assert TCN.for_length(784, 25, kernel_size=7).channels == (25,) * 7
    depths = [len(TCN.for_length(length).channels) for length in (1, 5, 6, 13, 14)]
    assert depths == [1, 1, 2, 2, 3]
    # Half of a centered model's receptive field is in the future.
    assert len(TCN.for_length(50, causal=False).channels) == 5
    with pytest.raises(tcnjax.SettingsError, match="kernel_size 1"):
        TCN.for_length(2, kernel_size=1)


@pytest.mark.slow
def test_initial_kernel_has_pytorch_range_and_is_unchanged_by_weight_norm():
    variables = TCN((64,), 4).init(jax.random.key(0), make_normal_array(0, 1, 1, 16))
    conv = variables["params"]["conv_0_0"]
    assert 0.124 < np.abs(conv["kernel"]).max() <= 0.125  # The bound is 1 / sqrt(4 * 16).
    assert_close(conv["gain"], np.sqrt((conv["kernel"] ** 2).sum((0, 1))))


@pytest.mark.parametrize("mode", ["channel", pytest.param("element", marks=pytest.mark.slow)])
def test_dropout_mode_selects_channel_or_element_masks(mode):
    model = TCN((64,), 1, activation="sigmoid", residual=False, dropout=0.25, dropout_mode=mode)
    x, rngs = make_normal_array(0, 8, 10, 2), {"dropout": jax.random.key(0)}
    y = model.apply(make_random_variables(model, 2), x, train=True, rngs=rngs)
    is_dropped = y == 0.5  # A dropped element is sigmoid(0).
    assert 0.2 < is_dropped.mean() < 0.3
    assert (is_dropped == is_dropped[:, :1]).all() == (mode == "channel")


def test_non_causal_model_cannot_stream():
    model, x = TCN((2,), causal=False), make_normal_array(0, 1, 3, 1)
    for method in ("stream", "initial_state"):
        with pytest.raises(tcnjax.SettingsError, match="cannot stream"):
            model.apply(make_random_variables(model, 1), x, method=method)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channels": 25}, "channels must list"),
        ({"channels": ()}, "channels must list"),
        ({"channels": (4, 0)}, "each element of channels"),
        ({"channels": (4, 4), "dilations": (1,)}, "dilations must list"),
        ({"kernel_size": 2.5}, "kernel_size"),
        ({"norm": "group"}, "weight, layer, batch, none"),
        ({"dropout": 1.0}, "below 1"),
        ({"dtype": "float16"}, "dtype"),
        ({"channels": (4, 5), "added_levels": 1}, "same width"),
    ],
)
def test_invalid_settings_are_rejected(settings, message):
    with pytest.raises(tcnjax.SettingsError, match=message):
        TCN(**settings)
