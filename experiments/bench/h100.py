"""Compilation for an H100 without a GPU, and counting of the resulting kernel launches."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache

import jax
from jax.experimental import topologies
from jax.extend import backend
from jaxlib import xla_client
from jaxtyping import PyTree

DEVICE_PROPERTIES = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 84_978_434_048,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 << 20,
    "shared_memory_per_core": 228 << 10,
    "shared_memory_per_block": 48 << 10,
    "shared_memory_per_block_optin": 227 << 10,
    "registers_per_core_limit": 1 << 16,
    "registers_per_block_limit": 1 << 16,
    "threads_per_core_limit": 2048,
    "threads_per_block_limit": 1024,
    "threads_per_warp": 32,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "cuda_compute_capability": "{ major: 9 feature_extension: ACCELERATED_FEATURES }",
}
"""XLA's `GpuDeviceInfoProto` for the H100 SXM with 80 GB."""

NON_LAUNCHING_OPCODES = {
    "parameter", "constant", "bitcast", "tuple", "get-tuple-element", "async-done", "copy-done",
}  # fmt: skip
"""The HLO instructions that do not launch a kernel."""


@cache
def get_sharding() -> jax.sharding.Sharding:
    """Returns the sharding of a compile-only H100. It needs JAX's CUDA plugin, but no GPU."""
    backend.backends()  # Registers the installed plugins.
    if not xla_client.pjrt_plugin_initialized("cuda"):
        xla_client.initialize_pjrt_plugin("cuda")
    properties = " ".join(f"{name}: {value}" for name, value in DEVICE_PROPERTIES.items())
    config = (
        f'platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3" '
        f"dnn_version_info {{ major: 9 minor: 12 }} gpu_device_info {{ {properties} }}"
    )
    topology = topologies.get_topology_desc(platform="cuda", target_config=config, topology="1x1x1")
    return jax.sharding.SingleDeviceSharding(topology.devices[0])


def compile_function(function: Callable[..., PyTree], *arguments: PyTree) -> jax.stages.Compiled:
    """Compiles `function` for the shapes and dtypes of `arguments`.

    Autotuning is disabled, because it needs a GPU.
    """
    abstract_arguments = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=get_sharding()), arguments
    )
    lowered = jax.jit(function).lower(*abstract_arguments)
    return lowered.compile({"xla_gpu_autotune_level": 0})  # type: ignore[dict-item]


def count_events(hlo_text: str) -> Counter[str]:
    """Counts the "launches" and "synchronizations" in one execution of an optimized HLO module.

    A launch is a kernel, a library call or a copy. A loop body counts once per iteration, or once
    if the trip count is unknown. The host reads back the condition of such a loop and the index
    of a conditional; each counts as a synchronization. A conditional counts as its most
    expensive branch.
    """
    computations = re.findall(r"^(ENTRY )?%(\S+) .*\{\n((?s:.*?))^\}", hlo_text, re.MULTILINE)
    bodies = {name: body for _, name, body in computations}

    def count_computation_events(name: str) -> Counter[str]:
        return sum(map(count_instruction_events, bodies[name].splitlines()), Counter())

    def count_instruction_events(line: str) -> Counter[str]:
        opcode = re.findall(r" = .*? ([a-z][a-z-]*)\(", line)[0]
        if opcode in NON_LAUNCHING_OPCODES:
            return Counter()
        if opcode not in ("while", "conditional", "call"):
            return Counter(launches=1)
        attributes = re.findall(r"(?:body|to_apply|\w+_computations?)=(\{.*?\}|\S+)", line)
        events: Counter[str] = Counter()
        for name in re.findall(r"%([\w.-]+)", " ".join(attributes)):
            events |= count_computation_events(name)  # The maximum over the branches.
        if trip_count := re.search(r'"known_trip_count":\{"n":"(\d+)"', line):
            return Counter({event: int(trip_count[1]) * count for event, count in events.items()})
        return events if opcode == "call" else events + Counter(synchronizations=1)

    entry_name = next(name for is_entry, name, _ in computations if is_entry)
    return count_computation_events(entry_name)
