"""One training run, configured by a preset and the command-line flags that override it."""

import argparse
import dataclasses
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import jax

import tcnjax
from experiments import provenance
from experiments.argument_parsing import (
    DataclassInstance,
    FlagParser,
    apply_overrides,
    get_field_arguments,
    require_choice,
)
from experiments.presets import find_preset
from experiments.presets.base import TrainOptions
from experiments.tasks import find_task
from experiments.tasks.base import LoadedTask, Task
from tcnjax.models.registry import get_model_spec
from tcnjax.validation import check_count

_FIELDS_EXCLUDED_FROM_OVERRIDES = ("seed", "scan", "microbatches")
"""A run's name includes `seed` separately. `scan` and `microbatches` only tune speed or memory."""


@dataclass(frozen=True)
class Experiment:
    """The resolved configuration of one run.

    Attributes:
        arguments: The parsed command line.
        overrides: The settings that differ from the preset's, other than `seed`, `scan` and
            `microbatches`.
        task: The task, with the overrides applied.
        model: The model, with the overrides applied.
        train_settings: The training settings, with the overrides applied.
        train_options: The other arguments of `tcnjax.train`, with the overrides applied.
    """

    arguments: argparse.Namespace
    overrides: dict[str, object]
    task: Task
    model: tcnjax.SequenceModel
    train_settings: tcnjax.TrainSettings
    train_options: TrainOptions

    @classmethod
    def from_command_line(cls, parser: FlagParser, argv: Sequence[str] | None) -> Self:
        """Resolves the preset that `argv` names, and applies the other flags to it.

        Args:
            parser: A parser from `make_run_parser`. This method adds one flag per setting of the
                preset to it.
            argv: The command-line arguments, or `None` for those of the process.

        Raises:
            SettingsError: If a flag is unknown or has an invalid value.
        """
        selection, _ = parser.parse_known_args(argv)
        task_key, task = find_task(selection.task)
        model_name = require_choice("model", selection.model, tcnjax.MODELS)
        preset = find_preset(selection.preset, task_key, model_name)
        task = dataclasses.replace(task, **preset.task_settings)
        defaults = (task, preset.model, preset.train_settings, preset.train_options)
        for settings in defaults:
            parser.add_dataclass_flags(settings)
        if "channels" in preset.model.settings:
            arguments = _parse_channel_arguments(parser, argv, preset.model)
        else:
            arguments = parser.parse_with_suggestions(argv)
        return cls(
            arguments=arguments,
            overrides=_find_overrides(defaults, arguments),
            task=apply_overrides(task, arguments),
            model=apply_overrides(preset.model, arguments),
            train_settings=apply_overrides(preset.train_settings, arguments),
            train_options=apply_overrides(preset.train_options, arguments),
        )

    @property
    def labels(self) -> dict[str, str]:
        """The names of the task, the model and the preset."""
        return {name: getattr(self.arguments, name) for name in ("task", "model", "preset")}

    @property
    def name(self) -> str:
        """`TASK-MODEL-PRESET-seedN`, plus a checksum of any overrides to keep names distinct."""
        name = f"{make_file_name(*self.labels.values())}-seed{self.train_settings.seed}"
        if not self.overrides:
            return name
        return f"{name}-{zlib.crc32(repr(self.overrides).encode()):08x}"

    @property
    def run_directory(self) -> Path:
        """The value of `--out`, or `runs/NAME` by default."""
        return self.arguments.out or Path("runs", self.name)

    @cached_property
    def loaded_task(self) -> LoadedTask:
        """The task's data and head factory, which are loaded on first access."""
        return self.task.load(self.arguments.data_dir, self.train_settings.seed)

    @property
    def head(self) -> tcnjax.Head:
        """The task's head on top of `model`."""
        return self.loaded_task.make_head(self.model)

    def train(self, run_directory: Path, *, evaluate_test_set: bool) -> tcnjax.TrainResult:
        """Trains the model or resumes its training, and records the run's provenance.

        Args:
            run_directory: The directory for checkpoints and results.
            evaluate_test_set: Whether to score the selected weights on the test set.

        Raises:
            SettingsError: If `--augment` is set and the task has no augmentation.
        """
        loaded_task = self.loaded_task
        if self.train_options.augment and loaded_task.augment is None:
            raise tcnjax.SettingsError(
                f"task {self.arguments.task} has no augmentation; remove --augment"
            )
        run_directory = run_directory.expanduser()
        was_finished = (run_directory / "result.json").exists()
        provenance_at_start = provenance.get_current_provenance()
        result = tcnjax.train(
            self.head,
            loaded_task.splits if evaluate_test_set else loaded_task.splits._replace(test=None),
            self.train_settings,
            folder=run_directory,
            parallel=self.arguments.parallel,
            time_budget=self.train_options.time_budget,
            augment=loaded_task.augment if self.train_options.augment else None,
            labels={**self.labels, **dataclasses.asdict(self.task), **loaded_task.labels},
        )
        if not was_finished and jax.process_index() == 0:
            provenance.write_provenance(run_directory, provenance_at_start)
        return result


def make_run_parser(description: str | None = None) -> FlagParser:
    """Returns a parser for the flags that do not depend on the preset. It has no `--help`."""
    parser = FlagParser("python -m experiments.run", description, add_help=False)
    parser.add_argument("--task")
    parser.add_argument("--model")
    parser.add_argument("--preset", default="paper")
    parser.add_argument(
        "--out", type=Path, help="the run directory; repeating the command resumes the run"
    )
    parser.add_argument(
        "--data-dir",
        type=Path,
        help="the dataset directory; default: TCNJAX_DATA, or else the user's cache directory",
    )
    parser.add_argument(
        "--parallel",
        choices=("jit", "pmap"),
        default="jit",
        help="how to distribute training over several devices",
    )
    return parser


def make_file_name(*components: str) -> str:
    """Joins `components` with hyphens, and replaces unsafe characters with underscores."""
    return "".join(
        character if character.isalnum() or character in "-_." else "_"
        for character in "-".join(components)
    )


def _parse_channel_arguments(
    parser: FlagParser, argv: Sequence[str] | None, model: tcnjax.SequenceModel
) -> argparse.Namespace:
    """Parses `argv`, and converts `--features` and `--layers` to the `channels` of `model`."""
    parser.add_argument("--features", type=int, help="sets the width of every level in --channels")
    parser.add_argument("--layers", type=int, help="sets the number of levels in --channels")
    arguments = parser.parse_with_suggestions(argv)
    if arguments.features is None and arguments.layers is None:
        return arguments
    if "channels" in arguments:
        raise tcnjax.SettingsError("pass either --channels or --features and --layers, not both")
    default_channels = model.settings["channels"]
    features = default_channels[-1] if arguments.features is None else arguments.features
    layers = len(default_channels) if arguments.layers is None else arguments.layers
    check_count("features", features)
    check_count("layers", layers)
    vars(arguments).update(get_model_spec(model).get_size_settings(features, layers))
    return arguments


def _find_overrides(
    defaults: Sequence[DataclassInstance], arguments: argparse.Namespace
) -> dict[str, object]:
    """Returns the arguments that differ from `defaults`.

    Run directories are named by a checksum of the result's `repr`, so its order and the types of
    its values must stay the same for existing runs to resume.
    """
    return {
        name: value
        for settings in defaults
        for name, value in get_field_arguments(settings, arguments).items()
        if name not in _FIELDS_EXCLUDED_FROM_OVERRIDES and value != getattr(settings, name)
    }
