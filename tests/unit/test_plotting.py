"""The data and labels of each plot."""

import io

import numpy as np
import pandas as pd
import pytest

import tcnjax


def get_lines(axes):
    """Returns the lines of `axes`, keyed by their legend labels."""
    return {line.get_label(): line for line in axes.lines}


def get_texts(artists):
    return [artist.get_text() for artist in artists]


def test_plot_curves_shows_loss_beside_accuracy():
    history = [
        {"epoch": epoch, "train_loss": 1 / epoch, "train_accuracy": 0.5, "valid_accuracy": 0.25}
        for epoch in (1, 2)
    ]
    loss_axes, accuracy_axes = tcnjax.plot_curves(history, "accuracy", best_epoch=2).axes
    assert (loss_axes.get_ylabel(), loss_axes.get_yscale()) == ("loss", "log")
    assert (accuracy_axes.get_ylabel(), accuracy_axes.get_yscale()) == ("accuracy", "linear")
    assert get_lines(loss_axes)["training"].get_xydata().tolist() == [[1, 1], [2, 0.5]]
    assert list(get_lines(accuracy_axes)["validation"].get_ydata()) == [0.25, 0.25]
    assert list(get_lines(loss_axes)["best epoch"].get_xdata()) == [2, 2]


def test_plot_curves_omits_missing_validation_metric():
    (axes,) = tcnjax.plot_curves([{"epoch": 1, "train_mse": 0.5}], "mse", best_epoch=1).axes
    assert list(get_lines(axes)) == ["training", "best epoch"]


def test_plot_confusion_shows_counts_shaded_by_fraction_of_true_class():
    (axes,) = tcnjax.plot_confusion([1, 1, 1, 1, 2], ["1", "1", "1", "2", "2"]).axes
    counts = {text.get_position(): text.get_text() for text in axes.texts}
    assert counts == {(0, 0): "3", (1, 0): "1", (1, 1): "1"}
    np.testing.assert_array_equal(axes.images[0].get_array(), [[0.75, 0.25], [0, 1]])
    assert axes.get_title() == "accuracy 80.0%"


def test_plot_confusion_merges_least_frequent_classes():
    frequent_labels = [*range(10, 40)] * 2
    (axes,) = tcnjax.plot_confusion([*frequent_labels, 0, 1], [*frequent_labels, 1, 0]).axes
    assert get_texts(axes.get_yticklabels()) == [*map(str, range(10, 40)), "others"]
    assert axes.get_title() == "accuracy 96.8%"  # Errors between merged classes still count.


def test_plot_confusion_escapes_dollar_signs_and_truncates_labels():
    labels = [r"$\undefined$", "x" * 50]
    figure = tcnjax.plot_confusion(labels, labels)
    figure.savefig(io.BytesIO())
    assert get_texts(figure.axes[0].get_yticklabels()) == [r"\$\undefined\$", "x" * 40]


def test_plot_forecast_places_array_forecast_after_history():
    quantiles = np.array([[0.0, 2.0], [1.0, 3.0]])
    (axes,) = tcnjax.plot_forecast(np.arange(100.0), np.array([1.0, 2.0]), quantiles).axes
    assert list(get_lines(axes)["actual"].get_xdata()) == list(range(40, 100))
    assert get_lines(axes)["forecast"].get_xydata().tolist() == [[100, 1], [101, 2]]
    (band,) = axes.collections
    corners = {tuple(vertex) for vertex in band.get_paths()[0].vertices}
    assert corners == {(100, 0), (100, 2), (101, 1), (101, 3)}


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-01", periods=10, freq="h", tz="Europe/Berlin"),
        pd.period_range("2024-01", periods=10, freq="M"),
    ],
    ids=["timestamps", "periods"],
)
def test_plot_forecast_matches_columns_by_name_and_labels_quantile_bands(index):
    actual = pd.DataFrame({"b": -np.arange(10.0), "a": np.arange(10.0)}, index)
    forecast = actual[["a", "b"]][6:8]
    columns = pd.MultiIndex.from_product([["a", "b"], [0.1, 0.25, 0.75, 0.9]])
    quantiles = pd.DataFrame(np.arange(16.0).reshape(2, 8), forecast.index, columns)
    figure = tcnjax.plot_forecast(actual, forecast, quantiles)
    figure.savefig(io.BytesIO())
    assert [axes.get_ylabel() for axes in figure.axes] == ["a", "b"]
    assert list(get_lines(figure.axes[0])["actual"].get_ydata()) == list(range(8))
    assert get_texts(figure.legends[0].texts) == ["actual", "forecast", "10% to 90%", "25% to 75%"]


def test_plot_forecast_shows_at_most_six_columns():
    assert len(tcnjax.plot_forecast(np.zeros((5, 8)), np.zeros((2, 8))).axes) == 6


@pytest.mark.parametrize("forecast", [{"a": np.zeros(2)}, [np.zeros(2)], np.zeros((3, 2, 1))])
def test_plot_forecast_rejects_several_series(forecast):
    with pytest.raises(tcnjax.DataError, match="plots one series"):
        tcnjax.plot_forecast(np.zeros(5), forecast)


def test_plot_spectrum_sorts_states_by_strongest_period():
    index = pd.MultiIndex.from_product([[1], [0, 1]], names=["layer", "state"])
    amplitudes = pd.DataFrame([[0.0, 1.0, 4.0], [2.0, 1.0, 0.0]], index, [2.5, 8766.4, np.inf])
    bar_axes, image_axes, _ = tcnjax.plot_spectrum(amplitudes).axes
    assert bar_axes.get_title() == "layer 1"
    assert [bar.get_height() for bar in bar_axes.patches] == [1, 1, 2]
    np.testing.assert_array_equal(image_axes.images[0].get_array(), [[2, 1, 0], [0, 1, 4]])
    assert get_texts(image_axes.get_xticklabels()) == ["2.5", "8766", "none"]
