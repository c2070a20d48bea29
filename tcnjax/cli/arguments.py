"""The argument parser of the `tcnjax` command. It imports no estimator, so `--help` is fast."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from tcnjax.errors import SettingsError
from tcnjax.models.registry import MODELS

DESCRIPTION = "Classify, regress or forecast from a file. Results go to standard output as CSV."


def _parse_number(text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number, got {text!r}") from None


def _parse_backtest_start(text: str) -> int | float | str:
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return text


COLUMN_ROLE_HELP = {
    "target": "the columns to predict (default: 'label', or for a forecast all numeric columns)",
    "time": "the time column, or its components from the year down (default: detected)",
    "id": "the columns that identify each recording or series",
    "group": "the column, such as the subject, whose recordings are held out together",
    "future": "covariates that are known for the horizon; other columns are past covariates",
    "static": "covariates that are constant within a series",
    "ignore": "columns to exclude",
    "categories": "columns that are categorical even if their values are numeric",
}
ESTIMATOR_OPTIONS: dict[str, dict[str, Any]] = {
    "horizon": {"type": int, "help": "the number of steps to forecast"},
    "lookback": {"type": int, "help": "the number of past steps that a forecast reads"},
    "quantiles": {"type": float, "nargs": "+", "help": "quantile levels, such as 0.1 0.9"},
    "model": {"choices": MODELS, "metavar": "NAME", "help": f"one of {', '.join(MODELS)}"},
    "features": {"type": int, "help": "the model's width"},
    "layers": {"type": int, "help": "the model's depth"},
    "steps": {"type": int, "help": "the number of training steps per network"},
    "ensemble": {"type": int, "help": "the number of networks"},
    "validation": {
        "type": _parse_number,
        "help": "the fraction to hold out; a forecast also accepts a number of rows",
    },
    "class_weight": {"choices": ["balanced"], "help": "weight all classes equally"},
    "time_budget": {"type": float, "metavar": "SECONDS", "help": "the time limit of training"},
}
LAYOUT_OPTIONS = (*COLUMN_ROLE_HELP, "rows", "decimal", "date_order")
OPTION_NAMES = (*LAYOUT_OPTIONS, *ESTIMATOR_OPTIONS, "task", "start")
"""The library options that have a flag of the same name."""


class _RaisingParser(argparse.ArgumentParser):
    """Raises a `SettingsError` instead of printing the usage and exiting."""

    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}; see {self.prog} --help")


def make_parser() -> argparse.ArgumentParser:
    """Returns the parser. The subcommand's name is stored as `command`."""
    parser = _RaisingParser("tcnjax", description=DESCRIPTION)
    add_command = parser.add_subparsers(dest="command", required=True).add_parser
    _add_fit_arguments(add_command("fit", help="train on a file and save the model"))
    _add_predict_arguments(add_command("predict", help="predict for a file"))
    _add_evaluate_arguments(add_command("evaluate", help="score on a file that has targets"))
    _add_export_arguments(add_command("export", help="write a jax.export artifact"))
    return parser


def _add_fit_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="CSV, TSV, Parquet, .npz or .ts")
    parser.add_argument("--task", required=True, choices=("classify", "regress", "forecast"))
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the model directory"
    )
    parser.add_argument(
        "--checkpoints", type=Path, metavar="DIR", help="a directory from which the fit can resume"
    )
    parser.add_argument("--quiet", action="store_true", help="do not print progress")
    _add_format_arguments(parser)
    columns = parser.add_argument_group("columns")
    for name, text in COLUMN_ROLE_HELP.items():
        columns.add_argument(f"--{name}", nargs="+", action="extend", metavar="COLUMN", help=text)
    columns.add_argument(
        "--rows", choices=("steps", "recordings"), help="whether a row is a step or a recording"
    )
    settings = parser.add_argument_group("settings, by default chosen from the data")
    for name, options in ESTIMATOR_OPTIONS.items():
        settings.add_argument(f"--{name.replace('_', '-')}", **options)
    settings.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")


def _add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    _add_model_directory_argument(parser)
    parser.add_argument(
        "file", type=Path, nargs="?", help="the input; without it, continue the training series"
    )
    parser.add_argument("--probabilities", action="store_true", help="add each class's probability")
    _add_layout_override_arguments(parser)


def _add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    _add_model_directory_argument(parser)
    parser.add_argument("file", type=Path, help="the inputs and their targets")
    parser.add_argument(
        "--plot", type=Path, metavar="PNG", help="plot the confusion matrix or the forecast"
    )
    parser.add_argument(
        "--start",
        type=_parse_backtest_start,
        help="a backtest's first origin: a fraction, a row number or a time",
    )
    parser.add_argument("--stride", type=int, default=1, help="the steps between backtest origins")
    _add_layout_override_arguments(parser)


def _add_export_arguments(parser: argparse.ArgumentParser) -> None:
    _add_model_directory_argument(parser)
    parser.add_argument("out", type=Path, metavar="FILE", help="the artifact's path")
    parser.add_argument(
        "--streaming", action="store_true", help="export one streaming step instead of a window"
    )


def _add_model_directory_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_directory", type=Path, metavar="DIR", help="the model directory")


def _add_layout_override_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--id", nargs="+", metavar="COLUMN", help="the id columns, if they differ from training"
    )
    _add_format_arguments(parser)


def _add_format_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help="the decimal separator: . or ,"
    )
    parser.add_argument("--date-order", choices=("dmy", "mdy"), help="day or month first")
