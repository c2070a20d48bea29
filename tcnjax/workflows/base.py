"""The interface that the file workflows of all estimators implement."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import pandas as pd
import pyarrow as pa

from tcnjax.data.encoding import TableEncoder
from tcnjax.estimators.base import Estimator
from tcnjax.estimators.forecasting.backtest import BacktestStart
from tcnjax.io.layout import TableLayout
from tcnjax.models.registry import get_model_spec
from tcnjax.plotting import plot_curves, plot_spectrum

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EstimatorT = TypeVar("EstimatorT", bound=Estimator)
DataT = TypeVar("DataT")

PLOT_NAMES = ("curves", "forecast", "spectrum")
"""The names that `FileWorkflow.plot_fit` can yield."""


@dataclass(frozen=True)
class InputFile(Generic[DataT]):
    """The content of a file, and the column roles with which it was read."""

    data: DataT
    layout: TableLayout


@dataclass(frozen=True)
class Evaluation:
    """A table of metrics, and a function that plots the predictions, if the estimator has one."""

    metrics: pd.DataFrame
    make_plot: Callable[[], "Figure"] | None


@dataclass(frozen=True)
class FileWorkflow(ABC, Generic[EstimatorT, DataT]):
    """Applies `estimator` to files.

    The fitted model records the column roles of its training file, and applies them to later files.
    """

    estimator: EstimatorT

    def read_training_file(self, path: Path, layout: TableLayout) -> InputFile[DataT]:
        """Reads a file, and infers the column roles that `layout` does not specify."""
        return self._read_and_release_memory(path, layout, is_training_file=True, with_targets=True)

    def read_file(
        self, path: Path, overrides: Mapping[str, object], *, with_targets: bool
    ) -> InputFile[DataT]:
        """Reads a file for the fitted estimator, with the layout `get_layout(overrides)`."""
        layout = self.get_layout(overrides)
        return self._read_and_release_memory(
            path, layout, is_training_file=False, with_targets=with_targets
        )

    def get_layout(self, overrides: Mapping[str, object]) -> TableLayout:
        """Returns the training file's layout, with the fields in `overrides` replaced.

        For a model that was fitted in Python, the layout follows from its column names.
        """
        layout = self.estimator.fitted_.table_layout or self._infer_layout()
        return layout.replace(**overrides)

    def fit(self, file: InputFile[DataT], checkpoint_directory: Path | None) -> None:
        """Fits the estimator to `file`, and records the column roles in the fitted model."""
        self._fit_estimator(file, checkpoint_directory)
        # Number and date formats are properties of one file, so later files infer their own.
        layout = file.layout.replace(decimal=None, date_order=None)
        self.estimator.fitted_ = replace(self.estimator.fitted_, table_layout=layout)

    def plot_fit(self, file: InputFile[DataT]) -> Iterator[tuple[str, "Figure"]]:
        """Yields the name and the figure of each plot that describes the fit to `file`."""
        estimator = self.estimator
        head = estimator.head_
        yield "curves", plot_curves(estimator.history_[0], head.metric, estimator.best_epochs_[0])
        if get_model_spec(head.model).has_frequency_states:
            yield "spectrum", plot_spectrum(self._compute_amplitudes(file))

    @abstractmethod
    def predict(self, file: InputFile[DataT], *, with_probabilities: bool) -> pd.DataFrame:
        """Returns the predictions for `file`. `with_probabilities` applies to classifiers only."""

    @abstractmethod
    def evaluate(
        self, file: InputFile[DataT], *, start: BacktestStart | None, stride: int
    ) -> Evaluation:
        """Scores the estimator on `file`. `start` and `stride` apply to backtests only."""

    @abstractmethod
    def _read_data(
        self, path: Path, layout: TableLayout, is_training_file: bool, with_targets: bool
    ) -> tuple[DataT, TableLayout]: ...

    @abstractmethod
    def _fit_estimator(self, file: InputFile[DataT], checkpoint_directory: Path | None) -> None: ...

    @abstractmethod
    def _infer_layout(self) -> TableLayout: ...

    @abstractmethod
    def _compute_amplitudes(self, file: InputFile[DataT]) -> pd.DataFrame: ...

    def _read_and_release_memory(
        self, path: Path, layout: TableLayout, is_training_file: bool, with_targets: bool
    ) -> InputFile[DataT]:
        file = InputFile(*self._read_data(path, layout, is_training_file, with_targets))
        pa.default_memory_pool().release_unused()  # Returns the memory that held the file's text.
        return file


def make_layout_from_encoders(
    encoders: Mapping[str, TableEncoder], target_names: tuple[str | int, ...], rows: str | None
) -> TableLayout:
    """Returns the layout of a model that was fitted in Python, or the default if it has no names.

    Args:
        encoders: The encoder for each of the layout's fields "inputs", "future" and "static".
        target_names: The columns to predict.
        rows: Whether the file's rows are "steps" or "recordings", or None to leave it unspecified.
    """
    roles = {"target": list(target_names)}
    roles |= {role: encoder.names for role, encoder in encoders.items()}
    roles["categories"] = [
        column.name
        for encoder in encoders.values()
        for column in encoder.columns
        if column.categories
    ]
    if not all(isinstance(name, str) for names in roles.values() for name in names):
        return TableLayout()
    return TableLayout(rows=rows).replace(**roles)


def make_table(columns: list[tuple[str, object]]) -> pd.DataFrame:
    """Builds a DataFrame from `(name, values)` pairs. Names come from the user and may repeat."""
    table = pd.DataFrame({index: values for index, (_, values) in enumerate(columns)})
    return table.set_axis([name for name, _ in columns], axis=1)
