"""Progress reports on standard error: a bar on a terminal, and plain lines otherwise."""

import math
import sys
import time
from datetime import timedelta
from typing import Self

import rich.progress
from rich.console import Console

MIN_SECONDS_BETWEEN_LINES = 10


class Progress:
    """A context manager that reports the progress of a run.

    Args:
        initial_step: The number of steps that are already complete.
        total_steps: The number of steps in the run.
        quiet: Whether to suppress all output.
    """

    def __init__(self, initial_step: int, total_steps: int, quiet: bool) -> None:
        self._total_steps = total_steps
        self._is_quiet = quiet
        self._has_bar = sys.stderr.isatty() and not quiet
        self._bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            refresh_per_second=2,
        )
        self._task_id = self._bar.add_task("compiling", total=total_steps, completed=initial_step)
        # The time and step of the first report. Measuring speed from there excludes compilation.
        self._first_report: tuple[float, int] | None = None
        self._last_line_time = -math.inf

    def __enter__(self) -> Self:
        if self._has_bar:
            self._bar.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        if self._has_bar:
            self._bar.stop()

    def print_message(self, message: str) -> None:
        """Prints `message` on a separate line, unless `quiet` is set."""
        if not self._is_quiet:
            print(message, file=sys.stderr, flush=True)

    def report_step(self, step: int, status: str) -> None:
        """Reports that `step` steps are complete, with `status` as the description.

        Without a terminal, it prints at most one line per `MIN_SECONDS_BETWEEN_LINES`, and always
        one for the last step.
        """
        if self._has_bar:
            self._bar.update(self._task_id, completed=step, description=status)
            return
        now = time.monotonic()
        if self._first_report is None:
            self._first_report = now, step
        if now - self._last_line_time < MIN_SECONDS_BETWEEN_LINES and step < self._total_steps:
            return
        self._last_line_time = now
        line = f"step {step}/{self._total_steps}  {status}"
        first_time, first_step = self._first_report
        if first_step < step < self._total_steps:
            seconds_per_step = (now - first_time) / (step - first_step)
            remaining_seconds = round(seconds_per_step * (self._total_steps - step))
            line += f"  {timedelta(seconds=remaining_seconds)} remaining"
        self.print_message(line)
