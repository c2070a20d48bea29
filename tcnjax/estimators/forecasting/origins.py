"""Sets of forecast origins in a panel, which define training and validation examples."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from tcnjax.estimators.forecasting.panel import Indices, Panel, SeriesRows


@dataclass(frozen=True, eq=False)
class OriginIndex:
    """One example per origin and target column.

    Attributes:
        panel: The data.
        rows: The origins: the panel rows at which forecasts start.
        stop_rows: Per series, the row from which targets are masked.
    """

    panel: Panel
    rows: Indices
    stop_rows: SeriesRows

    @property
    def example_count(self) -> int:
        """The number of origins times the number of target columns."""
        return len(self.rows) * self.panel.column_count

    def locate_examples(self, example_indices: Indices) -> tuple[Indices, Indices]:
        """Returns the origin and the column index of each example."""
        origin_indices, column_indices = np.divmod(example_indices, self.panel.column_count)
        return self.rows[origin_indices].astype(np.int64), column_indices

    def sample_examples(self, max_count: int) -> Indices:
        """Returns the sorted indices of at most `max_count` examples.

        They are drawn with a fixed seed, because a constant stride can alias with a season.
        """
        if self.example_count <= max_count:
            return np.arange(self.example_count)
        rng = np.random.default_rng(0)
        return np.sort(rng.choice(self.example_count, max_count, replace=False))

    def gather_history(
        self, example_indices: Indices, length: int
    ) -> Float[np.ndarray, "examples length"]:
        """Returns the `length` values before each example's origin."""
        return self.panel.gather_values(*self.locate_examples(example_indices), length, 0)

    def gather_targets(self, example_indices: Indices) -> Float[np.ndarray, "examples horizon"]:
        """Returns each example's targets, with NaN from its series' stop row on."""
        origins, column_indices = self.locate_examples(example_indices)
        targets = self.panel.gather_values(origins, column_indices, 0, self.panel.horizon)
        visible_counts = self.stop_rows[self.panel.get_series_indices(origins)] - origins
        targets[np.arange(self.panel.horizon) >= visible_counts[:, None]] = np.nan
        return targets


def find_origins(
    panel: Panel, start_rows: SeriesRows, stop_rows: SeriesRows, min_target_count: int = 1
) -> OriginIndex:
    """Returns the origins between each series' start and stop row that have an observed value.

    Each origin has at least `min_target_count` rows before its series' stop row.
    """
    is_observed = ~np.isnan(panel.values).all(1)
    rows = []
    for start, stop in zip(start_rows.tolist(), stop_rows.tolist(), strict=True):
        offsets = np.flatnonzero(is_observed[start : max(stop - min_target_count + 1, 0)])
        rows.append(start + offsets.astype(np.int32))
    return OriginIndex(panel, np.concatenate(rows), stop_rows)
