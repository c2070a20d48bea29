"""Scores the estimators' default settings on public datasets, with one fit and test per result."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

import tcnjax
from experiments.argument_parsing import DATASET_OPTION_NAMES, FlagParser, require_choice
from tcnjax.cli.error_handling import run_with_error_handling

LabeledRecordings = tuple[np.ndarray | list[np.ndarray], np.ndarray]
"""Recordings and their class labels."""

UCR_UEA_DATASET_NAMES = ("GunPoint", "ItalyPowerDemand", "BasicMotions", "JapaneseVowels")
INTERVAL_QUANTILES = (0.1, 0.9)
TRAIN_FRACTION = 0.8


def evaluate_archive_dataset(name: str, data_directory: Path) -> Iterator[str]:
    """Yields the classifier's result on the UCR/UEA archive dataset `name`."""
    train_set = _read_labeled_recordings(data_directory / f"archive/{name}_TRAIN.ts")
    test_set = _read_labeled_recordings(data_directory / f"archive/{name}_TEST.ts")
    yield _evaluate_classifier(train_set, test_set)


def evaluate_har(data_directory: Path) -> Iterator[str]:
    """Yields the classifier's result on UCI-HAR, with validation grouped by subject."""
    train_set, test_set = tcnjax.datasets.har_recordings(data_directory)
    yield _evaluate_classifier(train_set[:2], test_set[:2], groups=train_set.subjects)


def evaluate_gestures(data_directory: Path) -> Iterator[str]:
    """Yields the classifier's result on each of five stratified splits of the gesture segments."""
    x, y = tcnjax.datasets.gesture_segments(data_directory)
    splitter = StratifiedShuffleSplit(5, test_size=0.2, random_state=0)
    for train_indices, test_indices in splitter.split(y, y):
        train_set = [x[index] for index in train_indices], y[train_indices]
        test_set = [x[index] for index in test_indices], y[test_indices]
        yield _evaluate_classifier(train_set, test_set)


def evaluate_long_recordings(data_directory: Path) -> Iterator[str]:
    """Yields the classifier's result on generated recordings. `data_directory` is unused."""
    x, y = _make_long_recordings()
    yield _evaluate_classifier((x[:100], y[:100]), (x[100:], y[100:]))


def evaluate_forecaster(
    file_name: str,
    make_forecaster: Callable[[], tcnjax.Forecaster],
    data_directory: Path,
    *,
    target: str | None = None,
    split_rows: tuple[int, int] | None = None,
) -> Iterator[str]:
    """Yields a forecaster's validation and test metrics on one file.

    Args:
        file_name: The name of a file in `data_directory / "series"`.
        make_forecaster: A function that returns the unfitted forecaster.
        data_directory: The dataset directory.
        target: The column to forecast. By default, every numeric column is forecast.
        split_rows: The row indices at which the training data and the test data end. By default,
            the first 80% of the rows are training data and the rest are test data.
    """
    path = data_directory / "series" / file_name
    series, past_covariates, *_ = tcnjax.read_series(path, target=target)
    # Each file holds one series, so neither value is a dictionary of series.
    assert series is not None and not isinstance(series, dict)
    assert not isinstance(past_covariates, dict)
    train_end, test_end = split_rows or (int(TRAIN_FRACTION * len(series)), len(series))
    train_covariates = None if past_covariates is None else past_covariates[:train_end]
    forecaster = make_forecaster()
    start_time = time.perf_counter()
    forecaster.fit(series[:train_end], train_covariates)
    fit_seconds = time.perf_counter() - start_time
    test_metrics = forecaster.backtest(series[:test_end], past_covariates)
    metrics = pd.concat({"validation": forecaster.validation_, "test": test_metrics})
    yield f"lookback {forecaster.lookback_}, {fit_seconds:.0f} s\n{metrics.to_string()}"


def _read_labeled_recordings(path: Path) -> LabeledRecordings:
    recordings, labels, *_ = tcnjax.read_recordings(path)
    return recordings, np.asarray(labels)


def _evaluate_classifier(
    train_set: LabeledRecordings, test_set: LabeledRecordings, groups: np.ndarray | None = None
) -> str:
    classifier = tcnjax.Classifier()
    start_time = time.perf_counter()
    classifier.fit(*train_set, groups=groups)
    fit_seconds = time.perf_counter() - start_time
    test_x, test_y = test_set
    probabilities = classifier.predict_proba(test_x)
    accuracy = (classifier.classes_[probabilities.argmax(1)] == test_y).mean()
    confidence = probabilities.max(1).mean()
    return f"accuracy {accuracy:.2%}, mean confidence {confidence:.1%}, {fit_seconds:.0f} s"


def _make_long_recordings() -> tuple[np.ndarray, np.ndarray]:
    """Returns 500 recordings of 2,000 steps of white noise on a random walk, and their labels.

    Class 0 has no event. Classes 1 and 2 have a 300-step sinusoid with a period of 7 and 60 steps
    respectively, and class 3 has a 30-step pulse. Each event starts at a random step.
    """
    recording_count, length = shape = (500, 2000)
    rng = np.random.default_rng(1)
    steps, labels = np.arange(length), np.arange(recording_count) % 4
    x = rng.normal(size=shape) + 0.05 * rng.normal(size=shape).cumsum(1)
    steps_since_onset = steps - rng.integers(100, 1600, (recording_count, 1))
    periods = np.where(labels == 1, 7, 60)[:, None]
    sinusoids = np.sin(2 * np.pi * steps / periods) * (abs(steps_since_onset - 150) < 150)
    pulses = 3 * (abs(steps_since_onset - 15) < 15)
    x += np.isin(labels, (1, 2))[:, None] * sinusoids + (labels == 3)[:, None] * pulses
    return x, labels


EVALUATIONS: dict[str, Callable[[Path], Iterator[str]]] = {
    **{name: partial(evaluate_archive_dataset, name) for name in UCR_UEA_DATASET_NAMES},
    "har": evaluate_har,
    "gestures": evaluate_gestures,
    "long": evaluate_long_recordings,
    # The standard split of ETTh1 has 8,640 training, 2,880 validation and 2,880 test rows.
    "ETTh1": partial(
        evaluate_forecaster,
        "ETTh1.csv",
        partial(tcnjax.Forecaster, horizon=96, validation=2880, refit=False),
        split_rows=(11520, 14400),
    ),
    "nyc_taxi": partial(
        evaluate_forecaster, "nyc_taxi.csv", partial(tcnjax.Forecaster, horizon=48)
    ),
    "pollution": partial(
        evaluate_forecaster,
        "pollution.csv",
        partial(tcnjax.Forecaster, horizon=24, quantiles=INTERVAL_QUANTILES),
        target="pm2.5",
    ),
    "traffic": partial(
        evaluate_forecaster,
        "Metro_Interstate_Traffic_Volume.csv",
        partial(tcnjax.Forecaster, horizon=24, quantiles=INTERVAL_QUANTILES),
        target="traffic_volume",
    ),
}
"""For each value of `--rows`, a function that takes the dataset directory and yields results."""


def main(argv: Sequence[str] | None = None) -> None:
    """Runs the command with the arguments `argv`, or with those of the process by default."""
    parser = FlagParser("python -m experiments.defaults", __doc__)
    parser.add_argument(
        "--data-dir", type=Path, required=True, help="the dataset directory; see docs/results.md"
    )
    parser.add_argument(
        "--rows",
        nargs="+",
        default=list(EVALUATIONS),
        help=f"the datasets to evaluate: {', '.join(EVALUATIONS)}",
    )
    arguments = parser.parse_with_suggestions(argv)
    warnings.simplefilter("ignore", tcnjax.DataWarning)
    names = [require_choice("row", name, EVALUATIONS) for name in arguments.rows]
    for name in names:
        for result in EVALUATIONS[name](arguments.data_dir):
            print(f"{name}: {result}", flush=True)


if __name__ == "__main__":
    run_with_error_handling(main, DATASET_OPTION_NAMES)
