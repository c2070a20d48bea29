"""Counting of the floating-point operations in a benchmark step."""

import math

import jax
from jax.extend.core import Jaxpr, JaxprEqn, Literal, Var

from experiments.bench.cases import BenchmarkCase
from experiments.bench.implementations.tcnjax_step import make_step_program


def count_flops(case: BenchmarkCase) -> float:
    """Returns the operation count of the matrix products and convolutions in one tcnjax step."""
    program = make_step_program(case)
    return _count_jaxpr_flops(jax.make_jaxpr(program.function)(program.state, program.inputs).jaxpr)


def _count_jaxpr_flops(jaxpr: Jaxpr) -> float:
    return sum(
        _count_primitive_flops(equation) + _count_nested_flops(equation) for equation in jaxpr.eqns
    )


def _count_primitive_flops(equation: JaxprEqn) -> float:
    """Counts a multiplication and an addition for each term of each output element."""
    if equation.primitive.name not in ("dot_general", "conv_general_dilated"):
        return 0.0
    lhs_shape, rhs_shape, output_shape = map(_get_shape, [*equation.invars, *equation.outvars])
    dimension_numbers = equation.params["dimension_numbers"]
    if equation.primitive.name == "dot_general":
        (contracted_axes, _), _ = dimension_numbers
        terms_per_output = math.prod(lhs_shape[axis] for axis in contracted_axes)
    else:
        output_channel_axis = dimension_numbers.rhs_spec[0]
        terms_per_output = math.prod(rhs_shape) // rhs_shape[output_channel_axis]
    return 2 * math.prod(output_shape) * terms_per_output


def _count_nested_flops(equation: JaxprEqn) -> float:
    """Counts the operations in the bodies of a call, a scan or a conditional.

    The branches of a conditional are averaged. For a dispatch by platform, only the CPU branch or
    the default branch counts.
    """
    nested_values = equation.params
    if platforms_by_branch := equation.params.get("branches_platforms"):
        branch_index = next(
            index
            for index, platforms in enumerate(platforms_by_branch)
            if not platforms or "cpu" in platforms
        )
        nested_values = equation.params["branches"][branch_index]
    bodies = [leaf for leaf in jax.tree.leaves(nested_values) if hasattr(leaf, "eqns")]
    if not bodies:
        return 0.0
    iteration_count = equation.params.get("length", 1)
    return iteration_count * sum(map(_count_jaxpr_flops, bodies)) / len(bodies)


def _get_shape(operand: Var | Literal) -> tuple[int, ...]:
    assert isinstance(operand.aval, jax.core.ShapedArray)
    return operand.aval.shape
