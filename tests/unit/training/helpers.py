"""Small models, datasets and a reference loss for the tests of the trainer."""

import numpy as np
import optax

import tcnjax
from tests.helpers import make_normal_array

SMALL_TCN = tcnjax.TCN((4, 4), 3)

# A regression problem with one full batch per epoch, whose updates are easy to predict.
CONSTANT_TARGET_HEAD = tcnjax.ValueHead(tcnjax.TCN((3,), 2))
CONSTANT_TARGET_EXAMPLES = tcnjax.Examples(make_normal_array(0, 8, 3, 2), np.ones(8))
OPPOSITE_TARGET_EXAMPLES = tcnjax.Examples(CONSTANT_TARGET_EXAMPLES.x, -9 * np.ones(8))
"""A validation set whose loss increases during training on `CONSTANT_TARGET_EXAMPLES`."""
FULL_BATCH_SGD = tcnjax.TrainSettings(
    epochs=1, batch_size=8, optimizer="sgd", learning_rate=0.01, schedule="constant"
)


def train_on_constant_target(settings, valid=None, **options):
    """Calls `tcnjax.train` on `CONSTANT_TARGET_EXAMPLES`, with the validation set `valid`."""
    data = CONSTANT_TARGET_EXAMPLES, valid
    return tcnjax.train(CONSTANT_TARGET_HEAD, data, settings, quiet=True, **options)


def make_padded_examples(head, example_count, seed=0):
    """Returns examples for `head` with lengths from 1 to 9, and NaN as padding."""
    lengths = np.random.default_rng(seed).integers(1, 10, example_count)
    step_mask = (np.arange(9) < lengths[:, None])[..., None]
    x = np.where(step_mask, make_normal_array(seed, example_count, 9, 2), np.nan)
    y = 2 * x[..., :1] if head.per_step else (x[:, 0, 0] > 0).astype(int)
    return tcnjax.Examples(x, y, lengths)


def compute_reference_loss(head, variables, examples, train=False):
    """Returns the mean loss over `examples` as one batch, and the updated batch statistics."""
    outputs, batch_stats = head.apply(
        variables, examples.x, examples.lengths, train=train, mutable=["batch_stats"]
    )
    if head.per_step:
        losses = (outputs[examples.step_mask] - examples.y[examples.step_mask]) ** 2
    else:
        losses = optax.softmax_cross_entropy_with_integer_labels(outputs, examples.y)
    return losses.mean(), batch_stats
