"""Tests of the rules that compare scores in the report."""

import pytest

from experiments.report.comparisons import assess_improvement, assess_ranking, assess_reproduction
from experiments.result_files import SeedResult, SweepResult


def make_result(metric, *test_scores):
    runs = [
        SeedResult(seed, 0.0, test_score, seconds=0.0, best_epoch=1, validation_curve=[])
        for seed, test_score in enumerate(test_scores)
    ]
    return SweepResult(
        command="", commit="", hardware="", metric=metric, parameter_count=1, runs=runs
    )


def make_accuracy_result(mean):
    """Returns a result with two seeds and a standard error of 0.01."""
    return make_result("accuracy", mean - 0.01, mean + 0.01)


@pytest.mark.parametrize(
    ("accuracy", "baseline_accuracy", "margin", "expected"),
    [
        (0.9, 0.8, 0.0, "holds"),
        (0.9, 0.89, 0.0, "within the spread"),
        (0.8, 0.9, 0.0, "does not hold"),
        (0.9, 0.8, 0.2, "does not hold"),
    ],
)
def test_assess_ranking_requires_two_standard_errors(accuracy, baseline_accuracy, margin, expected):
    pair = make_accuracy_result(accuracy), make_accuracy_result(baseline_accuracy)
    assert assess_ranking([pair], margin) == expected


def test_assess_ranking_reports_missing_result():
    assert assess_ranking([(make_accuracy_result(0.9), None)]) == "not run"


@pytest.mark.parametrize(
    ("published_accuracy", "expected"), [(0.902, "reproduced"), (0.91, "not reproduced")]
)
def test_assess_reproduction_applies_accuracy_tolerance(published_accuracy, expected):
    assert assess_reproduction(make_accuracy_result(0.9), published_accuracy) == expected


@pytest.mark.parametrize(
    ("nll", "expected"),
    [(8.2, "not improved"), (8.05, "improved, aim missed"), (7.9, "improved, aim met")],
)
def test_assess_improvement_compares_with_published_score_and_target(nll, expected):
    assert assess_improvement(make_result("nll", nll), published_score=8.1, target=8.0) == expected
