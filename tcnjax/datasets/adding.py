"""The adding problem: predict the sum of two marked values in a long sequence."""

import numpy as np
from jaxtyping import Float

from tcnjax.data.examples import Examples
from tcnjax.data.splits import Splits
from tcnjax.validation import check_count

_EVALUATION_EXAMPLE_COUNT = 1000
_AUGMENTATION_PROBABILITY = 0.25


def adding(length: int = 600, examples: int = 50_000) -> Splits:
    """Generates the adding problem, with fixed seeds.

    Channel 0 holds values drawn from U(0, 1). Channel 1 is 1 at two steps and 0 elsewhere. The
    target is the sum of the two marked values. The best constant prediction has an MSE of 1/6.

    Args:
        length: The number of time steps.
        examples: The number of training examples.

    Returns:
        The training split, 1,000 validation examples and 1,000 test examples. `x` has shape
        `[examples, length, 2]` and `y` has shape `[examples]`.

    Raises:
        SettingsError: `length` is not an integer of at least 2, or `examples` is not a positive
            integer.

    Example:
        >>> import tcnjax
        >>> tcnjax.datasets.adding(length=20, examples=100).train.x.shape
        (100, 20, 2)
    """
    check_count("length", length, minimum=2)
    check_count("examples", examples)
    return Splits(
        train=_generate_examples(examples, length, seed=0),
        valid=_generate_examples(_EVALUATION_EXAMPLE_COUNT, length, seed=1),
        test=_generate_examples(_EVALUATION_EXAMPLE_COUNT, length, seed=2),
    )


def move_marks(
    x: Float[np.ndarray, "batch time 2"],
    y: Float[np.ndarray, " batch"],
    random: np.random.Generator,
) -> tuple[Float[np.ndarray, "batch time 2"], Float[np.ndarray, " batch"]]:
    """Augments a batch of the adding problem, for `train(augment=...)`.

    Each sequence is rotated with probability 1/4, so that one marked step lies at a log-uniform
    distance from the end. The sum is unchanged. A model learns such short dependencies quickly,
    which helps it to learn the long ones.

    Args:
        x: The inputs, of shape `[batch, time, 2]`.
        y: The targets, of shape `[batch]`.
        random: The random number generator.

    Returns:
        An augmented copy of `x`, and `y` unchanged.
    """
    x, length = x.copy(), x.shape[1]
    for index in np.flatnonzero(random.random(len(x)) < _AUGMENTATION_PROBABILITY):
        marked_step = random.choice(np.flatnonzero(x[index, :, 1]))
        distance_from_end = int(length ** random.random())
        x[index] = np.roll(x[index], length - distance_from_end - marked_step, axis=0)
    return x, y


def _generate_examples(example_count: int, length: int, seed: int) -> Examples:
    rng = np.random.RandomState(seed)
    x = np.zeros((example_count, length, 2), np.float32)
    x[..., 0] = rng.random_sample((example_count, length))
    first_marks = rng.randint(length, size=example_count)
    second_marks = (first_marks + rng.randint(1, length, size=example_count)) % length
    x[np.arange(example_count), first_marks, 1] = 1
    x[np.arange(example_count), second_marks, 1] = 1
    return Examples(x, (x[..., 0] * x[..., 1]).sum(1))
