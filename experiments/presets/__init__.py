"""The registry of presets. A preset defines a model and its training settings for one task."""

from collections.abc import Mapping

from experiments.argument_parsing import require_choice
from experiments.presets import best, language, ltrnn_paper, tcn_paper
from experiments.presets.base import Preset, PresetFactories
from tcnjax import SettingsError

PRESETS: dict[str, Mapping[str, PresetFactories]] = {
    "paper": {**tcn_paper.PRESETS, **language.PAPER_PRESETS, **ltrnn_paper.PRESETS},
    "small": language.SMALL_PRESETS,
    "best": best.PRESETS,
}
"""The functions that build the presets, indexed as `PRESETS[preset][task][model]`."""


def find_preset(name: str, task: str, model: str) -> Preset:
    """Returns the preset `name` for the task key `task` and the model name `model`.

    Raises:
        SettingsError: If the preset is unknown, or is not defined for this task and model.
    """
    presets_by_task = PRESETS[require_choice("preset", name, PRESETS)]
    message = f"preset {name} is not defined for {model} on {task}"
    if task not in presets_by_task:
        raise SettingsError(f"{message}; its tasks are {', '.join(presets_by_task)}")
    presets_by_model = presets_by_task[task]
    if model not in presets_by_model:
        raise SettingsError(f"{message}; its models there are {', '.join(presets_by_model)}")
    return presets_by_model[model]()
