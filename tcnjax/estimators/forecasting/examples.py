"""The networks' training examples: windows, with the ridge regression's residuals as targets."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Int

from tcnjax.data.batching import Batch, compute_checksum
from tcnjax.estimators.forecasting.fitted import FittedForecastModel
from tcnjax.estimators.forecasting.origins import OriginIndex
from tcnjax.estimators.forecasting.panel import Indices
from tcnjax.estimators.forecasting.scaling import ExampleScaler


@dataclass(frozen=True, eq=False)
class ResidualExamples:
    """A training `Source` that gathers each batch from a panel on demand.

    Attributes:
        model: The ridge regression and the window sizes.
        scaler: The normalization and weighting of targets.
        origins: The forecast origins, each of which gives one example per target column.
        subset: The indices of the examples to use. None uses all.
    """

    model: FittedForecastModel
    scaler: ExampleScaler
    origins: OriginIndex
    subset: Indices | None = None

    @property
    def lengths(self) -> None:
        """None, because all windows have the same length."""

    def __len__(self) -> int:
        return self.origins.example_count if self.subset is None else len(self.subset)

    def gather(self, rows: Int[np.ndarray, "*rows"]) -> Batch:
        """Returns the examples at `rows`, where -1 denotes a padding example."""
        indices = np.maximum(rows, 0).ravel()
        if self.subset is not None:
            indices = self.subset[indices]
        origins = self.origins
        windows = self.model.gather_windows(origins.panel, *origins.locate_examples(indices))
        x, extras, normalized_windows = self.model.make_head_inputs(
            windows, batch_size=rows.shape[-1]
        )
        targets, weights = self.scaler.gather_targets(origins, indices, normalized_windows)
        batch = Batch(
            x=np.asarray(x),
            y=targets - np.asarray(extras["ridge_forecast"]),
            lengths=None,
            example_mask=rows.ravel() >= 0,
            weights=weights * ~np.isnan(targets),
            extras=extras,
        )
        return jax.tree.map(lambda array: array.reshape(*rows.shape, *array.shape[1:]), batch)

    def fingerprint(self) -> str:
        """Returns the identifier of the data that a run directory stores."""
        origins = self.origins
        return compute_checksum([*origins.panel.arrays.values(), origins.rows, origins.stop_rows])
