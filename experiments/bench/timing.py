"""Timing of several implementations in interleaved rounds, each in its own worker process."""

import importlib
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from jaxtyping import Float

import tcnjax
from experiments.bench.cases import BenchmarkCase, StepFunction
from experiments.bench.memory import measure_peak_bytes
from experiments.bench.workers import start_worker, submit_noop

SECONDS_PER_ROUND = 0.2
"""The minimum total duration of the steps that one implementation runs in one timing round."""
PAUSE_SECONDS = 0.05
"""The pause before each round, since the previous worker's threads busy-wait before they sleep."""

_worker_step: StepFunction
"""The step that this worker process measures. `_initialize_worker` sets it."""


@dataclass(frozen=True)
class BenchmarkImplementation:
    """One way to run a benchmark case.

    Attributes:
        name: The label in the tables.
        module_name: The module of `experiments.bench.implementations` that defines `build_step`.
        options: The keyword arguments of `build_step`.
        environment: Additional environment variables of the worker process.
    """

    name: str
    module_name: str
    options: Mapping[str, object] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class StepMeasurement:
    """The time and memory of one implementation on one case.

    Attributes:
        step_seconds: The median duration of a step in each round.
        first_call_seconds: The duration of the first step, which includes compilation.
        peak_bytes: The peak memory, as defined by `measure_peak_bytes`.
    """

    step_seconds: Float[np.ndarray, " rounds"]
    first_call_seconds: float
    peak_bytes: float

    @property
    def median_seconds(self) -> float:
        """The median duration of a step over all rounds."""
        return float(np.median(self.step_seconds))


def benchmark_implementations(
    case: BenchmarkCase, implementations: Sequence[BenchmarkImplementation], round_count: int
) -> list[StepMeasurement]:
    """Compiles the `implementations` of `case` one at a time, then times `round_count` rounds."""
    with ExitStack() as stack:
        workers = _start_workers(stack, implementations)
        # A worker that is still starting would slow down the first call of another.
        wait([submit_noop(worker) for worker in workers])
        first_call_seconds = [
            worker.submit(_initialize_worker, case, implementation).result()
            for worker, implementation in zip(workers, implementations, strict=True)
        ]
        return _measure_rounds(workers, first_call_seconds, round_count)


def benchmark_cases(
    jobs: Sequence[tuple[BenchmarkCase, Sequence[BenchmarkImplementation]]], round_count: int
) -> Iterator[list[StepMeasurement]]:
    """Yields the result of `benchmark_implementations` for each job, in less total time.

    All implementations of all jobs compile concurrently, which inflates `first_call_seconds`.
    """
    with ExitStack() as stack:
        workers_by_job = [_start_workers(stack, implementations) for _, implementations in jobs]
        futures_by_job = [
            [
                worker.submit(_initialize_worker, case, implementation)
                for worker, implementation in zip(workers, implementations, strict=True)
            ]
            for workers, (case, implementations) in zip(workers_by_job, jobs, strict=True)
        ]
        wait(chain.from_iterable(futures_by_job))
        for workers, futures in zip(workers_by_job, futures_by_job, strict=True):
            yield _measure_rounds(workers, [future.result() for future in futures], round_count)


def measure_step_seconds(run_step: StepFunction) -> float:
    """Calls `run_step` repeatedly for `SECONDS_PER_ROUND`, and returns its median duration.

    Raises:
        DivergedError: If a step returns a NaN or infinite value.
    """
    durations: list[float] = []
    while sum(durations) < SECONDS_PER_ROUND:
        start_time = time.perf_counter()
        result = run_step()
        durations.append(time.perf_counter() - start_time)
        if not np.isfinite(result).all():
            raise tcnjax.DivergedError("a benchmark step returned a NaN or infinite value")
    return float(np.median(durations))


def _start_workers(
    stack: ExitStack, implementations: Sequence[BenchmarkImplementation]
) -> list[Executor]:
    return [
        stack.enter_context(start_worker(implementation.environment))
        for implementation in implementations
    ]


def _measure_rounds(
    workers: Sequence[Executor], first_call_seconds: Sequence[float], round_count: int
) -> list[StepMeasurement]:
    # Interleave the workers, so that a slow period of the machine affects every implementation.
    seconds_by_round = [
        [worker.submit(_time_worker_round).result() for worker in workers]
        for _ in range(round_count)
    ]
    peak_bytes = [worker.submit(_measure_worker_memory).result() for worker in workers]
    return list(map(StepMeasurement, np.array(seconds_by_round).T, first_call_seconds, peak_bytes))


def _initialize_worker(case: BenchmarkCase, implementation: BenchmarkImplementation) -> float:
    """Builds and warms up this worker's step, and returns the duration of its first call."""
    global _worker_step
    module = importlib.import_module(f"{__package__}.implementations.{implementation.module_name}")
    _worker_step = module.build_step(case, **implementation.options)
    start_time = time.perf_counter()
    _worker_step()
    first_call_seconds = time.perf_counter() - start_time
    _worker_step()
    return first_call_seconds


def _time_worker_round() -> float:
    time.sleep(PAUSE_SECONDS)
    return measure_step_seconds(_worker_step)


def _measure_worker_memory() -> float:
    return measure_peak_bytes(_worker_step)
