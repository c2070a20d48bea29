"""Scheduling of train steps and validation within a wall-clock time limit.

A call is one invocation of a `multi_step.StepRunner`, which takes several train steps.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

MIN_CLOCK_CHECKS = 50
"""The minimum number of times that the elapsed time is checked during one budget."""
MAX_SECONDS_PER_CALL = 2.0
"""The time limit of one call of several steps. A signal is handled only after the call returns."""
MAX_VALIDATION_FRACTION = 0.2
"""The maximum fraction of the time that is spent on validation."""

MAX_VALIDATION_GAP_FRACTION = 0.25
"""The maximum time for which the next validation is postponed, as a fraction of the budget."""


class TimeBudget:
    """Decides when a run skips steps, so that its learning rate schedule completes on time.

    Args:
        budget_seconds: The time limit, which may be infinite.
        total_steps: The number of steps in the schedule.

    Attributes:
        max_steps_per_call: The number of steps that the next call may take, at the measured speed.
    """

    def __init__(self, budget_seconds: float, total_steps: int) -> None:
        self._budget_seconds = budget_seconds
        self._total_steps = total_steps
        self.max_steps_per_call = 1
        # The time and step after the first call, whose duration is mostly compilation.
        self._first_call_end: tuple[float, int] | None = None
        self._call_start_seconds = 0.0
        self._next_validation_seconds = 0.0

    def record_call(self, elapsed_seconds: float, step: int, step_count: int) -> int:
        """Measures the speed of the last call, and returns the step from which to continue.

        Args:
            elapsed_seconds: The time since the start of the run.
            step: The current step.
            step_count: The number of steps that the last call took.

        Returns:
            `step` if the run is on schedule, and otherwise the step that is proportional to the
            elapsed fraction of the budget.
        """
        if self._first_call_end is None:
            self._first_call_end = elapsed_seconds, step
        seconds_per_step = (elapsed_seconds - self._call_start_seconds) / step_count
        self._call_start_seconds = elapsed_seconds
        seconds_per_call = min(self._budget_seconds / MIN_CLOCK_CHECKS, MAX_SECONDS_PER_CALL)
        self.max_steps_per_call = max(int(seconds_per_call / max(seconds_per_step, 1e-9)), 1)

        if elapsed_seconds >= self._budget_seconds:
            return self._total_steps
        start_seconds, start_step = self._first_call_end
        fraction = (elapsed_seconds - start_seconds) / (self._budget_seconds - start_seconds)
        return max(step, start_step + int(fraction * (self._total_steps - start_step)))

    @contextmanager
    def schedule_validation(
        self, step: int, get_elapsed_seconds: Callable[[], float]
    ) -> Iterator[bool]:
        """Decides whether to validate at the end of an epoch, and times the `with` block.

        Under a finite budget, validating after every epoch could leave no time for training.

        Args:
            step: The current step. The last step is always validated.
            get_elapsed_seconds: Returns the time since the start of the run.

        Yields:
            Whether the block should validate.
        """
        start_seconds = get_elapsed_seconds()
        is_due = (
            start_seconds >= self._next_validation_seconds
            or step == self._total_steps
            or self._budget_seconds == math.inf
        )
        yield is_due
        if is_due:
            duration = get_elapsed_seconds() - start_seconds
            self._call_start_seconds += duration
            # The interval is capped, because the first validation includes compilation.
            max_gap_seconds = MAX_VALIDATION_GAP_FRACTION * self._budget_seconds
            interval = min(duration / MAX_VALIDATION_FRACTION, duration + max_gap_seconds)
            self._next_validation_seconds = start_seconds + interval
