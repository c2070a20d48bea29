"""Communication between the processes of `jax.distributed`, which are called hosts.

Host 0 is the leader. With a single host, no communication takes place.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import jax
import numpy as np
from flax import serialization
from jax.experimental import multihost_utils

from tcnjax.errors import HostLostError, RunFolderError

Output = TypeVar("Output")

# The two sizes of the chunks in which a message is broadcast to the hosts.
SMALL_CHUNK_BYTES = 1 << 12
LARGE_CHUNK_BYTES = 1 << 20

SIZE_HEADER_BYTES = 8
"""The width of the integer that precedes a broadcast message and holds its size."""

COLLECTIVE_LIBRARY_NAMES = ("Gloo", "NCCL")
"""An error message that contains one of these names reports a failure of communication."""


@dataclass(frozen=True)
class HostGroup:
    """The hosts of one run. Every host must call the same methods in the same order.

    Attributes:
        is_multi_host: Whether the run has more than one host.
    """

    is_multi_host: bool

    @property
    def is_leader(self) -> bool:
        """Whether this is the host that accesses the run directory and shows progress."""
        return not self.is_multi_host or jax.process_index() == 0

    def reduce_max(self, values: np.ndarray) -> np.ndarray:
        """Returns the element-wise maximum of `values` over the hosts."""
        return multihost_utils.process_allgather(values).max(0) if self.is_multi_host else values

    def reduce_scalar_max(self, value: float) -> float:
        """Returns the maximum of `value` over the hosts.

        Control flow that depends on a clock or a signal uses this to take one branch on all hosts.
        """
        if not self.is_multi_host:
            return value
        return float(self.reduce_max(np.array(value, np.float32)))

    def run_on_leader(self, function: Callable[[], Output]) -> Output:
        """Calls `function` on the leader, so that the other hosts need no shared file system.

        Args:
            function: Returns None, or dictionaries and lists of arrays, numbers and strings.

        Returns:
            The leader's return value, on every host.

        Raises:
            RunFolderError: On every host, if `function` raised one.
        """
        if not self.is_multi_host:
            return function()
        message: dict[str, Any] = {}
        try:
            message["value"] = function() if self.is_leader else None
        except RunFolderError as error:
            message["error"] = str(error)
        payload = _broadcast_bytes(serialization.msgpack_serialize(message, in_place=True))
        message = serialization.msgpack_restore(payload)
        if "error" in message:
            raise RunFolderError(message["error"])
        return message["value"]

    @contextmanager
    def translate_connection_errors(self) -> Iterator[None]:
        """Raises a `HostLostError` in place of the error of a failed collective operation."""
        try:
            yield
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            is_collective_error = any(name in str(error) for name in COLLECTIVE_LIBRARY_NAMES)
            if not (self.is_multi_host and is_collective_error):
                raise
            raise HostLostError(
                "another host has stopped or is unreachable; run the same command on every host "
                f"to resume from the last checkpoint. JAX reported: {str(error).splitlines()[0]}"
            ) from error


def _broadcast_bytes(payload: bytes) -> bytes:
    """Returns the leader's `payload` on every host.

    Chunks have one of two fixed sizes, which compile once each and fit in any device's memory.
    """

    def broadcast_chunk(chunk: bytes, padded_size: int) -> bytes:
        words = np.frombuffer(chunk.ljust(padded_size, b"\0"), np.int32)
        return multihost_utils.broadcast_one_to_all(words).astype(np.int32).tobytes()

    size_header = len(payload).to_bytes(SIZE_HEADER_BYTES)
    payload_size = int.from_bytes(broadcast_chunk(size_header, SIZE_HEADER_BYTES))
    chunk_size = SMALL_CHUNK_BYTES if payload_size <= SMALL_CHUNK_BYTES else LARGE_CHUNK_BYTES
    chunks = [
        broadcast_chunk(payload[start : start + chunk_size], chunk_size)
        for start in range(0, payload_size, chunk_size)
    ]
    return b"".join(chunks)[:payload_size]
