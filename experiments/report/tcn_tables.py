"""The tables that compare our results with those of the TCN paper."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from experiments.markdown import TableRows
from experiments.published_scores import LANGUAGE_TASK_SCORES, SEQUENCE_TASK_SCORES
from experiments.report.comparisons import (
    HOLDS,
    assess_conditions,
    assess_improvement,
    assess_ranking,
    assess_reproduction,
    compute_improvement,
    format_target_status,
)
from experiments.report.formatting import (
    MODEL_TITLES,
    NOT_RUN,
    format_number,
    format_percentage,
    format_score,
    format_score_and_time,
    mark_if_truncated,
)
from experiments.report.result_store import ResultStore, compute_mean_recall
from experiments.result_files import SweepResult
from experiments.studies import CAPPED_TASKS, MEMORY_STUDY_LENGTHS


class RecallClaim(NamedTuple):
    """The paper's claim about one model's recall, which is its accuracy on the copied digits.

    Attributes:
        description: The claim as the table states it.
        lengths: The sequence lengths that the claim covers.
        is_satisfied_by: A function that returns whether a recall agrees with the claim.
    """

    description: str
    lengths: Sequence[int]
    is_satisfied_by: Callable[[float], bool]


RECALL_CLAIMS = {
    # A recall above 99.5% rounds to 100%.
    "tcn": RecallClaim("100% up to T=250", MEMORY_STUDY_LENGTHS, lambda recall: recall > 0.995),
    "lstm": RecallClaim("below 20% at T=50", [50], lambda recall: recall < 0.2),
    "gru": RecallClaim("below 20% at T=200", [200], lambda recall: recall < 0.2),
}


def generate_tcn_table(results: ResultStore) -> TableRows:
    """Yields the scores of the TCN's `paper` and `best` presets next to the published scores."""
    yield "Task", "Published", "`paper`", "Verdict", "Aim", "`best`", "Verdict"
    for task, reference in SEQUENCE_TASK_SCORES.items():
        published_score = reference.published["tcn"]
        target = reference.target or published_score
        paper_result = results.find_result(task, "tcn")
        best_result = results.find_result(task, "tcn", "best")
        yield (
            reference.title,
            _format_reference_score(published_score, task),
            format_score_and_time(paper_result),
            assess_reproduction(paper_result, published_score),
            _format_reference_score(target, task),
            format_score_and_time(best_result),
            assess_improvement(best_result, published_score, target),
        )
    copy_results = (results.find_result("copy", "tcn", preset) for preset in ("paper", "best"))
    paper_recall, best_recall = (
        format_percentage(compute_mean_recall(result)) if result else "" for result in copy_results
    )
    yield (
        "Copy, accuracy on the last ten digits, %",
        "100",
        paper_recall,
        "",
        "100",
        best_recall,
        "",
    )


def generate_baselines_table(results: ResultStore) -> TableRows:
    """Yields the published score and our score of the TCN and of each recurrent baseline."""
    models = ("tcn", "lstm", "gru", "rnn", "eurnn")
    yield "Task", *(MODEL_TITLES[model] for model in models), "The TCN is best", "LTRNN-SFM"
    for task, reference in SEQUENCE_TASK_SCORES.items():
        tcn_variant = "capped" if task in CAPPED_TASKS else ""
        tcn_result = results.find_result(task, "tcn", variant=tcn_variant)
        baseline_results = {
            model: results.find_result(task, model)
            for model in reference.published
            if model != "tcn"
        }
        results_by_model = {"tcn": tcn_result, **baseline_results}
        cells = dict.fromkeys(models, "")
        for model, result in results_by_model.items():
            published_score = _format_reference_score(reference.published[model], task)
            cells[model] = f"{published_score} / {format_score(result)}"
        verdict = assess_ranking([(tcn_result, result) for result in baseline_results.values()])
        is_truncated = any(result and result.is_truncated for result in results_by_model.values())
        if verdict == HOLDS and is_truncated:
            verdict += " at equal training time"
        ltrnn_sfm_score = format_score(results.find_result(task, "ltrnn_sfm"))
        yield reference.title, *cells.values(), verdict, ltrnn_sfm_score


def generate_memory_table(results: ResultStore) -> TableRows:
    """Yields each model's recall on the copy task by sequence length."""
    yield "Model", *(f"T={length}" for length in MEMORY_STUDY_LENGTHS), "Paper's claim", "Verdict"
    for model, claim in RECALL_CLAIMS.items():
        results_by_length = {
            length: results.find_result("copy", model, variant=f"memory{length}")
            for length in MEMORY_STUDY_LENGTHS
        }
        conditions = [
            claim.is_satisfied_by(compute_mean_recall(result)) if result else None
            for length, result in results_by_length.items()
            if length in claim.lengths
        ]
        yield (
            MODEL_TITLES[model],
            *map(_format_recall, results_by_length.values()),
            claim.description,
            assess_conditions(conditions),
        )


def generate_language_table(results: ResultStore) -> TableRows:
    """Yields the published scores and our scores on the language modeling tasks."""
    yield "Task", "Published: TCN, LSTM", "`paper`", "`small` TCN", "`small` LSTM", "Aim", "Verdict"
    for task, reference in LANGUAGE_TASK_SCORES.items():
        paper_result = results.find_result(task, "tcn")
        small_result = results.find_result(task, "tcn", "small")
        verdict = ""
        if small_result and reference.target:
            improvement = compute_improvement(
                small_result.mean_score, reference.target, small_result.metric
            )
            verdict = format_target_status(improvement > 0)
        yield (
            reference.title,
            ", ".join(format_number(reference.published[model]) for model in ("tcn", "lstm")),
            format_score(paper_result) if paper_result else "not run at full size",
            format_score_and_time(small_result),
            format_score_and_time(results.find_result(task, "lstm", "small")),
            f"below {reference.target}" if reference.target else "",
            verdict,
        )


def _format_reference_score(score: float, task: str) -> str:
    is_accuracy = task in ("smnist", "pmnist")
    return format_percentage(score) if is_accuracy else format_number(score)


def _format_recall(result: SweepResult | None) -> str:
    if result is None:
        return NOT_RUN
    return mark_if_truncated(format_percentage(compute_mean_recall(result)), result)
