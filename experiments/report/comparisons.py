"""The fixed rules that compare a score with a published score, a target or another model's."""

import math
import statistics
from collections.abc import Sequence

from experiments.report.formatting import NOT_RUN
from experiments.result_files import SweepResult

HOLDS = "holds"
DOES_NOT_HOLD = "does not hold"
INCONCLUSIVE = "within the spread"

ACCURACY_TOLERANCE = 0.003
"""An accuracy that is at most this much below the published one counts as reproduced."""

RELATIVE_TOLERANCES = {"nll": 0.02, "mse": 1.0, "loss": 1.0}
"""A loss that exceeds the published one by at most this fraction of it counts as reproduced."""


def compute_improvement(score: float, reference_score: float, metric: str) -> float:
    """Returns the amount by which `score` is better than `reference_score` under `metric`."""
    return score - reference_score if metric == "accuracy" else reference_score - score


def assess_reproduction(result: SweepResult | None, published_score: float) -> str:
    """Returns "reproduced" or "not reproduced" for `published_score`, or "" without a `result`."""
    if result is None:
        return ""
    if result.metric == "accuracy":
        tolerance = ACCURACY_TOLERANCE
    else:
        tolerance = RELATIVE_TOLERANCES[result.metric] * published_score
    improvement = compute_improvement(result.mean_score, published_score, result.metric)
    return "reproduced" if improvement >= -tolerance else "not reproduced"


def assess_improvement(result: SweepResult | None, published_score: float, target: float) -> str:
    """Returns the table cell that states whether `result` beats `published_score` and `target`.

    The return value is "" if `result` is missing.
    """
    if result is None:
        return ""
    if compute_improvement(result.mean_score, published_score, result.metric) <= 0:
        return "not improved"
    is_target_met = compute_improvement(result.mean_score, target, result.metric) >= 0
    return f"improved, {format_target_status(is_target_met)}"


def assess_ranking(
    pairs: Sequence[tuple[SweepResult | None, SweepResult | None]], margin: float = 0.0
) -> str:
    """Tests the claim that the first result of every pair is better than the second by `margin`.

    Returns:
        `NOT_RUN` if a result is missing, `HOLDS` if every pair supports the claim by more than two
        standard errors, `DOES_NOT_HOLD` if any pair contradicts it by more than two standard
        errors, and `INCONCLUSIVE` otherwise.
    """
    outcomes: list[bool | None] = []
    for result, baseline in pairs:
        if result is None or baseline is None:
            return NOT_RUN
        improvement = compute_improvement(result.mean_score, baseline.mean_score, result.metric)
        difference = improvement - margin
        standard_error = math.hypot(
            _compute_standard_error(result), _compute_standard_error(baseline)
        )
        is_significant = abs(difference) > 2 * standard_error
        outcomes.append(difference > 0 if is_significant else None)
    if False in outcomes:
        return DOES_NOT_HOLD
    return HOLDS if all(outcomes) else INCONCLUSIVE


def assess_conditions(conditions: Sequence[bool | None]) -> str:
    """Tests the claim that all `conditions` are true. `None` stands for a missing result."""
    if False in conditions:
        return DOES_NOT_HOLD
    return NOT_RUN if None in conditions else HOLDS


def format_target_status(is_target_met: bool) -> str:
    """Returns the table cell that states whether a score reached its target."""
    return "aim met" if is_target_met else "aim missed"


def _compute_standard_error(result: SweepResult) -> float:
    """Returns the standard error of the mean score. A single seed counts as exact."""
    seed_count = len(result.runs)
    return statistics.stdev(result.test_scores) / math.sqrt(seed_count) if seed_count > 1 else 0.0
