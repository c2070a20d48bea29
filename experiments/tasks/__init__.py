"""The registry of tasks. A task defines a dataset and the head that is trained on it."""

from experiments.argument_parsing import require_choice
from experiments.tasks import language, recordings, sequences
from experiments.tasks.base import Task
from experiments.tasks.tfds import TFDSTask

TFDS_PREFIX = "tfds:"
TFDS_TASK_KEY = f"{TFDS_PREFIX}NAME"
"""The key in `TASKS` and in the presets that stands for any dataset of tensorflow-datasets."""

LANGUAGE_TASKS: dict[str, language.LanguageTask] = {
    "ptb_word": language.PTBWordTask(),
    "ptb_char": language.PTBCharacterTask(),
    "wikitext103": language.WikiText103Task(),
    "lambada": language.LambadaTask(),
    "text8": language.Text8Task(),
}
TASKS: dict[str, Task] = {
    "adding": sequences.AddingTask(),
    "copy": sequences.CopyTask(),
    "smnist": sequences.SequentialMNISTTask(),
    "pmnist": sequences.PermutedMNISTTask(),
    "jsb": sequences.JSBTask(),
    "nottingham": sequences.NottinghamTask(),
    **LANGUAGE_TASKS,
    "digits": recordings.DigitsTask(),
    "har": recordings.HARTask(),
    "gesture": recordings.GestureTask(),
    "nstep": recordings.NStepForecastTask(),
    TFDS_TASK_KEY: TFDSTask(),
}


def find_task(name: str | None) -> tuple[str, Task]:
    """Returns the key in `TASKS` and the task for `name`, which is the value of `--task`.

    Raises:
        SettingsError: If `name` is missing or unknown.
    """
    if name and name.startswith(TFDS_PREFIX):
        return TFDS_TASK_KEY, TFDSTask(name.removeprefix(TFDS_PREFIX))
    key = require_choice("task", name, TASKS)
    return key, TASKS[key]
