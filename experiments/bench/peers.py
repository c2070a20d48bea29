"""Selection of the peers: the implementations in other libraries that tcnjax is compared with."""

from collections.abc import Sequence
from importlib.util import find_spec

import tcnjax
from experiments.bench.cases import BenchmarkCase
from experiments.bench.timing import BenchmarkImplementation, StepMeasurement

TCNJAX_IMPLEMENTATION = BenchmarkImplementation("tcnjax", "tcnjax_step")


def list_peers(
    case: BenchmarkCase, platform: str, *, skip_slow_peers: bool
) -> list[BenchmarkImplementation]:
    """Returns the peers that can run `case`.

    Args:
        case: The workload.
        platform: The JAX platform. On "gpu", PyTorch also runs as a CUDA graph.
        skip_slow_peers: Whether to omit `torch.compile` and keras-tcn, which are slow to compile.
    """
    is_tcn = isinstance(case.model, tcnjax.TCN)
    is_fused = type(case.peer_model or case.model) in (tcnjax.LSTM, tcnjax.GRU, tcnjax.RNN)
    if is_tcn:
        name = "pytorch-tcn"
    elif is_fused:
        name = "PyTorch, fused"
    else:
        name = "PyTorch loop"
    peers = [_make_torch_peer(name)]
    if case.mode == "stream":
        return peers
    if platform == "gpu" and (is_tcn or is_fused):
        peers.append(_make_torch_peer(f"{name}, CUDA graph", use_cuda_graph=True))
    if skip_slow_peers or is_fused:
        return peers
    peers.append(_make_torch_peer(f"{name}, compiled", use_compile=True))
    if is_tcn and find_spec("tcn"):  # "tcn" is the import name of keras-tcn.
        peers += [_make_keras_peer("JAX"), _make_keras_peer("TensorFlow")]
    return peers


def sort_by_speed(
    peers: Sequence[BenchmarkImplementation], results: Sequence[StepMeasurement]
) -> list[tuple[BenchmarkImplementation, StepMeasurement]]:
    """Returns each of `peers` with its entry in `results`, from fastest to slowest."""
    return sorted(zip(peers, results, strict=True), key=lambda pair: pair[1].median_seconds)


def _make_torch_peer(name: str, **options: bool) -> BenchmarkImplementation:
    # The worker uses JAX only to initialize weights, so JAX does not need the accelerator.
    return BenchmarkImplementation(name, "torch_step", options, {"JAX_PLATFORMS": "cpu"})


def _make_keras_peer(backend: str) -> BenchmarkImplementation:
    environment = {"KERAS_BACKEND": backend.lower()}
    return BenchmarkImplementation(f"keras-tcn on {backend}", "keras_step", environment=environment)
