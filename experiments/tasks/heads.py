"""The heads that tasks and presets share."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import flax.linen as nn
from jaxtyping import Array, Float, Int

import tcnjax

HeadFactory = Callable[[tcnjax.SequenceModel], tcnjax.Head]
"""A function that wraps a model in a head."""

PIANO_KEY_COUNT = 88
COPIED_DIGIT_COUNT = 10


class CopyHead(tcnjax.StepHead):
    """The head of the copy task, whose metric is the loss over all steps.

    Nearly all targets are the blank symbol 0, so accuracy over all steps is uninformative. The
    "recall" score is the accuracy on the copied digits alone.
    """

    outputs: int = 10
    loss: str = "softmax"
    metric: ClassVar[str] = "loss"  # type: ignore[misc]
    score_names: ClassVar[tuple[str, ...]] = ("loss", "recall")  # type: ignore[misc]

    @nn.nowrap
    def scores(
        self, outputs: Float[Array, "batch time outputs"], targets: Int[Array, "batch time"]
    ) -> dict[str, Float[Array, "batch time"]]:
        """Returns the loss and the recall per step. Recall is scaled to be averaged over time."""
        scores = super().scores(outputs, targets)
        steps_per_digit = targets.shape[1] / COPIED_DIGIT_COUNT
        return {
            "loss": scores["loss"],
            "recall": scores["accuracy"] * (targets > 0) * steps_per_digit,
        }


def make_class_head_factory(class_count: int) -> HeadFactory:
    """Returns a function that wraps a model in a `ClassHead` with `class_count` outputs."""
    return partial(tcnjax.ClassHead, outputs=class_count)


def make_music_head(model: tcnjax.SequenceModel) -> tcnjax.Head:
    """Wraps `model` in a head that predicts which piano keys are pressed at each step."""
    return tcnjax.StepHead(model, outputs=PIANO_KEY_COUNT, loss="sigmoid")
