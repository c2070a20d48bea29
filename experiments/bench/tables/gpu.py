"""The table "gpu", which compares the speedups over PyTorch on a GPU with their targets."""

from experiments.bench.config import BenchmarkConfig
from experiments.bench.formatting import format_duration, format_speedup
from experiments.bench.peers import TCNJAX_IMPLEMENTATION, list_peers, sort_by_speed
from experiments.bench.timing import benchmark_cases
from experiments.markdown import TableRows

TARGET_SPEEDUPS = {
    "tcn_mnist": 4,
    "tcn_adding": 4,
    "tcn_copy": 2,
    "tcn_words": 2,
    "tcn_characters": 2,
    "indrnn_against_lstm": 10,
    "ltrnn_sfm_against_lstm": 10,
    "lstm": 1,
    "gru": 1,
}
"""For each case, the target ratio of the fastest PyTorch implementation's step time to tcnjax's."""


def generate_table(config: BenchmarkConfig) -> TableRows:
    """Yields each case's speedup over PyTorch, in eager mode or as a CUDA graph, and its target.

    All cases compile concurrently, and are then timed one at a time.
    """
    yield "Workload", "tcnjax step", "Fastest peer", "Peer step", "Speedup (quartiles)", "Target"
    cases = {name: case for name, case in config.cases.items() if name in TARGET_SPEEDUPS}
    peers = {
        name: list_peers(case, config.machine.platform, skip_slow_peers=True)
        for name, case in cases.items()
    }
    jobs = [(case, [TCNJAX_IMPLEMENTATION, *peers[name]]) for name, case in cases.items()]
    results = benchmark_cases(jobs, config.round_count)
    for name, (tcnjax_result, *peer_results) in zip(cases, results, strict=True):
        fastest_peer, peer_result = sort_by_speed(peers[name], peer_results)[0]
        yield (
            f"`{name}`",
            format_duration(tcnjax_result.median_seconds),
            fastest_peer.name,
            format_duration(peer_result.median_seconds),
            format_speedup(peer_result, tcnjax_result),
            f"{TARGET_SPEEDUPS[name]}x",
        )
