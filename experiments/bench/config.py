"""The configuration that every benchmark table receives."""

from collections.abc import Mapping
from dataclasses import dataclass

import tcnjax
from experiments.bench.cases import ACCELERATOR_CASES, BenchmarkCase
from experiments.bench.machine import MachineInfo


@dataclass(frozen=True)
class BenchmarkConfig:
    """The options of one benchmark command, and the machine that it runs on.

    Attributes:
        cases: The selected workloads by row name, with `size_overrides` applied.
        machine: The device that is timed.
        round_count: The number of timing rounds per implementation.
        skip_slow_peers: Whether to skip the other libraries' implementations that compile slowly.
        size_overrides: The values of "batch_size", "length" and "features" that were passed.
    """

    cases: Mapping[str, BenchmarkCase]
    machine: MachineInfo
    round_count: int
    skip_slow_peers: bool
    size_overrides: Mapping[str, int]

    @property
    def model_names(self) -> list[str]:
        """The keys of `tcnjax.MODELS` whose models occur in `cases`."""
        classes = {type(case.model) for case in self.cases.values()}
        return [name for name, model_class in tcnjax.MODELS.items() if model_class in classes]

    @property
    def platform_cases(self) -> dict[str, BenchmarkCase]:
        """The entries of `cases`, excluding `ACCELERATOR_CASES` if the device is a CPU."""
        skipped_names = ACCELERATOR_CASES if self.machine.platform == "cpu" else ()
        return {name: case for name, case in self.cases.items() if name not in skipped_names}
