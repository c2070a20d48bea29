"""Mean scores over a dataset, in which every prediction counts exactly once."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import TypeAlias

import jax
import numpy as np

from tcnjax.data.batching import Batch, Source, make_batch_indices
from tcnjax.data.examples import Examples
from tcnjax.models.heads import Head
from tcnjax.training.buckets import run_in_bucket
from tcnjax.training.devices import DevicePlacement, sum_across_devices
from tcnjax.training.preflight import check_examples
from tcnjax.training.totals import (
    Totals,
    accumulate_totals,
    compute_local_totals,
    compute_mean_scores,
)
from tcnjax.typing import Params
from tcnjax.validation import check_count

Scorer: TypeAlias = Callable[[Params, Source], dict[str, float]]
"""Maps `(variables, examples)` to the mean scores by name."""


def evaluate(
    head: Head, variables: Params, examples: Examples, batch_size: int = 64, parallel: str = "jit"
) -> dict[str, float]:
    """Computes the mean loss and metric of `head` over `examples`, on this host's devices.

    Args:
        head: The head to evaluate.
        variables: The head's Flax variables, such as `TrainResult.variables`.
        examples: The examples to score. Each counts once, for any batch size and device count.
        batch_size: The number of examples per batch, summed over all devices.
        parallel: "jit" shards each batch under `jax.jit`, and "pmap" uses `jax.pmap`.

    Returns:
        The scores by name: "loss", and the head's metric, such as "accuracy" or "mse".

    Raises:
        DataError: The inputs or targets do not have the shape, dtype or range that `head` requires.
        SettingsError: `head` is not a `Head`, or `batch_size` or `parallel` is invalid.

    Example:
        >>> import jax
        >>> import numpy as np
        >>> import tcnjax
        >>> examples = tcnjax.Examples(np.ones((8, 3, 2), np.float32), np.arange(8) % 2)
        >>> head = tcnjax.ClassHead(tcnjax.TCN((4,), 2), 2)
        >>> variables = head.init(jax.random.key(0), examples.x)
        >>> tcnjax.evaluate(head, variables, examples)["accuracy"]
        0.5
    """
    check_count("batch_size", batch_size)
    check_examples(head, examples, "evaluation")
    placement = DevicePlacement(parallel, tuple(jax.local_devices()))
    return make_scorer(head, batch_size, placement)(variables, examples)


@lru_cache(maxsize=16)
def make_scorer(
    head: Head, batch_size: int, placement: DevicePlacement, bucket_lengths: tuple[int, ...] = ()
) -> Scorer:
    """Returns a `Scorer`. The result is cached, so that equal arguments compile once.

    Args:
        head: The head to evaluate.
        batch_size: The number of examples per batch, summed over all devices.
        placement: The devices to run on.
        bucket_lengths: The lengths to which a batch is truncated if all its sequences fit.
    """

    @cache
    def compile_for_context(context: int) -> Callable[..., Totals]:
        # If the examples have more unscored leading steps than the head, skip those outputs too.
        has_shorter_context = getattr(head, "context", context) < context
        scoring_head = head.clone(context=context) if has_shorter_context else head
        return placement.compile_function(partial(_score_batch, scoring_head, bucket_lengths))

    def score_examples(variables: Params, examples: Source) -> dict[str, float]:
        indices = make_batch_indices(np.arange(len(examples)), batch_size, len(placement.devices))
        variables = placement.replicate_tree(variables)
        score_batch = compile_for_context(getattr(examples, "context", 0))
        batches = (
            placement.shard_batch(examples.gather(rows), axis=0)
            for rows in placement.select_local_rows(indices)
        )
        totals = accumulate_totals(score_batch(variables, batch) for batch in batches)
        return head.summarize_scores(compute_mean_scores(totals))

    return score_examples


def _score_batch(
    head: Head,
    bucket_lengths: tuple[int, ...],
    variables: Params,
    batch: Batch,
    axis_name: str | None,
) -> Totals:
    compute_totals = partial(compute_local_totals, head, variables, axis_name=axis_name)
    totals, _ = run_in_bucket(compute_totals, bucket_lengths, head, batch, axis_name)
    return sum_across_devices(totals, axis_name)
