"""A grid search on validation data, followed by test scores of the best point for several seeds."""

import itertools
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import tcnjax
from experiments.experiment import Experiment, make_run_parser
from experiments.provenance import read_provenance
from experiments.result_files import SweepResult, count_trained_steps, summarize_run

Flags = Sequence[str]
"""Command-line arguments, such as `["--clip", "1"]`."""


@dataclass(frozen=True)
class SweepConfig:
    """The configuration of a sweep over one task and one model.

    Attributes:
        run_flags: The flags of `experiments.run` that every run receives.
        seed_count: The number of seeds, counted from 0, that the best grid point is trained with.
        grid: The axes of the grid, each in the form "SETTING=A,B".
        search_budget: The time budget per grid point in seconds, or `None` for full runs.
        variant: The suffix of the result file's name.
        output_directory: The parent of the run directories.
        data_directory: The dataset directory, or `None` for the default.
    """

    run_flags: Flags
    seed_count: int
    grid: Sequence[str]
    search_budget: float | None
    variant: str
    output_directory: Path
    data_directory: str | None

    @property
    def command(self) -> str:
        """The command line that reproduces the sweep. It omits the directories, to be portable."""
        command = ["python", "-m", "experiments.sweep", *self.run_flags]
        command += ["--seeds", str(self.seed_count)]
        if self.grid:
            command += ["--grid", *self.grid]
        if self.search_budget:
            command += ["--search-budget", f"{self.search_budget:g}"]
        if self.variant:
            command += ["--variant", self.variant]
        return shlex.join(command)


def expand_grid(grid: Sequence[str]) -> list[Flags]:
    """Returns the flags of every point of `grid`.

    Args:
        grid: Axes in the form "SETTING=A,B". The values of a boolean setting are "on" and "off".

    Raises:
        SettingsError: If an axis has no values.

    Example:
        >>> expand_grid(["clip=1,5", "residual=off"])
        [['--clip', '1', '--no-residual'], ['--clip', '5', '--no-residual']]
    """
    axes = [_parse_axis(axis) for axis in grid]
    return [list(itertools.chain(*point)) for point in itertools.product(*axes)]


def run_sweep(config: SweepConfig) -> SweepResult:
    """Selects the best grid point on validation data, and scores it on the test set per seed.

    If the best point diverges in a full run, the next best is selected. Runs that already exist in
    `config.output_directory` are resumed.

    Raises:
        DataError: If the task has no test set.
        DivergedError: If every grid point diverges.
    """
    points = {shlex.join(flags): flags for flags in expand_grid(config.grid)}
    has_search = len(points) > 1
    search_results: dict[str, tuple[int, float] | None] = {}
    ranked_names = list(points)
    if has_search:
        search_results, ranked_names = _search_grid(config, points)

    for name in ranked_names:
        flags_by_seed = [[*points[name], "--seed", str(seed)] for seed in range(config.seed_count)]
        try:
            # Train every seed first, so that a point that diverges never uses the test set.
            for flags in flags_by_seed:
                _train_run(config, flags, evaluate_test_set=False)
        except tcnjax.DivergedError:
            if not has_search:
                raise
            search_results[name] = None
            continue
        runs = [_train_run(config, flags, evaluate_test_set=True) for flags in flags_by_seed]
        provenances = [read_provenance(run_directory) for _, run_directory in runs]
        results = [result for result, _ in runs]
        return SweepResult(
            command=config.command,
            commit=", ".join(sorted({provenance.commit for provenance in provenances})),
            hardware=", ".join(sorted({provenance.hardware for provenance in provenances})),
            metric=results[0].summary["metric"],
            parameter_count=results[0].summary["parameters"],
            runs=[summarize_run(result) for result in results],
            search_results=search_results,
            selected_flags=name,
            is_partial_corpus=results[0].summary.get("partial", False),
        )
    raise tcnjax.DivergedError("every point of the grid diverged; try lower learning rates")


def _parse_axis(axis: str) -> list[Flags]:
    """Returns the flags for each value of an axis in the form "SETTING=A,B"."""
    setting, _, values = axis.partition("=")
    if not values:
        raise tcnjax.SettingsError(f"--grid takes SETTING=A,B, as in clip=1,5; got {axis!r}")
    name = setting.replace("_", "-")
    boolean_flags = {"on": [f"--{name}"], "off": [f"--no-{name}"]}
    return [boolean_flags.get(value, [f"--{name}", *value.split()]) for value in values.split(",")]


def _search_grid(
    config: SweepConfig, points: Mapping[str, Flags]
) -> tuple[dict[str, tuple[int, float] | None], list[str]]:
    """Trains every point once, without the test set.

    Returns:
        The step count and validation score of each point, or `None` if it diverged; and the names
        of the points that did not diverge, from best to worst.
    """
    budget_flags = ["--time-budget", str(config.search_budget)] if config.search_budget else []
    search_results: dict[str, tuple[int, float] | None] = {}
    selection_losses: dict[str, float] = {}
    for name, flags in points.items():
        try:
            result, _ = _train_run(config, [*flags, *budget_flags], evaluate_test_set=False)
        except tcnjax.DivergedError:
            search_results[name] = None
            continue
        score = result.summary["valid"]
        search_results[name] = count_trained_steps(result.history[-1]), score
        selection_losses[name] = -score if result.summary["metric"] == "accuracy" else score
    return search_results, sorted(selection_losses, key=lambda name: selection_losses[name])


def _train_run(
    config: SweepConfig, extra_flags: Flags, *, evaluate_test_set: bool
) -> tuple[tcnjax.TrainResult, Path]:
    """Trains or resumes one run, and returns its result and its directory."""
    data_flags = ["--data-dir", config.data_directory] if config.data_directory else []
    experiment = Experiment.from_command_line(
        make_run_parser(), [*config.run_flags, *data_flags, *extra_flags]
    )
    if experiment.loaded_task.splits.test is None:
        raise tcnjax.DataError(
            f"task {experiment.arguments.task} has no test set; use experiments.run"
        )
    print(experiment.name, *extra_flags, file=sys.stderr)
    run_directory = config.output_directory / experiment.name
    return experiment.train(run_directory, evaluate_test_set=evaluate_test_set), run_directory
