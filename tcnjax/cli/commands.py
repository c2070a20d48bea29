"""The subcommands, which check their flags, call a file workflow, and print its results."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tcnjax.cli.arguments import ESTIMATOR_OPTIONS, LAYOUT_OPTIONS
from tcnjax.cli.output import write_csv
from tcnjax.data.columns import format_names
from tcnjax.errors import DataError, DataWarning, SettingsError, TcnjaxError
from tcnjax.estimators.forecasting.forecaster import Forecaster
from tcnjax.estimators.loading import load
from tcnjax.estimators.supervised.classifier import Classifier
from tcnjax.estimators.supervised.regressor import Regressor
from tcnjax.io.layout import TableLayout
from tcnjax.serialization.model_directory import check_destination
from tcnjax.workflows.base import PLOT_NAMES, FileWorkflow, InputFile
from tcnjax.workflows.forecasting import ForecastWorkflow
from tcnjax.workflows.supervised import SupervisedWorkflow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ESTIMATOR_CLASSES: dict[str, type[Classifier | Regressor | Forecaster]] = {
    "classify": Classifier,
    "regress": Regressor,
    "forecast": Forecaster,
}
PRINTED_ROLES = ("target", "time", "id", "group", "inputs", "future", "static", "categories")


def run_fit(arguments: Namespace) -> None:
    """Fits an estimator to a file, and writes its model directory with plots."""
    estimator = _make_estimator(arguments)
    model_directory, checkpoint_directory = check_destination(arguments.out), arguments.checkpoints
    if checkpoint_directory and _is_inside(checkpoint_directory, model_directory):
        raise SettingsError(
            "--checkpoints must be outside --out, which holds only the model"
            f"; got {checkpoint_directory} inside {model_directory}"
        )
    workflow = _make_workflow(estimator)
    layout = TableLayout(**{name: getattr(arguments, name) for name in LAYOUT_OPTIONS})
    file = workflow.read_training_file(arguments.file, layout)
    if not arguments.quiet and (roles := _format_roles(file.layout)):
        print(roles, file=sys.stderr)
    with _prefix_data_errors(arguments.file):
        workflow.fit(file, checkpoint_directory)
    estimator.save(model_directory)
    _replace_fit_plots(workflow, file, model_directory)
    _print_fit_summary(estimator, model_directory)


def run_predict(arguments: Namespace) -> None:
    """Prints a saved model's predictions for a file, or its forecast after the training series."""
    estimator = load(arguments.model_directory)
    if arguments.probabilities and not isinstance(estimator, Classifier):
        raise SettingsError("--probabilities requires a classifier")
    workflow = _make_workflow(estimator)
    if arguments.file is not None:
        overrides = _get_layout_overrides(arguments)
        file = workflow.read_file(arguments.file, overrides, with_targets=False)
    elif isinstance(workflow, ForecastWorkflow):
        file = workflow.make_empty_input(_get_layout_overrides(arguments))
    else:
        raise SettingsError("the file argument is required, except for a forecaster")
    with _prefix_data_errors(arguments.file or arguments.model_directory):
        write_csv(workflow.predict(file, with_probabilities=arguments.probabilities))


def run_evaluate(arguments: Namespace) -> None:
    """Prints a saved model's metrics on a file, and optionally saves a plot."""
    estimator = load(arguments.model_directory)
    if arguments.plot and (isinstance(estimator, Regressor) or arguments.plot.suffix != ".png"):
        raise SettingsError(
            "--plot requires a .png path, and a classifier or a forecaster"
            f"; got {arguments.plot} and a {type(estimator).__name__}"
        )
    workflow = _make_workflow(estimator)
    file = workflow.read_file(arguments.file, _get_layout_overrides(arguments), with_targets=True)
    with _prefix_data_errors(arguments.file):
        evaluation = workflow.evaluate(file, start=arguments.start, stride=arguments.stride)
        write_csv(evaluation.metrics)
        if arguments.plot and evaluation.make_plot:
            _save_figure(evaluation.make_plot(), arguments.plot)


def run_export(arguments: Namespace) -> None:
    """Exports a saved model."""
    load(arguments.model_directory).export(arguments.out, arguments.streaming)
    print(f"wrote {arguments.out}; {arguments.out}.json lists its arguments", file=sys.stderr)


COMMANDS = {"fit": run_fit, "predict": run_predict, "evaluate": run_evaluate, "export": run_export}


def _make_estimator(arguments: Namespace) -> Classifier | Regressor | Forecaster:
    estimator_class, is_forecast = ESTIMATOR_CLASSES[arguments.task], arguments.task == "forecast"
    values = {name: getattr(arguments, name) for name in ESTIMATOR_OPTIONS}
    settings = {name: value for name, value in values.items() if value is not None}
    field_names = {field.name for field in fields(estimator_class)}
    unsupported_roles = ("group", "rows") if is_forecast else ("future", "static")
    unsupported_names = [name for name in settings if name not in field_names]
    unsupported_names += [name for name in unsupported_roles if getattr(arguments, name)]
    if unsupported_names:
        flag = f"--{unsupported_names[0].replace('_', '-')}"
        raise SettingsError(f"{flag} is not valid with --task {arguments.task}")
    if is_forecast and "horizon" not in settings:
        raise SettingsError("--task forecast requires --horizon, the number of steps to forecast")
    return estimator_class(**settings, random_state=arguments.seed, verbose=not arguments.quiet)


def _is_inside(path: Path, directory: Path) -> bool:
    return path.expanduser().resolve().is_relative_to(directory.resolve())


def _make_workflow(estimator: Classifier | Regressor | Forecaster) -> FileWorkflow[Any, Any]:
    if isinstance(estimator, Forecaster):
        return ForecastWorkflow(estimator)
    return SupervisedWorkflow(estimator)


def _get_layout_overrides(arguments: Namespace) -> dict[str, object]:
    values = {name: getattr(arguments, name) for name in ("decimal", "date_order", "id")}
    return {name: value for name, value in values.items() if value}


def _format_roles(layout: TableLayout) -> str:
    entries = [
        f"{role}: {format_names(names, max_count=8)}"
        for role in PRINTED_ROLES
        if (names := getattr(layout, role))
    ]
    if layout.rows:
        entries.append(f"rows: {layout.rows}")
    return "; ".join(entries)


def _print_fit_summary(estimator: Classifier | Regressor | Forecaster, directory: Path) -> None:
    if isinstance(estimator, Forecaster):
        print(f"saved {directory}; errors on the validation rows:", file=sys.stderr)
        write_csv(estimator.validation_.reset_index())
    elif isinstance(estimator, Classifier) and estimator.validation_score_ is not None:
        accuracy = estimator.validation_score_
        print(f"saved {directory}; validation accuracy {accuracy:.4f}", file=sys.stderr)
    else:
        print(f"saved {directory}", file=sys.stderr)


@contextmanager
def _prefix_data_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def _replace_fit_plots(
    workflow: FileWorkflow[Any, Any], file: InputFile[Any], model_directory: Path
) -> None:
    for name in PLOT_NAMES:  # Existing plots may describe a model that the save has replaced.
        (model_directory / f"{name}.png").unlink(missing_ok=True)
    # Plotting reads the data again, which would repeat the warnings of `fit`.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        for name, figure in workflow.plot_fit(file):
            _save_figure(figure, model_directory / f"{name}.png")


def _save_figure(figure: "Figure", path: Path) -> None:
    try:
        figure.savefig(path.expanduser())
    except OSError as error:
        raise TcnjaxError(f"cannot write {path}: {error.strerror}") from None
