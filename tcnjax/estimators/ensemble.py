"""An ensemble of trained networks, and its evaluation in batches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from tcnjax.models.heads import Head
from tcnjax.typing import AnyArray, ArrayNamespace, Params

PREDICTION_PRECISION = "highest"
"""Selects float32 matrix products. JAX's default is bfloat16 on a TPU, and TF32 on recent GPUs."""

HeadT = TypeVar("HeadT", bound=Head, covariant=True)
History = list[dict[str, float]]
"""The metrics of one training run, with one entry per epoch."""


@dataclass(frozen=True, eq=False)
class Ensemble(Generic[HeadT]):
    """One network architecture with several sets of trained variables.

    Attributes:
        head: The network.
        members: The variables of each member, on the default device. Empty before training.
        histories: The training history of each member.
        best_epochs: The epoch whose variables each member kept.
    """

    head: HeadT
    members: tuple[Params, ...] = ()
    histories: tuple[History, ...] = ()
    best_epochs: tuple[int, ...] = ()

    def apply(
        self, xp: ArrayNamespace, *inputs: AnyArray, **extras: AnyArray
    ) -> Float[AnyArray, "members batch ... outputs"]:
        """Returns the stacked outputs of all members, as an array of the namespace `xp`."""
        outputs = [apply_member(self.head, member, *inputs, **extras) for member in self.members]
        return xp.stack([xp.asarray(member_outputs) for member_outputs in outputs])


@partial(jax.jit, static_argnames="head")
def apply_member(
    head: Head, variables: Params, *inputs: AnyArray, **extras: AnyArray
) -> Float[Array, "batch ... outputs"]:
    """Applies `head` in inference mode, at `PREDICTION_PRECISION`."""
    with jax.default_matmul_precision(PREDICTION_PRECISION):
        return head.apply(variables, *inputs, **extras)  # type: ignore[arg-type, return-value]


def map_in_batches(
    function: Callable[[Int[np.ndarray, " batch"]], AnyArray], example_count: int, batch_size: int
) -> np.ndarray:
    """Calls `function` on batches of example indices, and concatenates the results.

    The last batch is padded with repeated indices, and the batch size is 1 if `example_count` is at
    most 2. `function` therefore receives at most two shapes, and compiles at most twice.
    """
    if example_count <= 2:
        batch_size = 1
    batch_count = -(-example_count // batch_size)
    batches = np.resize(np.arange(example_count), (batch_count, batch_size))
    return np.concatenate([function(indices) for indices in batches])[:example_count]
