"""Assertions on one model that are shared by the tests of the CPU and GPU implementations."""

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from tests import reference_equations
from tests.helpers import (
    assert_close,
    get_devices,
    make_normal_array,
    make_random_variables,
    to_float64,
)
from tests.unit.models.cases import (
    FULL_LENGTHS,
    LENGTHS,
    X,
    compute_vjp,
    get_variables,
    is_causal,
    make_cotangent,
    stream_chunk,
)

DERIVATIVE_X = make_normal_array(1, 3, 19, 2)
DERIVATIVE_LENGTHS = np.array([19, 7, 0], np.int32)


def assert_vjp_matches_reference(model, method, lengths, y, gradients, train=False):
    """Compares `y` and `gradients`, the result of `compute_vjp` for `X`, with the reference.

    Each leaf's gradient is compared with a float64 central difference along a random direction.
    """
    variables, cotangent = to_float64(get_variables(model)), make_cotangent(model, method)
    leaves, structure = jax.tree.flatten((variables["params"], to_float64(X)))

    def compute_reference(leaves):
        params, x = jax.tree.unflatten(structure, leaves)
        y = reference_equations.compute_outputs(
            model, variables | {"params": params}, x, lengths, train
        )
        return y if method == "__call__" else reference_equations.take_last_outputs(y, lengths)

    assert_close(y, compute_reference(leaves), 5e-5)
    for index, (path, gradient) in enumerate(jax.tree.leaves_with_path(gradients)):
        direction = to_float64(make_normal_array(index, *gradient.shape))
        y_plus, y_minus = (
            compute_reference(
                [*leaves[:index], leaves[index] + step_size * direction, *leaves[index + 1 :]]
            )
            for step_size in (1e-7, -1e-7)
        )
        expected_derivative = ((y_plus - y_minus) * cotangent).sum() / 2e-7
        error = abs((to_float64(gradient) * direction).sum() - expected_derivative)
        assert error < 2e-4 * max(np.linalg.norm(gradient), 1), jax.tree_util.keystr(path)


def assert_derivatives_match_reference(model):
    """Compares first and second directional derivatives with float64 central differences.

    The direction spans the variables and the inputs. Forward and reverse mode are both checked.
    """
    point = make_random_variables(model, 2), DERIVATIVE_X
    direction = jax.tree.map(lambda leaf: 0.3 * make_normal_array(leaf.size, *leaf.shape), point)

    def compute_loss(point):
        return (model.apply(*point, DERIVATIVE_LENGTHS) ** 2).sum()

    def project_on_direction(gradient):
        return sum(jax.tree.leaves(jax.tree.map(jnp.vdot, gradient, direction)))

    @jax.jit
    def compute_derivatives(point):
        compute_gradient = jax.grad(compute_loss)
        gradient, forward_over_reverse = jax.jvp(compute_gradient, (point,), (direction,))
        reverse_over_reverse = jax.grad(lambda p: project_on_direction(compute_gradient(p)))(point)
        _, forward_derivative = jax.jvp(compute_loss, (point,), (direction,))
        return (
            [forward_derivative, project_on_direction(gradient)],
            list(map(project_on_direction, (forward_over_reverse, reverse_over_reverse))),
        )

    def compute_reference_loss(step_size):
        variables, x = jax.tree.map(
            lambda leaf, delta: leaf + step_size * delta, to_float64(point), to_float64(direction)
        )
        y = reference_equations.compute_outputs(model, variables, x, DERIVATIVE_LENGTHS)
        return (y**2).sum()

    loss_minus, loss, loss_plus = map(compute_reference_loss, (-1e-5, 0, 1e-5))
    first_derivatives, second_derivatives = compute_derivatives(point)
    assert_close(first_derivatives, [(loss_plus - loss_minus) / 2e-5] * 2, 2e-4)
    assert_close(second_derivatives, [(loss_plus - 2 * loss + loss_minus) / 1e-10] * 2, 2e-3)


def assert_stream_gradients_match_reference(model):
    """Checks that gradients propagate through the state between two streamed chunks."""

    def stream_two_chunks(params, x):
        first_y, state = model.apply({"params": params}, x[:, :7], method="stream")
        second_y, _ = model.apply({"params": params}, x[:, 7:], state, method="stream")
        return jnp.concatenate([first_y, second_y], axis=1)

    @jax.jit
    def compute_outputs_and_gradients(params, x):
        y, apply_vjp = jax.vjp(stream_two_chunks, params, x)
        return y, apply_vjp(make_cotangent(model, "__call__"))

    y, gradients = compute_outputs_and_gradients(get_variables(model)["params"], X)
    assert_vjp_matches_reference(model, "__call__", FULL_LENGTHS, y, gradients)


def assert_vmap_and_pmap_match_batch(model):
    """Checks that mapping over single rows gives the outputs and gradients of the full batch."""
    cotangent = make_cotangent(model, "last")
    y, (params_gradient, x_gradient) = compute_vjp(model, "last", X, LENGTHS)

    def compute_row_vjp(x, lengths, cotangent):
        return compute_vjp(model, "last", x, lengths, cotangent)

    # The leading axes are 2 devices, 2 vmapped rows per device, and a batch of 1.
    rows = [array.reshape(2, 2, 1, *array.shape[1:]) for array in (X, LENGTHS, cotangent)]
    results = jax.pmap(jax.vmap(compute_row_vjp), devices=get_devices(2))(*rows)
    row_y, (row_params_gradients, row_x_gradients) = jax.tree.map(np.asarray, results)
    assert_close((row_y.reshape(y.shape), row_x_gradients.reshape(X.shape)), (y, x_gradient))
    summed_gradient = jax.tree.map(lambda gradient: gradient.sum((0, 1)), row_params_gradients)
    assert_close(summed_gradient, params_gradient, 1e-4)


def assert_sharding_and_remat_preserve_gradients(model):
    """Checks the gradient under an explicit mesh, `shard_map` and `nn.remat`."""
    variables, cotangent = get_variables(model), make_cotangent(model, "last")
    _, (expected, _) = compute_vjp(model, "last", X, LENGTHS)

    def compute_loss(variables, x, lengths, cotangent, model=model):
        return (model.apply(variables, x, lengths, False, method="last") * cotangent).sum()

    mesh = jax.make_mesh((2,), ("rows",), (jax.sharding.AxisType.Explicit,))
    row_spec = jax.P("rows")
    batch = jax.device_put((X, LENGTHS, cotangent), jax.NamedSharding(mesh, row_spec))
    compute_sharded_loss = jax.shard_map(
        lambda *args: jax.lax.psum(compute_loss(*args), "rows"),
        in_specs=(jax.P(), row_spec, row_spec, row_spec),
        out_specs=jax.P(),
        mesh=mesh,
    )
    with jax.set_mesh(mesh):
        gradients = [
            jax.jit(jax.grad(loss_function))(variables, *batch)
            for loss_function in (compute_loss, compute_sharded_loss)
        ]
        y, state = stream_chunk(model, batch[0], None)
    assert y.sharding.spec[0] == jax.tree.leaves(state)[0].sharding.spec[0] == "rows"
    remat_model = nn.remat(type(model), static_argnums=(3,), methods=["last"])(**model.settings)
    gradients.append(jax.grad(compute_loss)(variables, X, LENGTHS, cotangent, remat_model))
    assert_close(gradients, [{"params": expected}] * 3)


def assert_bfloat16_keeps_full_precision_state(model):
    """Checks that bfloat16 applies to the outputs, but not to the state or the gradients."""
    cotangent = make_cotangent(model, "__call__").astype(jnp.bfloat16)
    bfloat16_model = model.clone(dtype=jnp.bfloat16)
    y, (params_gradient, _) = compute_vjp(bfloat16_model, "__call__", X, LENGTHS, cotangent)
    float32_y, _ = compute_vjp(model, "__call__", X, LENGTHS)
    assert y.dtype == jnp.bfloat16
    assert 0 < np.linalg.norm(to_float64(y) - float32_y) < 0.05 * np.linalg.norm(float32_y)
    chex.assert_tree_all_finite(params_gradient)
    chex.assert_trees_all_equal_dtypes(params_gradient, get_variables(model)["params"])
    if is_causal(model):
        y, state = jax.eval_shape(lambda x: stream_chunk(model, x, None), X.astype(jnp.bfloat16))
        assert y.dtype == jnp.bfloat16
        state_dtypes = {leaf.dtype.name for leaf in jax.tree.leaves(state)}
        assert state_dtypes <= {"float32", "complex64", "int32", "uint32"}
