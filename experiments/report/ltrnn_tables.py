"""The tables that compare our results with the claims of the LTRNN-SFM paper."""

from collections.abc import Sequence
from itertools import product

from experiments.markdown import TableRows
from experiments.published_scores import LTRNN_SFM_TARGET_ACCURACIES
from experiments.report.comparisons import (
    DOES_NOT_HOLD,
    HOLDS,
    assess_ranking,
    format_target_status,
)
from experiments.report.formatting import MODEL_TITLES, NOT_RUN, format_percentage, format_score
from experiments.report.result_store import ResultStore
from experiments.studies import DEPTH_STUDY_LAYER_COUNTS, LONG_STUDY_BUDGETS

PAPER_MODELS = ("ltrnn_sfm", "indrnn", "lstm", "sfm")
"""The models that the paper compares."""

MAX_SOLVED_ADDING_MSE = 0.01
"""The MSE below which the adding problem counts as solved. A constant prediction has 0.167."""


def generate_recordings_table(results: ResultStore) -> TableRows:
    """Yields each model's score on the paper's classification and forecasting tasks."""
    models = (*PAPER_MODELS, "tcn")
    rows = (
        ("Digits, %", "digits", ""),
        ("UCI-HAR, %", "har", ""),
        ("Gestures, classified at the last step, %", "gesture", ""),
        ("Gestures, padded to 214 steps, %", "gesture", "padded"),
        ("ETTh1, 12 hours ahead, MSE", "nstep", ""),
    )
    yield "Task", *(MODEL_TITLES[model] for model in models)
    for title, task, variant in rows:
        row_results = [results.find_result(task, model, variant=variant) for model in models]
        yield title, *map(format_score, row_results)


def generate_targets_table(results: ResultStore) -> TableRows:
    """Yields the accuracies of LTRNN-SFM next to this project's targets."""
    rows = (("Digits", "digits", "paper"), ("UCI-HAR", "har", "paper"), ("UCI-HAR", "har", "best"))
    yield "Task", "Preset", "LTRNN-SFM accuracy, %", "Aim", "Verdict"
    for title, task, preset in rows:
        result = results.find_result(task, "ltrnn_sfm", preset)
        target = LTRNN_SFM_TARGET_ACCURACIES[task]
        # Round the mean, so that floating-point error does not put it just below the target.
        verdict = format_target_status(round(result.mean_score, 6) >= target) if result else ""
        yield title, f"`{preset}`", format_score(result), format_percentage(target), verdict


def generate_long_memory_table(results: ResultStore) -> TableRows:
    """Yields each model's MSE on the adding problem with long sequences."""
    yield "Model", *(f"T={length:,}" for length in LONG_STUDY_BUDGETS)
    for model in PAPER_MODELS:
        row_results = [
            results.find_result("adding", model, variant=f"T{length}")
            for length in LONG_STUDY_BUDGETS
        ]
        yield MODEL_TITLES[model], *map(format_score, row_results)


def generate_depth_table(results: ResultStore) -> TableRows:
    """Yields each model's accuracy on digits by number of layers."""
    yield "Layers", *map(str, DEPTH_STUDY_LAYER_COUNTS)
    for model in ("ltrnn_sfm", "sfm", "lstm"):
        row_results = [
            results.find_result("digits", model, variant=f"depth{layer_count}")
            for layer_count in DEPTH_STUDY_LAYER_COUNTS
        ]
        yield MODEL_TITLES[model], *map(format_score, row_results)


def generate_claims_table(results: ResultStore) -> TableRows:
    """Yields each claim of the paper, and whether our results support it."""
    yield "The paper's claim", "Verdict"
    for claim, task, better_models, worse_models in (
        ("Digits: LTRNN-SFM is best", "digits", ["ltrnn_sfm"], ["indrnn", "lstm", "sfm"]),
        ("Digits: IndRNN is worst", "digits", ["ltrnn_sfm", "lstm", "sfm"], ["indrnn"]),
        ("UCI-HAR: LTRNN-SFM is best", "har", ["ltrnn_sfm"], ["indrnn", "lstm", "sfm"]),
        ("UCI-HAR: SFM is worst", "har", ["ltrnn_sfm", "indrnn", "lstm"], ["sfm"]),
    ):
        yield claim, _compare_models(results, task, better_models, worse_models)
    for title, variant in (("Gestures", ""), ("Padded gestures", "padded")):
        yield (
            f"{title}: LTRNN-SFM is ten percentage points above IndRNN",
            _compare_models(results, "gesture", ["ltrnn_sfm"], ["indrnn"], variant, margin=0.1),
        )
        yield (
            f"{title}: LSTM and SFM are below both LTRNN-SFM and IndRNN",
            _compare_models(results, "gesture", ["ltrnn_sfm", "indrnn"], ["lstm", "sfm"], variant),
        )
    for length in LONG_STUDY_BUDGETS:
        yield f"LTRNN-SFM remembers over {length:,} steps", _assess_long_memory(results, length)
    yield (
        "LTRNN-SFM loses less than one percentage point from two to twelve layers",
        _assess_depth_robustness(results, "ltrnn_sfm"),
    )
    sfm_verdict = _assess_depth_robustness(results, "sfm")
    negations = {HOLDS: DOES_NOT_HOLD, DOES_NOT_HOLD: HOLDS}
    yield (
        "SFM loses more than one percentage point from two to twelve layers",
        negations.get(sfm_verdict, sfm_verdict),
    )


def _compare_models(
    results: ResultStore,
    task: str,
    better_models: Sequence[str],
    worse_models: Sequence[str],
    variant: str = "",
    margin: float = 0.0,
) -> str:
    """Tests the claim that all `better_models` outperform all `worse_models` by `margin`."""
    better_results = [results.find_result(task, model, variant=variant) for model in better_models]
    worse_results = [results.find_result(task, model, variant=variant) for model in worse_models]
    return assess_ranking(list(product(better_results, worse_results)), margin)


def _assess_long_memory(results: ResultStore, length: int) -> str:
    """Tests the claim that LTRNN-SFM solves the adding problem with `length` steps."""
    result = results.find_result("adding", "ltrnn_sfm", variant=f"T{length}")
    if result is None:
        return NOT_RUN
    if result.mean_score < MAX_SOLVED_ADDING_MSE:
        return HOLDS
    return "not shown within the time budget" if result.is_truncated else DOES_NOT_HOLD


def _assess_depth_robustness(results: ResultStore, model: str) -> str:
    """Tests the claim that the deepest model is within one percentage point of two layers."""
    deepest_result = results.find_result(
        "digits", model, variant=f"depth{DEPTH_STUDY_LAYER_COUNTS[-1]}"
    )
    two_layer_result = results.find_result("digits", model, variant="depth2")
    return assess_ranking([(deepest_result, two_layer_result)], margin=-0.01)
