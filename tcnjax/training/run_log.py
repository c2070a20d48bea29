"""The metrics and counters that a run accumulates on the host."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tcnjax.serialization.schema.run import MetricsRow, encode_metrics_row, format_score_key


@dataclass
class RunLog:
    """The metrics and counters of a run, which a checkpoint stores as JSON.

    Attributes:
        history: One row per completed epoch. A time budget can merge several epochs into one row.
        epoch_totals: The sums of the training scores since the last row.
        best_epoch: The one-based index of the best row, or 0 while `history` is empty.
        checkpoint_seconds: The elapsed time of the run when its last checkpoint was saved.
        skipped_step_count: The number of steps that a time budget has skipped.
    """

    history: list[MetricsRow] = field(default_factory=list)
    epoch_totals: dict[str, float] = field(default_factory=dict)
    best_epoch: int = 0
    checkpoint_seconds: float = 0.0
    skipped_step_count: int = 0

    @property
    def best_row(self) -> MetricsRow:
        """The row of `best_epoch`, or the last row if no epoch has been selected yet."""
        return self.history[self.best_epoch - 1]

    def append_epoch(
        self,
        step: int,
        train_scores: Mapping[str, float],
        valid_scores: Mapping[str, float],
        elapsed_seconds: float,
    ) -> None:
        """Appends the row of an epoch that ended at `step`, and resets `epoch_totals`."""
        row = encode_metrics_row(
            epoch=len(self.history) + 1,
            step=step,
            skipped_step_count=self.skipped_step_count,
            scores_by_split={"train": train_scores, "valid": valid_scores},
            seconds=elapsed_seconds,
        )
        self.history.append(row)
        self.epoch_totals = {}

    def is_last_epoch_best(self, score_name: str) -> bool:
        """Returns whether the last row's validation score is at least as good as the best one."""
        last_loss = _get_selection_loss(self.history[-1], score_name)
        return last_loss <= _get_selection_loss(self.best_row, score_name)


def _get_selection_loss(row: MetricsRow, score_name: str) -> float:
    """Returns the validation score, negated if necessary so that lower is better."""
    score = row[format_score_key("valid", score_name)]
    return -score if score_name == "accuracy" else score
