"""Data parallelism: the same pure function runs under a sharded `jax.jit` or under `jax.pmap`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Int

from tcnjax.data.batching import Batch
from tcnjax.errors import SettingsError
from tcnjax.training.hosts import HostGroup
from tcnjax.validation import check_choice

Tree = TypeVar("Tree")
Output = TypeVar("Output")

DEVICE_AXIS = "devices"


@dataclass(frozen=True)
class DevicePlacement:
    """Replicates the weights on every device, and divides the rows of each batch among them.

    Attributes:
        parallel: "jit" or "pmap".
        devices: Devices of this host only, or at least one device of every host.
    """

    parallel: str
    devices: tuple[jax.Device, ...]

    def __post_init__(self) -> None:
        check_choice("parallel", self.parallel, ("jit", "pmap"))
        process_indices = {device.process_index for device in self.devices}
        if process_indices != {jax.process_index()} and len(process_indices) < jax.process_count():
            raise SettingsError(
                "devices must all belong to this host, or include a device of each of the "
                f"{jax.process_count()} hosts; got devices of hosts {sorted(process_indices)}"
            )

    @property
    def local_device_mask(self) -> list[bool]:
        """Whether each of `devices` belongs to this host."""
        return [device.process_index == jax.process_index() for device in self.devices]

    @cached_property
    def hosts(self) -> HostGroup:
        """The hosts to which `devices` belong."""
        return HostGroup(is_multi_host=not all(self.local_device_mask))

    @cached_property
    def replicated_sharding(self) -> NamedSharding:
        """Replication over all devices under `jit`, and over this host's under `pmap`."""
        devices = np.array(self.devices)
        if self.parallel == "pmap":
            devices = devices[self.local_device_mask]
        return NamedSharding(Mesh(devices, (DEVICE_AXIS,)), PartitionSpec())

    def replicate_tree(self, tree: Tree) -> Tree:
        """Copies every leaf of `tree` to every device."""
        return jax.device_put(tree, self.replicated_sharding)

    def select_local_rows(
        self, indices: Int[np.ndarray, "batches rows"]
    ) -> Int[np.ndarray, "batches local_rows"]:
        """Returns the entries of each batch in `indices` that this host's devices process."""
        indices_by_device = indices.reshape(len(indices), len(self.devices), -1)
        return indices_by_device[:, self.local_device_mask].reshape(len(indices), -1)

    def shard_batch(self, batch: Batch, axis: int) -> Batch:
        """Divides this host's rows of `batch`, which lie along `axis`, among its devices."""
        mesh = self.replicated_sharding.mesh
        if self.parallel == "pmap":
            stacked = jax.tree.map(lambda array: np.stack(np.split(array, mesh.size, axis)), batch)
            return jax.device_put(stacked, NamedSharding(mesh, PartitionSpec(DEVICE_AXIS)))
        row_sharding = NamedSharding(mesh, PartitionSpec(*[None] * axis, DEVICE_AXIS))
        if self.hosts.is_multi_host:
            return jax.make_array_from_process_local_data(row_sharding, batch)
        return jax.device_put(batch, row_sharding)

    def compile_function(
        self, function: Callable[..., Output], donate_state: bool = False
    ) -> Callable[..., Output]:
        """Compiles `function` for data-parallel execution.

        Args:
            function: Takes `(state, batch, *args, axis_name)`, and returns the same value on every
                device. `axis_name` is the `pmap` axis, or None under `jit`.
            donate_state: Whether `jit` may reuse the buffers of `state`.

        Returns:
            A function of `(state, batch, *args)` with a replicated output. `state` must come from
            `replicate_tree` or a previous call, and `batch` from `shard_batch`.
        """
        if self.parallel == "jit":
            return jax.jit(
                partial(function, axis_name=None),
                out_shardings=self.replicated_sharding,
                donate_argnums=(0,) if donate_state else (),
            )
        mapped_function = jax.pmap(
            lambda state, batch, args: function(state, batch, *args, axis_name=DEVICE_AXIS),
            DEVICE_AXIS,
            in_axes=(None, 0, None),
            out_axes=None,
            devices=self.devices,
        )
        # The outputs of `pmap` have a different mesh, and would trigger a recompilation as inputs.
        return lambda state, batch, *args: mapped_function(self.replicate_tree(state), batch, args)


def sum_across_devices(tree: Tree, axis_name: str | None) -> Tree:
    """Sums `tree` over the `pmap` axis. Under `jit`, `axis_name` is None and sums are global."""
    return tree if axis_name is None else lax.psum(tree, axis_name)


def copy_to_host(tree: Tree) -> Tree:
    """Copies the leaves of `tree` to NumPy arrays, which outlive a donation of its buffers."""
    return jax.tree.map(np.array, tree)
