"""Checks before training, for settings that would fail late or leak the targets to the model."""

import warnings

from tcnjax.data.batching import Source, get_sample_batch
from tcnjax.data.examples import Examples
from tcnjax.data.splits import Splits
from tcnjax.data.token_examples import TokenWindows
from tcnjax.errors import DataError, SettingsError
from tcnjax.models.heads import Head, TokenHead
from tcnjax.training.settings import TrainSettings


def check_examples(head: Head, examples: Source, split_name: str) -> None:
    """Checks that `head` can score `examples`. Error messages identify them by `split_name`.

    Raises:
        DataError: `examples` has the wrong type, or values that `head` does not accept.
        SettingsError: `head` is not a `Head`, or its context is longer than that of `examples`.
    """
    if not isinstance(head, Head):
        type_name = type(head).__name__
        raise SettingsError(
            f"head must be a tcnjax.Head, such as ClassHead({type_name}(...), 10); got {type_name}"
        )
    if not isinstance(examples, Source):
        raise DataError(
            f"the {split_name} examples must be tcnjax.Examples, got {type(examples).__name__}"
        )
    head_context = getattr(head, "context", 0)
    if isinstance(examples, TokenWindows) and head_context > examples.context:
        raise SettingsError(
            f"the head's context of {head_context} exceeds the {split_name} windows' context of "
            f"{examples.context}, so some tokens would never be scored"
        )
    if not isinstance(examples, Examples):  # Other sources are validated when they are built.
        return
    try:
        head.check_examples(examples.x, examples.y, examples.step_mask)
        if not examples.step_mask.any():
            raise DataError("lengths must include a positive value, but every length is 0")
    except DataError as error:
        raise DataError(f"in the {split_name} examples, {error}") from None


def check_training_inputs(head: Head, data: Splits, settings: TrainSettings) -> None:
    """Checks every split of `data`, and that `settings` are compatible with it and with `head`.

    Raises:
        DataError: A split fails `check_examples`, or its features differ from the training set's.
        SettingsError: `head`, `data` and `settings` are incompatible.
    """
    check_examples(head, data.train, "training")
    training_shape = _get_input_shape(data.train)
    for split_name, examples in (("validation", data.valid), ("test", data.test)):
        if examples is None:
            continue
        check_examples(head, examples, split_name)
        shape = _get_input_shape(examples)
        if shape[2:] != training_shape[2:]:
            raise DataError(
                f"x has shape {shape} in the {split_name} examples but {training_shape} in the "
                "training examples; the number of features must be equal"
            )
    if head.per_step and head.model.norm == "batch":
        raise SettingsError(
            "`norm='batch'` computes statistics over time, which leaks future steps into a "
            "per-step loss; set `norm='layer'`"
        )
    if settings.schedule == "plateau" and data.valid is None:
        raise SettingsError(
            "`schedule='plateau'` depends on the validation loss, but there is no validation set"
        )
    if settings.label_smoothing and head.loss != "softmax":
        raise SettingsError(
            f"`label_smoothing` requires the softmax loss, but the head's loss is {head.loss!r}"
        )


def warn_about_receptive_field(head: Head, data: Splits, steps_needed: int | None) -> None:
    """Warns if the receptive field is too short, or includes the tokens that are to be predicted.

    Args:
        head: The head to train.
        data: The splits.
        steps_needed: The required receptive field. None means the longest training sequence for a
            head that predicts once per sequence, and no requirement for a per-step head.
    """
    model = head.model
    if steps_needed is None and not head.per_step and isinstance(data.train, Examples):
        steps_needed = int(data.train.step_mask.sum(1).max())
    if steps_needed and model.lookback and model.lookback < steps_needed:
        warnings.warn(
            f"the receptive field is {model.lookback} steps but the task needs {steps_needed}, so "
            f"earlier steps have no effect; add levels, or use TCN.for_length({steps_needed})",
            stacklevel=3,
        )
    if isinstance(head, TokenHead) and not getattr(model, "causal", True):
        warnings.warn(
            "with causal=False the model reads later tokens, so it can tag tokens but cannot be "
            "used to predict the next one",
            stacklevel=3,
        )


def _get_input_shape(examples: Source) -> tuple[int, ...]:
    return (len(examples), *get_sample_batch(examples).x.shape[1:])
