"""Lookup of the results that the report shows."""

from dataclasses import dataclass
from pathlib import Path

from experiments.result_files import SweepResult, get_result_path, read_result


@dataclass(frozen=True)
class ResultStore:
    """Read access to the result files in `directory`."""

    directory: Path

    def find_result(
        self, task: str, model: str, preset: str = "paper", variant: str = ""
    ) -> SweepResult | None:
        """Returns the result that `experiments.sweep` wrote, or `None` if there is none.

        The arguments are the values of `--task`, `--model`, `--preset` and `--variant`.
        A result on a partial corpus counts as missing, since it is not comparable with a paper's.
        """
        result = read_result(get_result_path(task, model, preset, variant, self.directory))
        return None if result and result.is_partial_corpus else result


def compute_mean_recall(result: SweepResult) -> float:
    """Returns a copy task result's accuracy on the copied digits, averaged over the seeds."""
    return sum(run.extra_metrics["test_recall"] for run in result.runs) / len(result.runs)
