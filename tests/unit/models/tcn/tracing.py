"""Helpers that inspect the operations of a traced TCN."""

import jax

import tcnjax
from tests.helpers import iterate_equations

MNIST_TCN = tcnjax.TCN(channels=(25,) * 8, kernel_size=7)
"""The TCN paper's model for sequential MNIST."""


def find_equations(primitive_name, function, *args):
    """Returns the equations of one primitive in the jaxpr of `function(*args)`, in order."""
    equations = iterate_equations(jax.make_jaxpr(function)(*args).jaxpr)
    return [equation for equation in equations if equation.primitive.name == primitive_name]


def find_convolutions(function, *args):
    """Returns the convolution equations in the jaxpr of `function(*args)`, in order."""
    return find_equations("conv_general_dilated", function, *args)


def get_variable_shapes(module, x):
    """Returns the shapes and dtypes of the variables of `module` for the input `x`."""
    return jax.eval_shape(module.init, jax.random.key(0), x)
