"""Worker processes, which isolate the threads, flags, caches and memory of each measurement."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from typing import TypeVar
from unittest.mock import patch

ResultT = TypeVar("ResultT")

GPU_SHARING_ENVIRONMENT = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
}
"""Disables the preallocation of GPU memory, so that several workers can use one GPU."""

_ENVIRONMENT_LOCK = threading.Lock()


def start_worker(environment: Mapping[str, str] | None = None) -> Executor:
    """Returns an executor with one new process, which has the extra variables `environment`."""
    executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with (
        _ENVIRONMENT_LOCK,
        patch.dict(os.environ, GPU_SHARING_ENVIRONMENT | dict(environment or {})),
    ):
        submit_noop(executor)  # The first task starts the process, which inherits `os.environ`.
    return executor


def submit_noop(executor: Executor) -> Future[int]:
    """Submits a task that has no effect. It completes once the worker process has started."""
    return executor.submit(int)


def run_in_worker(
    function: Callable[..., ResultT],
    *arguments: object,
    environment: Mapping[str, str] | None = None,
) -> ResultT:
    """Returns `function(*arguments)`, computed in a new process with the extra `environment`."""
    with start_worker(environment) as worker:
        return worker.submit(function, *arguments).result()
