"""Trains one model on one task. With --task and --model, --help lists the preset's settings."""

import argparse
import os
import sys
from collections.abc import Sequence

import jax
import numpy as np

import tcnjax
from experiments.argument_parsing import DATASET_OPTION_NAMES, FlagParser
from experiments.experiment import Experiment, make_run_parser
from experiments.presets import PRESETS
from experiments.result_files import describe_expected_result
from experiments.tasks import TASKS
from tcnjax.cli.error_handling import run_with_error_handling
from tcnjax.typing import Params

PROMPT_LENGTH = 16
"""The number of validation tokens or frames that `--generate` continues."""
LOWEST_MIDI_NOTE = 21
"""The MIDI note number of the first of the 88 piano keys."""
HEARTBEAT_TIMEOUT_SECONDS = 30
"""A host that sends no heartbeat for this long counts as lost."""


def main(argv: Sequence[str] | None = None) -> None:
    """Runs the command with the arguments `argv`, or with those of the process by default."""
    parser = _make_parser()
    arguments, _ = parser.parse_known_args(argv)
    if arguments.list:
        print(_format_listing())
    elif arguments.help:
        if arguments.task and arguments.model:
            _print_preset_help(parser, argv)
        else:
            parser.print_help()
    else:
        _initialize_distributed(arguments)
        _run_experiment(Experiment.from_command_line(parser, argv))


def _make_parser() -> FlagParser:
    parser = make_run_parser(__doc__)
    parser.add_argument("-h", "--help", action="store_true", help="show this help message")
    parser.add_argument(
        "--list", action="store_true", help="list the tasks, models, presets and expected scores"
    )
    parser.add_argument(
        "--no-test", action="store_true", help="do not score the test set; use this for tuning"
    )
    parser.add_argument(
        "--generate",
        type=int,
        metavar="STEPS",
        help="after training, print this many generated tokens or frames of MIDI notes",
    )
    parser.add_argument(
        "--distributed",
        action="store_true",
        help="train on all hosts of a TPU pod, Slurm job or MPI job",
    )
    parser.add_argument(
        "--coordinator", metavar="HOST:PORT", help="the address of process 0, on other clusters"
    )
    parser.add_argument("--processes", type=int, help="the number of processes, with --coordinator")
    parser.add_argument("--process", type=int, help="the index of this process, with --coordinator")
    return parser


def _print_preset_help(parser: FlagParser, argv: Sequence[str] | None) -> None:
    experiment = Experiment.from_command_line(parser, argv)  # Adds the preset's flags to `parser`.
    expected_result = describe_expected_result(**experiment.labels)
    print(parser.format_help(), f"expected: {expected_result or 'no result is recorded'}")


def _initialize_distributed(arguments: argparse.Namespace) -> None:
    """Connects to the other hosts if `arguments` has any of the multi-host flags."""
    address = arguments.coordinator
    cluster_arguments = (address, arguments.processes, arguments.process)
    if not arguments.distributed and cluster_arguments == (None, None, None):
        return
    if address and not address.rpartition(":")[2].isdecimal():
        raise tcnjax.SettingsError(f"--coordinator takes HOST:PORT, got {address!r}")
    # Only process 0 writes to the compilation cache. If the cache is local, process 0 can skip a
    # compilation in which the other GPU hosts wait for it, so only an explicit cache is used.
    jax.config.update("jax_compilation_cache_dir", os.environ.get("JAX_COMPILATION_CACHE_DIR"))
    try:
        jax.distributed.initialize(
            *cluster_arguments,
            # By default, JAX listens on every network interface.
            coordinator_bind_address=os.environ.get("JAX_COORDINATOR_BIND_ADDRESS", address),
            heartbeat_timeout_seconds=HEARTBEAT_TIMEOUT_SECONDS,
        )
    except ValueError as error:
        raise tcnjax.SettingsError(
            f"cannot connect to the other hosts ({error}); "
            "pass --coordinator, --processes and --process"
        ) from None


def _run_experiment(experiment: Experiment) -> None:
    expected_result = describe_expected_result(**experiment.labels)
    sample_length = experiment.arguments.generate
    if sample_length is not None and (sample_length < 1 or not experiment.task.is_generative):
        raise tcnjax.SettingsError(
            "--generate takes 1 or more steps and is only for language or music tasks; "
            f"got {sample_length} for task {experiment.arguments.task}"
        )
    result = experiment.train(
        experiment.run_directory, evaluate_test_set=not experiment.arguments.no_test
    )
    # Every host generates the sample, so that all hosts exit at about the same time.
    sample = None
    if sample_length:
        sample = _generate_sample(experiment, result.variables, sample_length)
    if jax.process_index() > 0:
        return
    print(f"{_format_summary(result)}; see {experiment.run_directory}")
    if expected_result and not experiment.overrides:
        print(f"expected: {expected_result}", file=sys.stderr)
    if sample is not None:
        print(sample)


def _generate_sample(experiment: Experiment, variables: Params, step_count: int) -> str:
    """Returns text or MIDI note numbers that continue the start of the validation data."""
    corpus, validation_set = experiment.loaded_task.corpus, experiment.loaded_task.splits.valid
    assert validation_set is not None
    sequences = corpus.valid[None] if corpus else validation_set.gather(np.zeros(1, int)).x
    (sample,) = tcnjax.generate(
        experiment.head,
        variables,
        sequences[:, :PROMPT_LENGTH],
        step_count,
        seed=experiment.train_settings.seed,
    )
    if corpus:
        return corpus.decode(sample)
    notes_by_frame = [LOWEST_MIDI_NOTE + np.flatnonzero(frame) for frame in sample]
    return "\n".join(" ".join(map(str, notes)) for notes in notes_by_frame)


def _format_summary(result: tcnjax.TrainResult) -> str:
    summary = result.summary
    test_score = "not scored" if summary["test"] is None else f"{summary['test']:.5g}"
    corpus_note = "partial corpus, " if summary.get("partial") else ""
    return (
        f"{summary['metric']}: valid {summary['valid']:.5g}, test {test_score} "
        f"({corpus_note}epoch {summary['best_epoch']}, "
        f"{summary['parameters']:,} parameters, {summary['seconds']:.0f} s)"
    )


def _format_listing() -> str:
    lines = ["tasks:", *(f"  {name:13}{task.description}" for name, task in TASKS.items())]
    lines += [f"models: {', '.join(tcnjax.MODELS)}", f"presets: {', '.join(PRESETS)}", "expected:"]
    for preset, presets_by_task in PRESETS.items():
        for task, presets_by_model in presets_by_task.items():
            for model in presets_by_model:
                if expected_result := describe_expected_result(task, model, preset):
                    lines.append(f"  {task} {model} {preset}: {expected_result}")
    return "\n".join(lines)


if __name__ == "__main__":
    tcnjax.cache_compilations()
    run_with_error_handling(main, DATASET_OPTION_NAMES)
