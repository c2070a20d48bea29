"""Tests of the learning rate schedules of `TrainSettings`."""

import pytest

from tcnjax import TrainSettings


@pytest.mark.parametrize(
    ("schedule_name", "expected_rates"),
    [("constant", [1, 1, 1]), ("cosine", [1, 0.75, 0]), ("linear", [1, 2 / 3, 0])],
)
def test_schedule_warms_up_and_then_decays(schedule_name, expected_rates):
    schedule = TrainSettings(learning_rate=1, schedule=schedule_name, warmup=0.1).make_schedule(100)
    assert 0 < schedule(0) < schedule(5) < 1
    assert [schedule(step) for step in (10, 40, 100)] == pytest.approx(expected_rates)
