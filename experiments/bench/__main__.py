"""Benchmarks the models against other libraries on the default device. Use an idle machine."""

import argparse
import os
from collections.abc import Sequence
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec

import tcnjax
from experiments.argument_parsing import FlagParser, require_choice
from experiments.bench.cases import CASES, BenchmarkCase
from experiments.bench.config import BenchmarkConfig
from experiments.bench.machine import MachineInfo, measure_machine
from experiments.bench.tables import (
    commands,
    estimators,
    full_size,
    gpu,
    interfaces,
    launches,
    steps,
)
from experiments.markdown import format_table_lines
from tcnjax.cli.error_handling import run_with_error_handling
from tcnjax.validation import check_count

TABLE_GENERATORS = {
    "peers": steps.generate_peers_table,
    "extras": steps.generate_options_table,
    "scaling": steps.generate_scaling_table,
    "trainer": interfaces.generate_trainer_table,
    "models": interfaces.generate_models_table,
    "commands": commands.generate_table,
    "estimators": estimators.generate_table,
    "full_size": full_size.generate_table,
    "launches": launches.generate_table,
    "gpu": gpu.generate_table,
}
SIZE_OPTIONS = ("batch_size", "length", "features")
REPORTED_PACKAGES = ("jax", "flax", "torch", "pytorch_tcn", "tcn", "keras", "tensorflow")
"""The import names of the packages whose versions are printed if they are installed."""


def main(argv: Sequence[str] | None = None) -> None:
    """Runs the command with the arguments `argv`, or with those of the process by default."""
    arguments = _make_parser().parse_with_suggestions(argv)
    size_overrides = {
        name: value for name in SIZE_OPTIONS if (value := getattr(arguments, name)) is not None
    }
    for name, value in size_overrides.items():
        check_count(name, value)
    check_count("rounds", arguments.rounds)
    if {"peers", "gpu"} & set(arguments.table) and not find_spec("pytorch_tcn"):
        raise tcnjax.TcnjaxError(
            'the tables "peers" and "gpu" need pytorch-tcn: pip install -e ".[peers]"'
        )
    config = BenchmarkConfig(
        cases=_select_cases(arguments),
        machine=measure_machine(),
        round_count=arguments.rounds,
        skip_slow_peers=arguments.quick,
        size_overrides=size_overrides,
    )
    _print_environment(config.machine)
    for name in arguments.table:
        print()
        for line in format_table_lines(TABLE_GENERATORS[name](config)):
            print(line, flush=True)


def _make_parser() -> FlagParser:
    parser = FlagParser("python -m experiments.bench", __doc__)
    parser.add_argument("--table", nargs="+", choices=TABLE_GENERATORS, default=["peers"])
    parser.add_argument(
        "--model", nargs="+", default=[], help=f"model names, or row names: {', '.join(CASES)}"
    )
    for name in SIZE_OPTIONS:
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=int, help="overrides the value of every row"
        )
    parser.add_argument("--rounds", type=int, default=11, help="the number of timing rounds")
    parser.add_argument("--quick", action="store_true", help="skip peers that are slow to compile")
    return parser


def _select_cases(arguments: argparse.Namespace) -> dict[str, BenchmarkCase]:
    """Returns the cases that `--model` selects, or all by default, with the requested sizes."""
    choices = {**tcnjax.MODELS, **CASES}
    selected_names = [require_choice("model", name, choices) for name in arguments.model]
    selected_classes = [tcnjax.MODELS[name] for name in selected_names if name in tcnjax.MODELS]
    return {
        name: case.replace_sizes(arguments.batch_size, arguments.length, arguments.features)
        for name, case in CASES.items()
        if not selected_names or name in selected_names or type(case.model) in selected_classes
    }


def _print_environment(machine: MachineInfo) -> None:
    distributions = packages_distributions()
    names = [distributions[name][0] for name in REPORTED_PACKAGES if name in distributions]
    gigaflops = machine.flops_per_second / 1e9
    print(f"{machine.device_kind}, {os.cpu_count()} cores, {gigaflops:,.0f} GFLOP/s")
    print(", ".join(f"{name} {version(name)}" for name in names))


if __name__ == "__main__":
    run_with_error_handling(main)
