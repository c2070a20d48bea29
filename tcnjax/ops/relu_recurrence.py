"""The element-wise ReLU recurrence of IndRNN and LTRNN-SFM: its operands and reference scan.

    h[t] = relu(drive[t] * carrier[t] + weight * h[t - 1] + bias)
    amplitudes[t] = the L2 norm of h[t] over its parts

`drive` is the projected input. In LTRNN-SFM the state has a real and an imaginary part per
frequency, and `carrier` holds the cosine and sine of each frequency's phase. In IndRNN the state
has one part and one frequency, and `carrier` is 1. A state is never negative.

`tcnjax.ops.relu_scan` selects between the reference scan and the tuned implementations.
"""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from tcnjax.ops.elementwise import hypot

ReluState = Float[Array, "parts batch frequencies features"]
Amplitudes = Float[Array, "time batch frequencies features"]


class RecurrenceTerms(NamedTuple):
    """The operands of the recurrence, which broadcast against a `ReluState` at each step.

    Attributes:
        weight: The element-wise recurrent weight.
        bias: The bias.
        drive: The projected input.
        carrier: The factor that modulates `drive`, per part and frequency.
        mask: Whether each step is valid. The state does not change at an invalid step.
    """

    weight: Float[Array, "1 1 frequencies features"]
    bias: Float[Array, "1 1 frequencies features"]
    drive: Float[Array, "time 1 batch 1 features"]
    carrier: Float[Array, "time parts #batch frequencies 1"]
    mask: Bool[Array, "time 1 #batch 1 #features"]


def make_recurrence_terms(
    drive: Float[Array, "time batch features"],
    carrier: Float[Array, "time parts #batch frequencies"],
    weight: Float[Array, "frequencies features"],
    bias: Float[Array, "frequencies features"],
    mask: Bool[Array, "time #batch"],
) -> RecurrenceTerms:
    """Inserts broadcast axes into the arguments, which `RecurrenceTerms` describes."""
    chex.assert_rank([drive, carrier, weight, bias, mask], [3, 4, 2, 2, 2])
    chex.assert_equal_shape_prefix([drive, carrier, mask], 1)
    return RecurrenceTerms(
        weight=weight[None, None],
        bias=bias[None, None],
        drive=drive[:, None, :, None],
        carrier=carrier[..., None],
        mask=mask[:, None, :, None, None],
    )


def scan_reference(state: ReluState, terms: RecurrenceTerms) -> tuple[Amplitudes, ReluState]:
    """Runs the recurrence from `state` with `lax.scan`.

    Returns:
        The amplitudes after each step of `terms`, and the final state.
    """

    def run_step(h: ReluState, inputs: tuple[Array, Array, Array]) -> tuple[ReluState, Array]:
        drive, carrier, mask = inputs
        h = jnp.where(mask, jax.nn.relu(drive * carrier + terms.bias + terms.weight * h), h)
        return h, compute_state_amplitude(h)

    final_state, amplitudes = lax.scan(run_step, state, (terms.drive, terms.carrier, terms.mask))
    return amplitudes, final_state


def compute_state_amplitude(state: Float[Array, "parts ..."]) -> Float[Array, "..."]:
    """Returns the L2 norm of a non-negative `state` over its first axis, of size 1 or 2."""
    return state[0] if len(state) == 1 else hypot(state[0], state[1])


def clip_straight_through(weight: Float[Array, "..."], bound: float) -> Float[Array, "..."]:
    """Clips `weight` to `[-bound, bound]`, with the gradient of the identity function.

    This straight-through gradient lets training move a weight that exceeds `bound` back into range.
    """
    detached_weight = lax.stop_gradient(weight)
    return jnp.clip(detached_weight, -bound, bound) + (weight - detached_weight)
