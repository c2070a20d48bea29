"""Autoregressive sampling of tokens or binary frames from a next-step head."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, PRNGKeyArray, PyTree, Shaped

from tcnjax.errors import DataError, SettingsError
from tcnjax.models.heads import Head, TokenHead
from tcnjax.models.typing import ModelState
from tcnjax.typing import Params
from tcnjax.validation import check_count, check_positive

_SamplerCarry = tuple[Array, ModelState]
"""The logits of the next step, and the streaming state."""


def generate(
    head: Head,
    variables: Params,
    prompt: Shaped[ArrayLike, "batch time ..."],
    steps: int,
    *,
    temperature: float = 1.0,
    seed: int = 0,
) -> Shaped[np.ndarray, "batch steps ..."]:
    """Samples a continuation of `prompt`, feeding each sample back as the next input.

    Args:
        head: A `TokenHead`, or a `StepHead` with `loss="sigmoid"`.
        variables: The head's variables.
        prompt: Tokens of shape `[batch, time]`, or frames of shape `[batch, time, outputs]`.
        steps: The number of steps to generate.
        temperature: The divisor of the logits. 0 selects the most likely outcome.
        seed: The random seed.

    Returns:
        Tokens of shape `[batch, steps]`, or frames of zeros and ones of shape
        `[batch, steps, outputs]`. The prompt is not included.

    Raises:
        SettingsError: If the head cannot generate, or `steps`, `temperature` or `seed` is invalid.
        DataError: If the prompt is empty or does not match the head.

    Example:
        >>> import jax, numpy as np, tcnjax
        >>> head, prompt = tcnjax.TokenHead(tcnjax.RNN(8), outputs=5), np.array([[1, 2, 3]])
        >>> tcnjax.generate(head, head.init(jax.random.key(0), prompt), prompt, steps=4).shape
        (1, 4)
    """
    if not (isinstance(head, TokenHead) or (head.per_step and head.loss == "sigmoid")):
        raise SettingsError(
            'head must be a TokenHead, or a StepHead with loss="sigmoid"; '
            f'got a {type(head).__name__} with loss="{head.loss}"'
        )
    check_count("steps", steps)
    check_count("seed", seed, minimum=0)
    check_positive("temperature", temperature, allow_zero=True)
    prompt = _convert_prompt(head, prompt)
    keys = jax.random.split(jax.random.key(seed), steps)
    return np.asarray(_sample_continuation(head, variables, prompt, keys, temperature))


def _convert_prompt(head: Head, prompt: ArrayLike) -> np.ndarray:
    """Validates `prompt` for `head`, and returns it as integer tokens or float32 frames."""
    prompt = np.asarray(prompt)
    if prompt.ndim < 2 or not prompt.size:
        raise DataError(
            f"prompt must have shape [batch, time, ...] with at least one step, got {prompt.shape}"
        )
    if isinstance(head, TokenHead):
        head.validate_tokens(prompt, None)
        return prompt
    if prompt.shape[2:] != (head.outputs,):
        raise DataError(
            f"prompt must have shape [batch, time, {head.outputs}] for this head, "
            f"got {prompt.shape}"
        )
    return prompt.astype(np.float32)


@partial(jax.jit, static_argnames="head")
def _sample_continuation(
    head: Head, variables: Params, prompt: Array, keys: PRNGKeyArray, temperature: Array
) -> Array:
    def predict_next_step(x: Array, state: ModelState) -> _SamplerCarry:
        outputs: PyTree = head.apply(variables, x, state, method="stream")
        logits, state = outputs
        return logits[:, -1], state

    def sample_step(carry: _SamplerCarry, key: PRNGKeyArray) -> tuple[_SamplerCarry, Array]:
        logits, state = carry
        # Multiplying the noise by `temperature`, instead of dividing the logits, allows 0.
        if head.loss == "softmax":
            sample = (logits + temperature * jax.random.gumbel(key, logits.shape)).argmax(-1)
        else:
            noisy_logits = logits + temperature * jax.random.logistic(key, logits.shape)
            sample = (noisy_logits > 0).astype(jnp.float32)
        return predict_next_step(sample[:, None], state), sample

    _, samples = lax.scan(sample_step, predict_next_step(prompt, None), keys)
    return samples.swapaxes(0, 1)
