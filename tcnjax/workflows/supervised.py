"""The file workflow of `Classifier` and `Regressor`."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.metrics import r2_score

from tcnjax.data.columns import format_names
from tcnjax.errors import DataError, warn_about_data
from tcnjax.estimators.forecasting.backtest import BacktestStart
from tcnjax.estimators.supervised.estimator import Supervised
from tcnjax.estimators.supervised.prediction import Predictions, align_targets, predict_recordings
from tcnjax.estimators.supervised.targets import TargetsLike
from tcnjax.io.layout import TableLayout
from tcnjax.io.recordings import RecordingsFile, read_recordings_with_layout
from tcnjax.plotting import plot_confusion
from tcnjax.workflows.base import (
    Evaluation,
    FileWorkflow,
    InputFile,
    make_layout_from_encoders,
    make_table,
)


class SupervisedWorkflow(FileWorkflow[Supervised, RecordingsFile]):
    """Applies a classifier or a regressor to files of recordings."""

    def predict(self, file: InputFile[RecordingsFile], *, with_probabilities: bool) -> pd.DataFrame:
        """Returns one row per recording or per step, optionally with each class's probability."""
        predictions = self._predict_recordings(file)
        values = predictions.values.reshape(len(predictions.values), -1).T
        columns = _make_key_columns(file, predictions)
        columns += zip(_get_output_names(file.layout, len(values)), values, strict=True)
        if with_probabilities:
            names = [f"p_{label}" for label in self.estimator.classes_]
            columns += zip(names, predictions.outputs.T.round(6), strict=True)
        return make_table(columns)

    def evaluate(
        self, file: InputFile[RecordingsFile], *, start: BacktestStart | None, stride: int
    ) -> Evaluation:
        """Scores the predictions for `file`. A classifier's plot is the confusion matrix."""
        fitted, y = self.estimator.fitted_, _get_targets(file)
        if fitted.per_step and file.data.times and isinstance(y, np.ndarray):
            # The reader returns one target per recording if every recording's target is constant.
            # A per-step model needs it repeated for each step.
            y = [
                np.repeat([target], len(x), axis=0)
                for target, x in zip(y, file.data.x, strict=True)
            ]
        predictions = self._predict_recordings(file)
        targets = align_targets(fitted, predictions, y).values
        if fitted.classes is None:
            return _evaluate_regression(targets, predictions.values)
        return _evaluate_classification(targets, predictions.values, fitted.classes)

    def _predict_recordings(self, file: InputFile[RecordingsFile]) -> Predictions:
        estimator = self.estimator
        return predict_recordings(estimator.fitted_, file.data.x, estimator.channels_first)

    def _read_data(
        self, path: Path, layout: TableLayout, is_training_file: bool, with_targets: bool
    ) -> tuple[RecordingsFile, TableLayout]:
        return read_recordings_with_layout(
            path,
            layout,
            is_classification=is_classifier(self.estimator),
            is_training_file=is_training_file,
            with_targets=with_targets,
        )

    def _fit_estimator(
        self, file: InputFile[RecordingsFile], checkpoint_directory: Path | None
    ) -> None:
        data = file.data
        self.estimator.fit(
            data.x, _get_targets(file), groups=data.groups, folder=checkpoint_directory
        )

    def _infer_layout(self) -> TableLayout:
        transforms = self.estimator.fitted_.transforms
        if transforms.step_column_names:
            return TableLayout(inputs=transforms.step_column_names, rows="recordings")
        return make_layout_from_encoders({"inputs": transforms.encoder}, (), rows="steps")

    def _compute_amplitudes(self, file: InputFile[RecordingsFile]) -> pd.DataFrame:
        return self.estimator.amplitudes(file.data.x)


def _get_targets(file: InputFile[RecordingsFile]) -> TargetsLike:
    if file.data.y is not None:
        return file.data.y
    if file.layout.target:
        raise DataError(f"there are no targets; add the column {format_names(file.layout.target)}")
    raise DataError("there are no targets; name their column with `target`")


def _make_key_columns(
    file: InputFile[RecordingsFile], predictions: Predictions
) -> list[tuple[str, object]]:
    """Returns the columns that identify each prediction: its recording and, per step, its time."""
    data, lengths = file.data, predictions.lengths
    ids = np.array(data.ids or range(1, len(lengths) + 1), object)
    id_name = "/".join(file.layout.id) if data.ids else "recording"
    if not predictions.per_step:
        return [(id_name, ids)]
    times = data.times or [pd.RangeIndex(length, name="step") for length in lengths]
    time_column = (times[0].name, times[0].append(times[1:]))
    if data.ids or len(lengths) > 1:
        return [(id_name, ids.repeat(lengths)), time_column]
    return [time_column]


def _get_output_names(layout: TableLayout, output_count: int) -> list[str]:
    # The readers name the columns of a file without a header "column 1", "column 2", ...
    names = [name for name in layout.target if not name.startswith("column ")]
    if len(names) == output_count:
        return names
    if output_count == 1:
        return ["prediction"]
    return [f"prediction_{index + 1}" for index in range(output_count)]


def _evaluate_regression(targets: np.ndarray, predicted: np.ndarray) -> Evaluation:
    if targets.size != predicted.size:
        raise DataError(
            f"there are {targets.size} target values for {predicted.size} predicted values; if the "
            "file has several recordings, name their column with `id`"
        )
    targets = targets.reshape(predicted.shape)
    metrics = {
        "mae": abs(targets - predicted).mean(),
        "rmse": np.sqrt(np.square(targets - predicted).mean()),
        "r2": r2_score(targets, predicted),
        "predictions": len(targets),
    }
    return Evaluation(pd.DataFrame([metrics]), make_plot=None)


def _evaluate_classification(
    labels: np.ndarray, predicted: np.ndarray, classes: np.ndarray
) -> Evaluation:
    labels, predicted, classes = map(_format_labels, (labels, predicted, classes))
    unknown_labels = np.setdiff1d(labels, classes)
    if len(unknown_labels):
        warn_about_data(
            f"the label {format_names(unknown_labels)} is not in the training data, "
            "so its examples count as errors"
        )
    is_correct = labels == predicted
    metrics = {
        "accuracy": is_correct.mean(),
        "balanced_accuracy": pd.Series(is_correct).groupby(labels).mean().mean(),
        "predictions": len(labels),
    }
    return Evaluation(pd.DataFrame([metrics]), partial(plot_confusion, labels, predicted))


def _format_labels(labels: np.ndarray) -> np.ndarray:
    """Converts labels to strings without a trailing ".0", so that 1 and 1.0 compare equal."""
    strings = pd.Series(labels.astype(str))
    return strings.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True).to_numpy(str)
