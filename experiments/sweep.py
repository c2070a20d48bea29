"""Selects settings on validation data, then scores them on the test set for several seeds.

Other flags are passed to every run, as for `experiments.run`. Repeating the command resumes it.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import filelock
import jax

import tcnjax
from experiments.argument_parsing import (
    DATASET_OPTION_NAMES,
    FlagParser,
    get_flag_name,
    parse_path,
    require_choice,
)
from experiments.experiment import Experiment, make_run_parser
from experiments.grid_search import Flags, SweepConfig, expand_grid, run_sweep
from experiments.result_files import (
    RESULTS_DIRECTORY,
    SweepResult,
    get_result_path,
    read_result,
    write_result,
)
from experiments.studies import STUDIES
from tcnjax.cli.error_handling import run_with_error_handling
from tcnjax.validation import check_count


@dataclass(frozen=True)
class SweepDirectories:
    """The directories that all sweeps of one command use.

    Attributes:
        output: The parent of the run directories.
        results: The directory of the result files.
        data: The dataset directory, or `None` for the default.
    """

    output: Path
    results: Path
    data: str | None


def main(argv: Sequence[str] | None = None) -> None:
    """Runs the command with the arguments `argv`, or with those of the process by default."""
    arguments, run_flags = _make_command_parser().parse_known_args(argv)
    default_results = RESULTS_DIRECTORY if arguments.study else arguments.out
    directories = SweepDirectories(
        arguments.out, arguments.results or default_results, arguments.data_dir
    )
    if arguments.study:
        _run_studies(arguments, run_flags, directories)
    else:
        _sweep_models(arguments, run_flags, directories)


def _make_sweep_parser() -> FlagParser:
    """Returns a parser for the flags that define a sweep, which are also those of a study."""
    parser = FlagParser("python -m experiments.sweep", __doc__)
    parser.add_argument("--task")
    parser.add_argument("--model", nargs="+")
    parser.add_argument("--preset", default="paper")
    parser.add_argument("--seeds", type=int, default=1, help="the number of seeds, counted from 0")
    parser.add_argument(
        "--grid",
        nargs="+",
        default=[],
        metavar="SETTING=A,B",
        help="the values to compare; each combination is trained with seed 0",
    )
    parser.add_argument(
        "--search-budget", type=float, metavar="SECONDS", help="the time budget per grid point"
    )
    parser.add_argument("--variant", default="", help="a suffix for the result file's name")
    return parser


def _make_command_parser() -> FlagParser:
    parser = _make_sweep_parser()
    parser.add_argument(
        "--study", nargs="+", help=f"predefined sweeps for docs/papers.md: {', '.join(STUDIES)}"
    )
    parser.add_argument(
        "--out", type=parse_path, default=Path("runs"), help="the parent of the run directories"
    )
    parser.add_argument(
        "--results",
        type=parse_path,
        help="the directory for result files; default: --out, or experiments/results for a study",
    )
    parser.add_argument("--data-dir", help="the dataset directory")
    return parser


def _run_studies(
    arguments: argparse.Namespace, run_flags: Flags, directories: SweepDirectories
) -> None:
    parser = _make_sweep_parser()
    defaults = vars(parser.parse_args([]))
    if run_flags or any(getattr(arguments, name) != value for name, value in defaults.items()):
        raise tcnjax.SettingsError(
            "a --study defines its own settings; combine it only with --out, --results and "
            "--data-dir"
        )
    studies = [STUDIES[require_choice("study", name, STUDIES)] for name in arguments.study]
    for study in studies:
        for command_line in study:
            _sweep_models(*parser.parse_known_args(command_line.split()), directories)


def _sweep_models(
    arguments: argparse.Namespace, run_flags: Flags, directories: SweepDirectories
) -> None:
    """Runs one sweep per model in `arguments.model`."""
    check_count("seeds", arguments.seeds)
    grid_points = expand_grid(arguments.grid)
    if any(get_flag_name(flag) == "--seed" for flag in [*run_flags, *grid_points[0]]):
        raise tcnjax.SettingsError("a sweep does not take --seed; --seeds N uses N seeds from 0")
    task, preset = arguments.task or "", arguments.preset
    for model in arguments.model or [None]:
        require_choice("model", model, tcnjax.MODELS)
        config = SweepConfig(
            run_flags=["--task", task, "--model", model, "--preset", preset, *run_flags],
            seed_count=arguments.seeds,
            grid=arguments.grid,
            search_budget=arguments.search_budget,
            variant=arguments.variant,
            output_directory=directories.output,
            data_directory=directories.data,
        )
        for point_flags in grid_points:  # Report an invalid flag before any training starts.
            Experiment.from_command_line(make_run_parser(), [*config.run_flags, *point_flags])
        result_path = get_result_path(task, model, preset, config.variant, directories.results)
        _run_sweep_with_lock(config, result_path)


def _run_sweep_with_lock(config: SweepConfig, result_path: Path) -> None:
    """Runs a sweep and prints its result, unless another process holds the sweep's lock."""
    name = result_path.stem
    try:
        config.output_directory.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(config.output_directory / f".{name}.lock", timeout=0):
            result = _read_or_run_sweep(config, result_path)
    except filelock.Timeout:
        print(f"{name}: skipped, because another process is running this sweep", file=sys.stderr)
        return
    except OSError as error:
        raise tcnjax.RunFolderError(f"cannot use {error.filename}: {error.strerror}") from None
    message = f"{name}: test {result.metric} {result.mean_score:.5g}"
    if result.selected_flags:
        message += f" with {result.selected_flags}"
    if result.is_partial_corpus:
        message += ", partial corpus"
    print(f"{message}; see {result_path}", flush=True)


def _read_or_run_sweep(config: SweepConfig, result_path: Path) -> SweepResult:
    result = read_result(result_path)
    if result and result.command != config.command:
        raise tcnjax.SettingsError(
            f"{result_path} holds the result of a different command ({result.command}); "
            "pass a --variant, or delete the file"
        )
    # A sweep on a partial corpus is repeated, in case the complete corpus has become available.
    if result is None or result.is_partial_corpus:
        result = run_sweep(config)
        write_result(result_path, result)
        jax.clear_caches()  # A study compiles hundreds of programs.
    return result


if __name__ == "__main__":
    tcnjax.cache_compilations()
    run_with_error_handling(main, DATASET_OPTION_NAMES)
