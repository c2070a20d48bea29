"""The tables "peers", "extras" and "scaling", which time single steps.

A peer is another library's implementation of the same model.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import tcnjax
from experiments.bench.cases import BenchmarkCase
from experiments.bench.config import BenchmarkConfig
from experiments.bench.flops import count_flops
from experiments.bench.formatting import format_duration, format_speedup
from experiments.bench.peers import TCNJAX_IMPLEMENTATION, list_peers, sort_by_speed
from experiments.bench.timing import (
    BenchmarkImplementation,
    StepMeasurement,
    benchmark_implementations,
)
from experiments.bench.workers import run_in_worker
from experiments.markdown import TableRows

ALLOCATOR_ENVIRONMENT = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
    "MALLOC_ARENA_MAX": "1",
}
"""Makes glibc reuse freed memory instead of mapping new pages on every step."""

OPTION_IMPLEMENTATIONS = (
    replace(TCNJAX_IMPLEMENTATION, name="bfloat16", options={"dtype": "bfloat16"}),
    replace(TCNJAX_IMPLEMENTATION, name="Allocator settings", environment=ALLOCATOR_ENVIRONMENT),
)
SCAN_IMPLEMENTATIONS = (
    replace(TCNJAX_IMPLEMENTATION, name="Sequential scan", options={"scan": "sequential"}),
    replace(TCNJAX_IMPLEMENTATION, name="Parallel scan", options={"scan": "parallel"}),
)
SCALING_LENGTHS = (1_000, 10_000, 100_000)


def generate_peers_table(config: BenchmarkConfig) -> TableRows:
    """Yields the step time and memory of tcnjax and of the fastest peer for each case."""
    yield (
        "Workload", "tcnjax step", "Fastest peer", "Peer step", "Speedup (quartiles)", "Memory, MB",
        "First call, s", "Utilization", "Other peers",
    )  # fmt: skip
    for name, case in config.platform_cases.items():
        peers = list_peers(case, config.machine.platform, skip_slow_peers=config.skip_slow_peers)
        tcnjax_result, *peer_results = _measure_case(config, case, [TCNJAX_IMPLEMENTATION, *peers])
        (fastest_peer, peer_result), *slower_peers = sort_by_speed(peers, peer_results)
        flops_per_second = run_in_worker(count_flops, case) / tcnjax_result.median_seconds
        yield (
            f"`{name}`",
            format_duration(tcnjax_result.median_seconds),
            fastest_peer.name,
            format_duration(peer_result.median_seconds),
            format_speedup(peer_result, tcnjax_result),
            f"{_format_megabytes(tcnjax_result)} / {_format_megabytes(peer_result)}",
            f"{tcnjax_result.first_call_seconds:.1f} / {peer_result.first_call_seconds:.1f}",
            f"{flops_per_second / config.machine.flops_per_second:.0%}",
            "; ".join(
                f"{peer.name} {format_duration(result.median_seconds)}"
                for peer, result in slower_peers
            ),
        )


def generate_options_table(config: BenchmarkConfig) -> TableRows:
    """Yields the speedup of each tcnjax option over the default training step."""
    option_names = [option.name for option in OPTION_IMPLEMENTATIONS]
    yield "Workload", "Default step", *option_names, "Parallel over sequential scan"
    for name, case in config.platform_cases.items():
        if case.mode != "train":
            continue
        scans = SCAN_IMPLEMENTATIONS if "scan" in case.model.settings else ()
        default_result, *results = _measure_case(
            config, case, [TCNJAX_IMPLEMENTATION, *OPTION_IMPLEMENTATIONS, *scans]
        )
        option_results, scan_results = results[: len(option_names)], results[len(option_names) :]
        yield (
            f"`{name}`",
            format_duration(default_result.median_seconds),
            *(format_speedup(default_result, result) for result in option_results),
            format_speedup(*scan_results) if scan_results else "",
        )


def generate_scaling_table(config: BenchmarkConfig) -> TableRows:
    """Yields the time and memory of a training step on one sequence with per-step outputs."""
    yield "Model", *(f"{length:,} steps" for length in SCALING_LENGTHS)
    for name in config.model_names:
        model = tcnjax.create(name, features=32)
        cells = []
        for length in SCALING_LENGTHS:
            case = BenchmarkCase(
                model, batch_size=1, length=length, input_features=3, readout="softmax"
            )
            (result,) = _measure_case(config, case, [TCNJAX_IMPLEMENTATION])
            cells.append(
                f"{format_duration(result.median_seconds)}, {_format_megabytes(result)} MB"
            )
        yield f"`{name}`", *cells


def _measure_case(
    config: BenchmarkConfig, case: BenchmarkCase, implementations: Sequence[BenchmarkImplementation]
) -> list[StepMeasurement]:
    if config.machine.platform != "tpu":
        return benchmark_implementations(case, implementations, config.round_count)
    # Only one process at a time can open a TPU, so the rounds cannot be interleaved.
    return [
        benchmark_implementations(case, [implementation], config.round_count)[0]
        for implementation in implementations
    ]


def _format_megabytes(result: StepMeasurement) -> str:
    return "?" if math.isnan(result.peak_bytes) else f"{result.peak_bytes / 1e6:,.0f}"
