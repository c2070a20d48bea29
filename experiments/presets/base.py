"""The types that describe a preset."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import tcnjax


@dataclass(frozen=True)
class TrainOptions:
    """The arguments of `tcnjax.train` that are flags but not fields of `TrainSettings`.

    Attributes:
        augment: Whether to apply the task's data augmentation.
        time_budget: The maximum training time in seconds, or `None` for no limit.
    """

    augment: bool = False
    time_budget: float | None = None


@dataclass(frozen=True)
class Preset:
    """The default configuration of one model on one task.

    Attributes:
        model: The model, without a head.
        train_settings: The optimizer, schedule and other training settings.
        task_settings: Values that replace the defaults of the task's fields.
        train_options: The other arguments of `tcnjax.train`.
    """

    model: tcnjax.SequenceModel
    train_settings: tcnjax.TrainSettings
    task_settings: Mapping[str, Any] = field(default_factory=dict)
    train_options: TrainOptions = field(default_factory=TrainOptions)


PresetFactories = Mapping[str, Callable[[], Preset]]
"""For each model name, a function that builds its preset.

Presets are built on demand because matching a parameter count traces the model several times.
"""


def make_preset_factories(make_preset: Callable[[str], Preset]) -> PresetFactories:
    """Returns a factory for every model in `tcnjax.MODELS` that calls `make_preset(model_name)`."""
    return {model_name: partial(make_preset, model_name) for model_name in tcnjax.MODELS}
