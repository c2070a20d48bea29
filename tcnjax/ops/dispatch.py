"""Selection of an implementation by the platform that a program is compiled for.

The selection happens at lowering, so an export or a cross-compilation gets the target's code on any
host. No other module of the library inspects a backend or a device's platform.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import jax
from jax import lax
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.interpreters import mlir
from jaxtyping import Array

Result = TypeVar("Result")

PLATFORM_KINDS = {"cpu": "cpu", "cuda": "gpu", "rocm": "gpu"}
"""Maps JAX's platform name to `Target.kind`. Any other platform, such as "tpu", is "other"."""


class Target(NamedTuple):
    """The compilation target of a program.

    Attributes:
        kind: The device type: "cpu", "gpu" or "other".
        is_partitioned: Whether XLA partitions the program across devices and inserts collectives.
    """

    kind: str
    is_partitioned: bool

    @property
    def is_single_cpu(self) -> bool:
        """Whether the target is a CPU and XLA does not partition the program."""
        return self.kind == "cpu" and not self.is_partitioned


def select_by_platform(default: Callable[[], Result], **branches: Callable[[], Result]) -> Result:
    """Returns the result of the branch for the platform that the program is compiled for.

    Every branch is traced and differentiated, and may save its own residuals. Code that is slow
    to trace belongs in an `Operation`, which traces only the target's implementation.

    Args:
        default: The branch for every platform that `branches` does not cover.
        **branches: The branches by `Target.kind`, passed as `cpu=` or `gpu=`. Their results must
            have the same structure, shapes and dtypes as the result of `default`.
    """
    branches_by_platform = {
        platform: branches[device_type]
        for platform, device_type in PLATFORM_KINDS.items()
        if device_type in branches
    }
    return lax.platform_dependent(default=default, **branches_by_platform)


def is_gpu(device: jax.Device) -> bool:
    """Returns whether programs for `device` use the GPU implementations."""
    return PLATFORM_KINDS.get(device.platform, device.platform) == "gpu"


def register_lowering(primitive: Primitive, lower: Callable[..., Array | Sequence[Array]]) -> None:
    """Registers a lowering rule that depends on the `Target`, for every platform.

    Args:
        primitive: The JAX primitive to lower.
        lower: A traceable function `(target, *operands, **params)` that computes the outputs of
            `primitive`.
    """

    def lower_for_platform(
        platform: str, context: mlir.LoweringRuleContext, *operands: object, **params: object
    ) -> Sequence[ir.Value]:
        target = Target(PLATFORM_KINDS.get(platform, "other"), _is_partitioned(context))
        rule = mlir.lower_fun(partial(lower, target), primitive.multiple_results)
        return rule(context, *operands, **params)

    mlir.register_lowering(primitive, partial(lower_for_platform, "other"))
    for platform in PLATFORM_KINDS:
        mlir.register_lowering(primitive, partial(lower_for_platform, platform), platform)


def _is_partitioned(context: mlir.LoweringRuleContext) -> bool:
    axis_context = context.module_context.axis_context
    if isinstance(axis_context, mlir.SPMDAxisContext):  # Inside `shard_map` or `pmap`.
        axis_sizes = axis_context.mesh.shape
        automatic_axes = axis_sizes.keys() - axis_context.manual_axes
        return any(axis_sizes[name] > 1 for name in automatic_axes)
    return axis_context.num_devices > 1
