"""The JSON result files of sweeps, which hold the scores and the command that reproduces them."""

import json
import re
import statistics
from collections.abc import Mapping
from pathlib import Path

import msgspec

import tcnjax
from experiments.experiment import make_file_name
from tcnjax.serialization.atomic_write import write_atomically

RESULTS_DIRECTORY = Path(__file__).parent / "results"
MAX_CURVE_POINTS = 25
"""The maximum number of points that a result file stores of each validation curve."""
MIN_COMPLETE_FRACTION = 0.95
"""A run that takes less than this fraction of its planned steps counts as truncated."""


class SeedResult(msgspec.Struct, omit_defaults=True):
    """The result of training with one seed.

    Attributes:
        seed: The training seed.
        validation_score: The validation metric of the best epoch.
        test_score: The test metric of the best epoch.
        seconds: The training time.
        best_epoch: The epoch that validation selected, counted from 1.
        validation_curve: Pairs of a step count and the validation metric after that many steps.
        trained_fraction: The fraction of the planned steps that fit in the time budget.
        extra_metrics: Task-specific test metrics, such as "test_recall".
    """

    seed: int
    validation_score: float = msgspec.field(name="valid")
    test_score: float = msgspec.field(name="test")
    seconds: float
    best_epoch: int
    validation_curve: list[tuple[int, float]] = msgspec.field(name="curve")
    trained_fraction: float = msgspec.field(default=1.0, name="share_trained")
    extra_metrics: dict[str, float] = msgspec.field(default_factory=dict, name="more")


class SweepResult(msgspec.Struct, omit_defaults=True):
    """The content of one result file.

    Attributes:
        command: The command line that reproduces the file.
        commit: The commits that trained the runs, separated by commas.
        hardware: The machines that trained the runs, separated by commas.
        metric: The name of the metric that the scores measure.
        parameter_count: The number of trainable parameters.
        runs: One result per seed.
        search_results: For the flags of each grid point, the step count and the validation score,
            or `None` if training diverged.
        selected_flags: The flags of the grid point that `runs` were trained with.
        is_partial_corpus: Whether the corpus differed in size from the published one.
    """

    command: str
    commit: str
    hardware: str
    metric: str
    parameter_count: int = msgspec.field(name="parameters")
    runs: list[SeedResult]
    search_results: dict[str, tuple[int, float] | None] = msgspec.field(
        default_factory=dict, name="search"
    )
    selected_flags: str = msgspec.field(default="", name="chosen")
    is_partial_corpus: bool = msgspec.field(default=False, name="partial")

    @property
    def test_scores(self) -> list[float]:
        """The test score of each seed."""
        return [run.test_score for run in self.runs]

    @property
    def mean_score(self) -> float:
        """The mean test score over the seeds."""
        return statistics.mean(self.test_scores)

    @property
    def mean_seconds(self) -> float:
        """The mean training time over the seeds."""
        return statistics.mean(run.seconds for run in self.runs)

    @property
    def is_truncated(self) -> bool:
        """Whether the time budget stopped any run well before its last planned step."""
        return any(run.trained_fraction < MIN_COMPLETE_FRACTION for run in self.runs)


def count_trained_steps(epoch_metrics: Mapping[str, float]) -> int:
    """Returns the step count in a row of the history, minus those that a time budget skipped."""
    return int(epoch_metrics["step"] - epoch_metrics.get("skipped", 0))


def summarize_run(result: tcnjax.TrainResult) -> SeedResult:
    """Returns the entry of a result file for a run that was scored on the test set."""
    summary, history = result.summary, result.history
    metric_key = f"valid_{summary['metric']}"
    curve = [(count_trained_steps(row), float(f"{row[metric_key]:.4g}")) for row in history]
    stride = len(curve) // MAX_CURVE_POINTS + 1
    return SeedResult(
        seed=summary["seed"],
        validation_score=summary["valid"],
        test_score=summary["test"],
        seconds=summary["seconds"],
        best_epoch=summary["best_epoch"],
        validation_curve=curve[::-stride][::-1],  # Subsample from the end to keep the last epoch.
        trained_fraction=round(count_trained_steps(history[-1]) / history[-1]["step"], 3),
        extra_metrics={
            name: summary[name] for name in ("test_recall", "naive_test") if name in summary
        },
    )


def get_result_path(
    task: str, model: str, preset: str, variant: str = "", directory: Path = RESULTS_DIRECTORY
) -> Path:
    """Returns the path `directory/TASK-MODEL-PRESET[-VARIANT].json`."""
    components = [component for component in (task, model, preset, variant) if component]
    return directory / f"{make_file_name(*components)}.json"


def read_result(path: Path) -> SweepResult | None:
    """Returns the result stored at `path`, or `None` if the file does not exist.

    Raises:
        DataError: If the file is not a valid result file.
    """
    if not path.exists():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=SweepResult)
    except msgspec.DecodeError as error:
        raise tcnjax.DataError(f"{path} is not a valid result file: {error}") from None


def write_result(path: Path, result: SweepResult) -> None:
    """Writes `result` to `path` with one line per field and per run, which keeps diffs short."""
    fields = msgspec.to_builtins(result)
    run_lines = ",\n".join(f"  {json.dumps(run)}" for run in fields.pop("runs"))
    field_lines = "".join(f' "{name}": {json.dumps(value)},\n' for name, value in fields.items())
    write_atomically(path, f'{{\n{field_lines} "runs": [\n{run_lines}\n ]\n}}\n'.encode())


def describe_expected_result(task: str, model: str, preset: str) -> str | None:
    """Returns the recorded score, time and hardware of a preset in one line.

    The return value is `None` if no result on the complete dataset is recorded.
    """
    result = read_result(get_result_path(task, model, preset))
    if result is None or result.is_partial_corpus:
        return None
    description = (
        f"test {result.metric} {result.mean_score:.4g} in {result.mean_seconds / 60:.1f} min"
    )
    budget_flags = re.findall(r"--time-budget \S+", result.command)
    flags = " ".join([result.selected_flags, *budget_flags]).strip()
    if flags:
        description += f" with {flags}"
    return f"{description}, on {result.hardware}"
