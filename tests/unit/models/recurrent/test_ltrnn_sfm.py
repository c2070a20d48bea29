"""Tests of the state, memory use, phase accuracy and settings of LTRNN-SFM."""

import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tcnjax
from tcnjax import LTRNNSFM
from tests import reference_equations
from tests.helpers import (
    assert_close,
    iterate_equations,
    make_normal_array,
    make_random_variables,
    to_float64,
)

MODEL = LTRNNSFM(features=4, frequencies=3)


@pytest.mark.parametrize("method", ["__call__", "last", "stream"])
def test_scan_carry_is_complex64_matrix(method):
    variables, x = make_random_variables(MODEL, 2), make_normal_array(0, 5, 40, 2)
    jaxpr = jax.make_jaxpr(functools.partial(MODEL.apply, method=method))(variables, x).jaxpr
    scan_output_types = [
        (output.aval.shape, output.aval.dtype)
        for equation in iterate_equations(jaxpr)
        if equation.primitive.name == "scan"
        for output in equation.outvars
    ]
    assert ((5, 3, 4), jnp.complex64) in scan_output_types  # [batch, frequencies, features]


@pytest.mark.slow
@pytest.mark.parametrize("norm", ["none", "batch"])
def test_backward_pass_does_not_store_all_states(norm):
    batch_size, step_count = 8, 1024
    model = LTRNNSFM(features=16, frequencies=8, layers=2, norm=norm)
    variables, x = make_random_variables(model, 1), make_normal_array(0, batch_size, step_count, 1)

    @jax.grad
    def compute_gradient(params):
        y, _ = model.apply(
            variables | {"params": params}, x, method="last", train=True, mutable=True
        )
        return y.sum()

    # The float32 amplitudes of one layer: a quarter of the complex64 states of both layers.
    amplitude_bytes = batch_size * step_count * model.frequencies * model.features * 4
    jaxpr = jax.make_jaxpr(compute_gradient)(variables["params"]).jaxpr
    max_array_bytes = max(
        output.aval.size * output.aval.dtype.itemsize
        for equation in iterate_equations(jaxpr)
        for output in equation.outvars
    )
    assert max_array_bytes <= amplitude_bytes
    if norm == "none":  # Only batch normalization needs the amplitudes of all steps at once.
        compiled = jax.jit(compute_gradient).lower(variables["params"]).compile()
        assert compiled.memory_analysis().temp_size_in_bytes < amplitude_bytes


def test_amplitude_and_phase_match_reference_state():
    variables, x = make_random_variables(MODEL, 2), make_normal_array(0, 1, 9, 2)
    params = to_float64(variables)["params"]["layer_0"]
    *_, h = reference_equations.iterate_ltrnn_sfm_states(MODEL, params, x[0] @ params["kernel"])
    y, state = MODEL.apply(variables, x, method="stream")
    assert_close((y[0, -1].reshape(3, 4), MODEL.phase(state)[0]), (abs(h), np.angle(h)))


def test_phase_gradient_is_finite_at_zero_state():
    state = MODEL.apply({}, make_normal_array(0, 1, 9, 2), method="initial_state")
    gradient = jax.grad(lambda h: MODEL.phase(state._replace(layers=(h,))).sum())(state.layers[0])
    chex.assert_tree_all_finite(gradient)


@pytest.mark.slow
def test_second_derivative_matches_finite_difference_of_gradients():
    variables = make_random_variables(MODEL, 2)
    x, direction = make_normal_array(0, 2, 5, 2), make_normal_array(1, 2, 5, 2)

    @jax.jit
    def compute_directional_derivative(x):
        return jnp.vdot(jax.grad(lambda x: (MODEL.apply(variables, x) ** 3).sum())(x), direction)

    derivative_plus = compute_directional_derivative(x + 1e-3 * direction)
    derivative_minus = compute_directional_derivative(x - 1e-3 * direction)
    expected = float((derivative_plus - derivative_minus) / 2e-3)
    actual = jnp.vdot(jax.grad(compute_directional_derivative)(x), direction)
    assert actual == pytest.approx(expected, rel=1e-2)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"periods": (24, 168, 7.3)}], ids=str)
def test_stream_stays_finite_and_in_phase_for_million_steps(settings):
    step_count = 1_000_000
    model, x = LTRNNSFM(features=3, **settings), make_normal_array(0, 1, step_count, 1)
    variables, state = model.init(jax.random.key(0), x[:, :1]), None
    for chunk in np.split(x, 10, axis=1):
        y, state = model.apply(variables, chunk, state, method="stream")
        assert np.isfinite(y).all()

    # All of `u` is below 1, so only the final steps affect the state by more than 1e-7. The
    # reference runs those steps with their actual step numbers.
    params = to_float64(variables)["params"]["layer_0"]
    omega = reference_equations.compute_angular_frequencies(model, params)
    tail_length = int(np.log(1e-7) / np.log(params["u"].max())) + 1
    real = imag = 0
    for t in range(step_count + 1 - tail_length, step_count + 1):
        modulated_input = np.outer(np.exp(1j * omega * t), x[0, t - 1] @ params["kernel"])
        real = reference_equations.relu(modulated_input.real + params["u"] * real + params["b"])
        imag = reference_equations.relu(modulated_input.imag + params["u"] * imag + params["b"])
    assert_close(state.layers[0][0], real + 1j * imag)
    assert state.steps[0] == step_count


def test_cycles_includes_learned_offsets():
    model = LTRNNSFM(2, periods=[24, 168], learn_frequencies=True)
    params = make_random_variables(model, 1)["params"]
    expected = reference_equations.compute_angular_frequencies(model, params["layer_0"])
    assert_close(2 * np.pi * model.cycles(params), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"periods": (24, 0)}, "at least 2 steps"),
        ({"periods": 24}, "must list"),
        ({"periods": (24,), "frequencies": 3}, "periods has length 1"),
        ({"grid": "log"}, "fourier, linear, geometric"),
        ({"recurrent_bound": 0.5, "memory": 100}, "too low"),
        ({"layers": 0}, "layers"),
    ],
)
def test_invalid_settings_are_rejected(settings, message):
    with pytest.raises(tcnjax.SettingsError, match=message):
        LTRNNSFM(**settings)
