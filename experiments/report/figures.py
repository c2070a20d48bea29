"""Reproductions of the papers' figures from our results."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.report.formatting import MODEL_TITLES, NOT_RUN
from experiments.report.result_store import ResultStore, compute_mean_recall
from experiments.studies import DEPTH_STUDY_LAYER_COUNTS, MEMORY_STUDY_LENGTHS

MODEL_COLORS = {model: f"C{index}" for index, model in enumerate(MODEL_TITLES)}
CONVERGENCE_PANELS = (
    ("Adding, T=200", "adding", "T200"),
    ("Copy, T=500", "copy", "T500"),
    ("Sequential MNIST", "smnist", ""),
    ("Adding, T=600", "adding", ""),
    ("Copy, T=1,000", "copy", ""),
    ("Permuted MNIST", "pmnist", ""),
)
"""The title, task and variant of each panel, in row-major order."""


def plot_convergence(results: ResultStore) -> Figure:
    """Plots the validation metric of seed 0 against the training steps, with one panel per task."""
    figure = Figure(figsize=(12, 6.5), dpi=80, layout="constrained")
    panels = zip(figure.subplots(2, 3).flat, CONVERGENCE_PANELS, strict=True)
    for axes, (title, task, variant) in panels:
        axes.set(title=title, xlabel="training steps")
        for model in MODEL_TITLES:
            if result := results.find_result(task, model, variant=variant):
                _plot_curve(axes, model, result.runs[0].validation_curve)
                scale = "linear" if result.metric == "accuracy" else "log"
                axes.set(ylabel=f"validation {result.metric}", yscale=scale)
        axes.set_xlim(left=0)
    _label_empty_panels(figure)
    _add_shared_legend(figure)
    return figure


def plot_memory_and_depth(results: ResultStore) -> Figure:
    """Plots copy task recall against sequence length, and digits accuracy against depth."""
    figure = Figure(figsize=(9, 3.4), dpi=80, layout="constrained")
    memory_axes, depth_axes = figure.subplots(1, 2)
    memory_axes.set(
        title="Copy, 10,000 parameters", xlabel="T", ylabel="accuracy on the last ten digits"
    )
    depth_axes.set(
        title="Digits, residual",
        xlabel="layers",
        ylabel="test accuracy",
        xticks=DEPTH_STUDY_LAYER_COUNTS,
    )
    for model in MODEL_TITLES:
        recall_points = [
            (length, compute_mean_recall(result))
            for length in MEMORY_STUDY_LENGTHS
            if (result := results.find_result("copy", model, variant=f"memory{length}"))
        ]
        _plot_curve(memory_axes, model, recall_points)
        accuracy_points = [
            (layer_count, result.mean_score)
            for layer_count in DEPTH_STUDY_LAYER_COUNTS
            if (result := results.find_result("digits", model, variant=f"depth{layer_count}"))
        ]
        _plot_curve(depth_axes, model, accuracy_points)
    _label_empty_panels(figure)
    _add_shared_legend(figure)
    return figure


def _plot_curve(axes: Axes, model: str, points: Sequence[tuple[int, float]]) -> None:
    if points:
        x, y = zip(*points, strict=True)
        axes.plot(x, y, ".-", color=MODEL_COLORS[model], label=MODEL_TITLES[model])
        axes.grid(alpha=0.3)


def _label_empty_panels(figure: Figure) -> None:
    for axes in figure.axes:
        if not axes.lines:
            axes.text(0.5, 0.5, NOT_RUN, ha="center", transform=axes.transAxes)
            axes.set(xticks=[], yticks=[])


def _add_shared_legend(figure: Figure) -> None:
    """Adds one legend below the panels, where it does not cover any curve."""
    lines_by_label = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    if lines_by_label:
        handles = list(lines_by_label.values())
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
