"""The copy memory problem: reproduce ten digits after a long delay."""

import numpy as np

from tcnjax.data.examples import Examples
from tcnjax.data.splits import Splits
from tcnjax.validation import check_count

_DIGIT_COUNT = 10
_RECALL_MARKER = 9
_EVALUATION_EXAMPLE_COUNT = 1000


def copy(length: int = 1000, examples: int = 10_000) -> Splits:
    """Generates the copy memory problem, with fixed seeds.

    The input is one unscaled channel: ten digits from 1 to 8, `length - 1` zeros, and eleven nines.
    The target is zero until the last ten steps, which repeat the digits. A model without memory
    has a mean loss of at least `10 ln 8 / (length + 20)`.

    Args:
        length: The delay. A sequence has `length + 20` steps.
        examples: The number of training examples.

    Returns:
        The training split, 1,000 validation examples and 1,000 test examples. `x` has shape
        `[examples, length + 20, 1]`, and the class labels `y` have shape `[examples, length + 20]`.

    Raises:
        SettingsError: `length` or `examples` is not a positive integer.

    Example:
        >>> import tcnjax
        >>> train = tcnjax.datasets.copy(length=5, examples=100).train
        >>> train.x.shape, train.y.shape
        ((100, 25, 1), (100, 25))
    """
    check_count("length", length)
    check_count("examples", examples)
    return Splits(
        train=_generate_examples(examples, length, seed=0),
        valid=_generate_examples(_EVALUATION_EXAMPLE_COUNT, length, seed=1),
        test=_generate_examples(_EVALUATION_EXAMPLE_COUNT, length, seed=2),
    )


def _generate_examples(example_count: int, delay: int, seed: int) -> Examples:
    digits = np.random.RandomState(seed).randint(1, _RECALL_MARKER, (example_count, _DIGIT_COUNT))
    shape = (example_count, delay + 2 * _DIGIT_COUNT)
    x = np.zeros(shape, np.float32)
    x[:, :_DIGIT_COUNT] = digits
    x[:, -_DIGIT_COUNT - 1 :] = _RECALL_MARKER
    y = np.zeros(shape, np.int32)
    y[:, -_DIGIT_COUNT:] = digits
    return Examples(x[..., None], y)
