"""Tests that the sequential and parallel ReLU scans agree with a reference `lax.scan`."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tcnjax
from tcnjax.ops.relu_recurrence import make_recurrence_terms
from tcnjax.ops.relu_scan import scan_relu
from tests.helpers import assert_close, iterate_equations, make_normal_array, make_random_variables


class ScanCase(NamedTuple):
    """The shapes of the operands of a scan, and whether its sequences differ in length."""

    step_count: int
    part_count: int
    batch_size: int
    frequency_count: int
    feature_count: int
    carrier_batch_size: int = 1
    has_padding: bool = True


CASES = {
    "wide": ScanCase(7, 2, 3, 2, 41),
    "packed-rows": ScanCase(6, 2, 8, 3, 11),
    "one-part-no-padding": ScanCase(9, 1, 5, 1, 4, has_padding=False),
    "carrier-per-row": ScanCase(5, 2, 3, 2, 4, carrier_batch_size=3),
    "one-step": ScanCase(1, 2, 1, 1, 3),
}


def make_operands(case):
    """Returns `(state, drive, carrier, weight, bias)` and the step mask for a `ScanCase`."""
    parameter_shape = (case.frequency_count, case.feature_count)
    state = np.abs(make_normal_array(0, case.part_count, case.batch_size, *parameter_shape))
    drive = make_normal_array(1, case.step_count, case.batch_size, case.feature_count)
    carrier = make_normal_array(
        2, case.step_count, case.part_count, case.carrier_batch_size, case.frequency_count
    )
    weight = np.random.default_rng(0).uniform(-1, 1, parameter_shape).astype(np.float32)
    weight.flat[:3] = 1, -1, 0
    bias = 0.1 * make_normal_array(3, *parameter_shape)
    if case.has_padding:
        lengths = np.linspace(case.step_count, 0, case.batch_size)
    else:
        lengths = [case.step_count]
    mask = np.arange(case.step_count)[:, None] < lengths
    return (state, drive, carrier, weight, bias), mask


def run_reference_scan(state, terms):
    """Computes the results of `scan_relu` independently of the library."""

    def run_step(h, inputs):
        drive, carrier, mask = inputs
        h = jnp.where(mask, jax.nn.relu(drive * carrier + terms.weight * h + terms.bias), h)
        return h, jnp.sqrt(jnp.maximum((h**2).sum(0), 1e-30))

    inputs = terms.drive, terms.carrier, terms.mask
    final_state, amplitudes = jax.lax.scan(run_step, state, inputs)
    return amplitudes, final_state


def compute_outputs_and_gradients(scan_function, operands, mask):
    """Returns the outputs of `scan_function`, and their VJP with random cotangents."""

    def apply_scan(state, *terms):
        return scan_function(state, make_recurrence_terms(*terms, mask))

    @jax.jit
    def compute_vjp(*operands):
        outputs, pullback = jax.vjp(apply_scan, *operands)
        # The derivative at a zero state is only a convention, so empty sequences get no cotangent.
        is_nonempty = mask[0].astype(np.float32)[None, :, None, None]
        cotangents = tuple(is_nonempty * make_normal_array(4, *y.shape) for y in outputs)
        return outputs, pullback(cotangents)

    return compute_vjp(*operands)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
@pytest.mark.parametrize("scan", ["sequential", "parallel"])
def test_outputs_and_gradients_match_reference(cpu_device, scan, case):
    operands, mask = make_operands(case)
    actual = compute_outputs_and_gradients(functools.partial(scan_relu, scan=scan), operands, mask)
    expected = compute_outputs_and_gradients(run_reference_scan, operands, mask)
    assert_close(actual, expected)


def test_vmapped_gradient_compiles_as_single_cpu_kernel(cpu_device):
    (state, drive, *other_terms), mask = make_operands(ScanCase(6, 2, 2, 2, 5))

    def compute_loss(drive):
        amplitudes, _ = scan_relu(state, make_recurrence_terms(drive, *other_terms, mask))
        return amplitudes.sum()

    lowered = jax.jit(jax.vmap(jax.grad(compute_loss))).lower(np.stack([drive, -drive]))
    assert "xla_cpu_small_call" in lowered.as_text()


def test_vmapped_second_derivative_matches_reference(cpu_device):
    (state, drive, *other_terms), mask = make_operands(ScanCase(6, 2, 2, 2, 5))

    def compute_second_derivative(scan_function):
        def compute_loss(drive):
            amplitudes, _ = scan_function(state, make_recurrence_terms(drive, *other_terms, mask))
            return (amplitudes**3).sum()

        def compute_squared_gradient_norm(drive):
            return (jax.grad(compute_loss)(drive) ** 2).sum()

        return jax.jit(jax.vmap(jax.grad(compute_squared_gradient_norm)))(np.stack([drive, -drive]))

    expected = compute_second_derivative(run_reference_scan)
    assert_close(compute_second_derivative(scan_relu), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model_name", "bound", "step_count"),
    [("indrnn", 1, 5000), ("ltrnn_sfm", 1, 1100), ("indrnn", 1.5, 300)],
)
def test_parallel_scan_matches_sequential_across_chunks(model_name, bound, step_count):
    model = tcnjax.create(model_name, 6, 1, recurrent_bound=bound)
    layer_params = make_random_variables(model, 2)["params"]["layer_0"]
    weights_of_both_signs = np.float32([-bound, -0.999, -0.3, 0, 0.999, 1])
    recurrent_weight = np.broadcast_to(weights_of_both_signs, layer_params["u"].shape)
    variables = {"params": {"layer_0": layer_params | {"u": recurrent_weight}}}
    x = make_normal_array(0, 2, step_count, 2)
    lengths = np.array([step_count, 77])

    @functools.partial(jax.jit, static_argnums=0)
    def compute_output_and_vjp(scan):
        apply = model.clone(scan=scan).apply
        y, pullback = jax.vjp(lambda variables, x: apply(variables, x, lengths), variables, x)
        return y, pullback(make_normal_array(1, *y.shape))

    assert_close(compute_output_and_vjp("parallel"), compute_output_and_vjp("sequential"), 1e-4)


def test_parallel_scan_loops_only_over_chunks_and_bounds_memory():
    model = tcnjax.LTRNNSFM(4, 2, scan="parallel")
    step_count, chunk_count = 16384, 16

    def compute_loss(variables, x):
        return model.apply(variables, x, method="last").sum()

    variables, x = make_random_variables(model, 1), make_normal_array(0, 1, step_count, 1)
    equations = list(iterate_equations(jax.make_jaxpr(jax.grad(compute_loss))(variables, x).jaxpr))

    scan_lengths = {
        equation.params["length"] for equation in equations if equation.primitive.name == "scan"
    }
    assert scan_lengths == {chunk_count}
    all_states_size = step_count * 2 * 8 * 4  # 2 parts, 8 frequencies and 4 features per step.
    max_array_size = max(output.aval.size for equation in equations for output in equation.outvars)
    assert max_array_size <= all_states_size / 2


def test_unknown_scan_raises_settings_error():
    with pytest.raises(tcnjax.SettingsError, match="auto, sequential, parallel"):
        tcnjax.IndRNN(scan="fast")
