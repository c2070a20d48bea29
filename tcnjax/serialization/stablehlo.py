"""Export of a function as a `jax.export` (StableHLO) artifact, with a JSON metadata file."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import chex
import jax
import numpy as np
from jax import export

from tcnjax.errors import ModelFolderError
from tcnjax.serialization.atomic_write import write_atomically

PLATFORMS = ("cpu", "cuda", "tpu")
FORMAT_KEY = "tcnjax_export"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class ExportSpec:
    """A function to export.

    Attributes:
        function: Computes the results for one example. The export maps it over a batch axis.
        arguments: The name, shape and dtype of each positional argument, without the batch axis.
        metadata: Further entries of the JSON file.
    """

    function: Callable[..., chex.ArrayTree]
    arguments: Mapping[str, jax.ShapeDtypeStruct]
    metadata: Mapping[str, object]


def write_export(spec: ExportSpec, path: str | Path) -> None:
    """Writes the artifact to `path`, and its metadata to `path` with ".json" appended.

    Raises:
        ModelFolderError: Either file exists and is not from an export, or cannot be written.
    """
    path = Path(path).expanduser()
    metadata_path = path.with_name(f"{path.name}.json")
    try:
        is_export = metadata_path.is_file() and FORMAT_KEY.encode() in metadata_path.read_bytes()
        if (path.exists() or metadata_path.exists()) and not is_export:
            raise ModelFolderError(
                f"{path} exists and is not an export; choose another path"
                f" (an export writes both {path.name} and {metadata_path.name})"
            )
        artifact = _serialize_function(spec)
        write_atomically(metadata_path, _serialize_metadata(spec))
        write_atomically(path, artifact)
    except OSError as error:
        raise ModelFolderError(f"cannot write {path}: {error.strerror}") from None


def _serialize_function(spec: ExportSpec) -> bytes:
    (batch_size,) = export.symbolic_shape("batch")
    batched_arguments = [
        jax.ShapeDtypeStruct((batch_size, *argument.shape), argument.dtype)
        for argument in spec.arguments.values()
    ]
    export_function = export.export(jax.jit(jax.vmap(spec.function)), platforms=PLATFORMS)
    return bytes(export_function(*batched_arguments).serialize())


def _serialize_metadata(spec: ExportSpec) -> bytes:
    arguments = {
        name: [np.dtype(argument.dtype).name, "batch", *argument.shape]
        for name, argument in spec.arguments.items()
    }
    metadata = {FORMAT_KEY: FORMAT_VERSION, "jax": jax.__version__, "arguments": arguments}
    return json.dumps({**metadata, **spec.metadata}, indent=1, default=str).encode()
