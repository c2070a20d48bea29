"""Tests of the cost per step and the state size of a streaming TCN."""

import functools

import jax

from tests.helpers import make_normal_array
from tests.unit.models.tcn.tracing import (
    MNIST_TCN,
    find_convolutions,
    find_equations,
    get_variable_shapes,
)

X = make_normal_array(0, 1, 1, 1)


def test_single_step_uses_one_matrix_product_per_convolution():
    state = MNIST_TCN.apply({}, X, method="initial_state")
    apply_stream = functools.partial(MNIST_TCN.apply, method="stream")
    args = get_variable_shapes(MNIST_TCN, X), X, state
    products = find_equations("dot_general", apply_stream, *args)
    input_shapes = [product.invars[0].aval.shape for product in products]
    # The third product is the 1x1 skip projection of the first level.
    assert input_shapes == [(1, 7), (1, 7 * 25), (1, 1, 1), *[(1, 7 * 25)] * 14]
    assert not find_convolutions(apply_stream, *args)


def test_state_stores_only_inputs_within_each_kernel_span():
    state = MNIST_TCN.apply({}, X, method="initial_state")
    # Each of the 16 convolutions stores (kernel_size - 1) * dilation inputs and a write index. The
    # first has width 1, and the dilations of the others, of width 25, sum to 509.
    assert sum(leaf.size for leaf in jax.tree.leaves(state)) == 6 * (1 + 25 * 509) + 16
