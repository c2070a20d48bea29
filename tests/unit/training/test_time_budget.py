"""Tests of the scheduling of steps and validation within a time budget."""

from tcnjax.training.time_budget import TimeBudget


def test_record_call_spreads_remaining_steps_over_remaining_time():
    budget = TimeBudget(budget_seconds=12.0, total_steps=1001)
    assert budget.record_call(elapsed_seconds=2.0, step=1, step_count=1) == 1
    # Half of the 10 seconds after the first call have passed, so the run skips to the midpoint.
    assert budget.record_call(elapsed_seconds=7.0, step=100, step_count=99) == 501
    assert budget.record_call(elapsed_seconds=8.0, step=900, step_count=32) == 900
    assert budget.record_call(elapsed_seconds=12.5, step=901, step_count=1) == 1001


def test_slow_validation_uses_one_fifth_of_budget_and_runs_at_last_step():
    budget = TimeBudget(budget_seconds=100, total_steps=10**6)
    elapsed_seconds = validation_seconds = 0.0

    def get_elapsed_seconds():
        return elapsed_seconds

    # An epoch takes 1 second, and a validation takes 4.
    while elapsed_seconds < 100:
        elapsed_seconds += 1
        with budget.schedule_validation(1, get_elapsed_seconds) as is_due:
            if is_due:
                elapsed_seconds += 4
                validation_seconds += 4
    assert 16 <= validation_seconds <= 24
    with budget.schedule_validation(10**6, get_elapsed_seconds) as is_due:
        assert is_due
