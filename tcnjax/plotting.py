"""Plots of training curves, confusion matrices, forecasts and state spectra.

Each plot function returns a matplotlib figure and needs no display. matplotlib and pandas are
imported on first use, because matplotlib alone takes half a second to import.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from tcnjax.errors import DataError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SeriesLike: TypeAlias = "np.ndarray | pd.Series | pd.DataFrame"
"""One time series, whose first axis is time."""

MAX_PLOTTED_COLUMNS = 6
MAX_PLOTTED_CLASSES = 30
MAX_LABEL_LENGTH = 40
MAX_EPOCHS_WITH_MARKERS = 30
MIN_FORECAST_STEPS_WITHOUT_MARKERS = 20
PLOTTED_HORIZON_COUNT = 4
MIN_PLOTTED_STEPS = 60


def plot_curves(history: Sequence[Mapping[str, float]], metric: str, best_epoch: int) -> "Figure":
    """Plots the training and validation metric per epoch.

    If the metric is accuracy, a second subplot shows the loss.

    Args:
        history: One row of metrics per epoch: `TrainResult.history`, or one entry of an
            estimator's `history_`.
        metric: The metric's name, as in `head.metric`.
        best_epoch: The epoch whose weights were selected. A vertical line marks it.

    Returns:
        A matplotlib figure.

    Example:
        >>> import tcnjax
        >>> history = [{"epoch": 1, "train_mse": 0.5}, {"epoch": 2, "train_mse": 0.1}]
        >>> tcnjax.plot_curves(history, "mse", best_epoch=2).axes[0].get_ylabel()
        'mse'
    """
    from matplotlib.ticker import MaxNLocator

    metric_names = ["loss", metric] if metric == "accuracy" else [metric]
    figure = _create_figure(5 * len(metric_names), 3.6)
    subplots = figure.subplots(1, len(metric_names), squeeze=False)[0]
    epochs = [row["epoch"] for row in history]
    marker = "." if len(epochs) <= MAX_EPOCHS_WITH_MARKERS else ""
    for axes, name in zip(subplots, metric_names, strict=True):
        for key, label in ((f"train_{name}", "training"), (f"valid_{name}", "validation")):
            if key in history[0]:
                axes.plot(epochs, [row[key] for row in history], label=label, marker=marker)
        axes.axvline(best_epoch, color="gray", linestyle=":", label="best epoch")
        axes.set(xlabel="epoch", ylabel=name, yscale="linear" if name == "accuracy" else "log")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    return figure


def plot_confusion(labels: ArrayLike, predicted: ArrayLike) -> "Figure":
    """Plots a confusion matrix, with the accuracy as its title.

    Each cell shows a count, and is shaded by that count's fraction of its true class. The 30 most
    frequent classes are shown, and any others are merged into one row and column.

    Args:
        labels: The true label of each example. Labels are compared as strings.
        predicted: The predicted label of each example.

    Returns:
        A matplotlib figure.

    Example:
        >>> import tcnjax
        >>> tcnjax.plot_confusion(["a", "a", "b"], ["a", "b", "b"]).axes[0].get_title()
        'accuracy 66.7%'
    """
    true_labels, predicted_labels = (np.asarray(array).astype(str) for array in (labels, predicted))
    class_names, counts = _compute_confusion_matrix(true_labels, predicted_labels)
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    side_length = 3 + 0.4 * len(class_names)
    figure = _create_figure(side_length, side_length)
    axes = figure.subplots()
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        color = "white" if fractions[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=color, size=8)
    ticks = range(len(class_names))
    tick_labels = [_format_label(name) for name in class_names]
    axes.set_xticks(ticks, tick_labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(ticks, tick_labels)
    accuracy = np.mean(true_labels == predicted_labels)
    axes.set(xlabel="predicted", ylabel="true", title=f"accuracy {accuracy:.1%}")
    return figure


def plot_forecast(
    actual: SeriesLike, forecast: SeriesLike, quantiles: "SeriesLike | None" = None
) -> "Figure":
    """Plots the forecast of one series over its observed values.

    Each of the first six columns gets a subplot. The plot ends with the forecast, and spans four
    horizons or 60 steps, whichever is longer.

    Args:
        actual: The series' history. If it has a time index, it may continue through the horizon.
        forecast: The result of `Forecaster.predict` for this series.
        quantiles: The result of `Forecaster.predict_quantiles`. The lowest and highest quantiles
            bound one shaded band, the next pair another, and so on.

    Returns:
        A matplotlib figure.

    Raises:
        DataError: `forecast` holds several series.

    Example:
        >>> import numpy as np
        >>> import tcnjax
        >>> figure = tcnjax.plot_forecast(np.arange(10.0), np.array([10.0, 11.0]))
        >>> [line.get_label() for line in figure.axes[0].lines]
        ['actual', 'forecast']
    """
    import pandas as pd

    if isinstance(forecast, dict | list) or np.ndim(forecast) > 2:
        raise DataError("plot_forecast plots one series, but forecast holds several; select one")
    actual_frame, forecast_frame = _align_series(actual, forecast)
    column_count = min(forecast_frame.shape[1], MAX_PLOTTED_COLUMNS)
    figure = _create_figure(9, 1 + 2.2 * column_count)
    subplots = figure.subplots(column_count, 1, sharex=True, squeeze=False)[:, 0]
    marker = "." if len(forecast_frame) < MIN_FORECAST_STEPS_WITHOUT_MARKERS else ""
    for index, axes in enumerate(subplots):
        name = forecast_frame.columns[index]
        observed = actual_frame[name] if name in actual_frame else actual_frame.iloc[:, index]
        axes.plot(observed.index, observed, color="0.25", linewidth=1, label="actual")
        axes.plot(forecast_frame.iloc[:, index], marker=marker, label="forecast")
        if quantiles is not None:
            values = np.asarray(quantiles).reshape(*forecast_frame.shape, -1)[:, index].T
            levels = _get_quantile_levels(quantiles, len(values))
            _draw_quantile_bands(axes, forecast_frame.index, values, levels)
        axes.set_ylabel(_format_label(name) if name else "value")
        axes.grid(alpha=0.3)
    if isinstance(forecast_frame.index, pd.DatetimeIndex):
        _format_date_axis(subplots[-1], forecast_frame.index)
    figure.legend(*subplots[0].get_legend_handles_labels(), loc="outside upper left", ncols=5)
    return figure


def plot_spectrum(amplitudes: "pd.DataFrame") -> "Figure":
    """Plots the amplitude of each LTRNN-SFM state at each period.

    Each layer gets a heat map of states by periods, below a bar chart of its mean per period.

    Args:
        amplitudes: The result of an estimator's `amplitudes`, with one row per layer and state,
            and one column per period.

    Returns:
        A matplotlib figure.
    """
    layers = list(amplitudes.groupby("layer"))
    figure = _create_figure(4.5 * len(layers), 5)
    subplots = figure.subplots(2, len(layers), sharex=True, squeeze=False, height_ratios=[1, 3])
    tick_labels = [_format_period(period) for period in amplitudes.columns]
    ticks = range(len(tick_labels))
    for (bar_axes, image_axes), (layer, table) in zip(subplots.T, layers, strict=True):
        bar_axes.bar(ticks, table.mean())
        bar_axes.set(title=f"layer {layer}", ylabel="mean amplitude")
        values = table.to_numpy()
        state_order = values.argmax(axis=1).argsort()
        image = image_axes.imshow(values[state_order], aspect="auto", vmin=0)
        image_axes.set_xticks(ticks, tick_labels)
        image_axes.set_yticks([])
        image_axes.set(xlabel="period in steps", ylabel="states, by their strongest period")
        figure.colorbar(image, ax=image_axes, location="bottom", label="amplitude")
    return figure


def _create_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def _format_label(value: object) -> str:
    """Returns `value` as truncated text, with "$" escaped so that it is not parsed as math."""
    return str(value)[:MAX_LABEL_LENGTH].replace("$", r"\$")


def _format_period(period: float) -> str:
    if np.isinf(period):  # Frequency zero.
        return "none"
    return f"{period:.3g}" if period < 1000 else f"{period:.0f}"


def _format_date_axis(axes: "Axes", times: "pd.DatetimeIndex") -> None:
    """Labels the x-axis with concise dates in the time zone of `times`."""
    from matplotlib.dates import ConciseDateFormatter

    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator(), times.tz))


def _compute_confusion_matrix(
    true_labels: np.ndarray, predicted_labels: np.ndarray
) -> tuple[list[str], Int[np.ndarray, "true predicted"]]:
    """Returns the class names and the counts, with the least frequent classes as "others"."""
    classes, class_indices, frequencies = np.unique(
        np.concatenate([true_labels, predicted_labels]), return_inverse=True, return_counts=True
    )
    plotted_indices = np.sort(np.argsort(-frequencies, kind="stable")[:MAX_PLOTTED_CLASSES])
    class_names = classes[plotted_indices].tolist()
    if len(class_names) < len(classes):
        class_names.append("others")
    matrix_indices = np.full(len(classes), len(plotted_indices))  # The index of "others".
    matrix_indices[plotted_indices] = np.arange(len(plotted_indices))
    rows, columns = matrix_indices[class_indices].reshape(2, -1)
    counts = np.zeros((len(class_names), len(class_names)), int)
    np.add.at(counts, (rows, columns), 1)
    return class_names, counts


def _align_series(actual: SeriesLike, forecast: SeriesLike) -> "tuple[pd.DataFrame, pd.DataFrame]":
    """Returns the plotted rows of `actual`, and `forecast`, as DataFrames on one time axis."""
    import pandas as pd

    actual_frame, forecast_frame = pd.DataFrame(actual), pd.DataFrame(forecast)
    if not hasattr(forecast, "index"):  # An array forecast directly follows the last observation.
        actual_frame = actual_frame.reset_index(drop=True)
        forecast_frame.index += len(actual_frame)
    if isinstance(forecast_frame.index, pd.PeriodIndex):
        actual_frame, forecast_frame = actual_frame.to_timestamp(), forecast_frame.to_timestamp()
    row_count = max(PLOTTED_HORIZON_COUNT * len(forecast_frame), MIN_PLOTTED_STEPS)
    actual_frame = actual_frame.sort_index().loc[: forecast_frame.index[-1]]
    return actual_frame.iloc[-row_count:], forecast_frame


def _get_quantile_levels(quantiles: SeriesLike, count: int) -> Sequence[float] | None:
    """Returns the `count` quantile levels in the column labels, or None for an array."""
    if not hasattr(quantiles, "columns"):
        return None
    return quantiles.columns.get_level_values(-1)[:count]


def _draw_quantile_bands(
    axes: "Axes",
    times: "pd.Index",
    values: Float[np.ndarray, "quantiles horizon"],
    levels: Sequence[float] | None,
) -> None:
    """Shades the area between each pair of quantiles, from the outermost pair inward."""
    for lower in range(max(len(values) // 2, 1)):
        upper = -1 - lower
        label = None if levels is None else f"{levels[lower]:.0%} to {levels[upper]:.0%}"
        alpha = 0.3 - 0.15 / (lower + 1)
        axes.fill_between(times, values[lower], values[upper], color="C0", alpha=alpha, label=label)
