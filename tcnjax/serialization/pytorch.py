"""Conversion of PyTorch state dicts in the layouts of locuslab/TCN and pytorch-tcn."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from tcnjax.errors import DataError, SettingsError
from tcnjax.models.heads import Head, TokenHead
from tcnjax.models.input_validation import check_tree_shapes
from tcnjax.models.tcn.model import TCN
from tcnjax.serialization.weights import load_weights
from tcnjax.typing import Params

TensorLike: TypeAlias = Any
"""A `torch.Tensor` or a NumPy array. PyTorch is optional, so its type cannot be imported."""

_WRAPPER_PATTERN = r"(?:.*\.)?"
"""Matches the prefixes of modules that wrap the network, such as `tcn.` or `module.`."""

# The tables map PyTorch names to Flax names. PyTorch numbers a block's convolutions from 1.
_LAYER_PATTERNS = {
    r"network\.(\d+)\.(?:conv1|net\.0)\.": r"conv_\1_0/",
    r"network\.(\d+)\.(?:conv2|net\.4)\.": r"conv_\1_1/",
    r"network\.(\d+)\.norm1\.": r"conv_\1_0/norm/",
    r"network\.(\d+)\.norm2\.": r"conv_\1_1/norm/",
    r"network\.(\d+)\.downsample\.": r"skip_\1/",
    r"downsample_skip_connection\.(\d+)\.": r"sum_\1/",
}
_ARRAY_NAMES = {
    "norm/weight": "norm/scale",
    "norm/running_mean": "mean",
    "norm/running_var": "var",
    "weight_g": "gain",
    "parametrizations.weight.original0": "gain",
    "weight_v": "kernel",
    "parametrizations.weight.original1": "kernel",
    "weight": "kernel",
}
_HEAD_PATTERNS = {
    r"(linear|decoder|projection_out)\.weight": "readout/kernel",
    r"(linear|decoder|projection_out)\.bias": "readout/bias",
    r"encoder\.weight": "embed/embedding",
}


def from_pytorch(module: TCN | Head, state_dict: Mapping[str, TensorLike] | str | Path) -> Params:
    """Converts the weights of a PyTorch TCN to variables with which `module` has the same outputs.

    As with PyTorch's `load_state_dict`, `module` must have the settings of the original network. A
    state dict does not record the activation, or whether skip connections are summed.

    Args:
        module: A TCN, or a head whose model is a TCN. A head takes its output layer from the layer
            named `linear`, `decoder` or `projection_out`. A `TokenHead` takes its embedding from
            `encoder`.
        state_dict: Tensors or arrays by name, or the path of a `.safetensors` file or of a file
            from `torch.save`. The latter requires PyTorch, and must contain only tensors.

    Returns:
        The variables for `module.apply`.

    Raises:
        SettingsError: The model is not a TCN.
        DataError: The file cannot be read, or an entry is missing, has the wrong shape, or has
            no corresponding variable in `module`.
    """
    tcn = module.model if isinstance(module, Head) else module
    if not isinstance(tcn, TCN):
        raise SettingsError(f"only a TCN can load PyTorch weights, got {type(tcn).__name__}")
    if not isinstance(state_dict, Mapping):
        state_dict = _read_state_dict(Path(state_dict).expanduser())
    non_tensor_names = [name for name, value in state_dict.items() if not hasattr(value, "shape")]
    if non_tensor_names:
        raise DataError(
            f"the entries {non_tensor_names} are not tensors; pass only the model's state dict"
        )
    arrays = {}
    for torch_name, tensor in state_dict.items():
        name = _convert_name(torch_name, module)
        if name.endswith("padder.buffer"):
            _check_padding(tcn, name, tensor.shape[-1])
        elif not name.endswith("num_batches_tracked"):
            arrays[name] = _convert_tensor(name, tensor)
    if isinstance(module, TokenHead) and module.tied:
        _tie_output_layer(arrays)
    _check_array_shapes(module, arrays)
    return unflatten_dict(arrays, sep="/")


def _read_state_dict(path: Path) -> Mapping[str, TensorLike]:
    if path.suffix == ".safetensors":
        return load_weights(path)
    try:
        import torch
    except ImportError as error:
        raise DataError(
            f"reading {path} requires PyTorch; install it, or pass a .safetensors file"
        ) from error
    remedy = "save `network.state_dict()` instead of the network"
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise DataError(
            f"{path} is corrupt or contains objects other than tensors; {remedy}"
        ) from error
    except Exception as error:  # PyTorch raises many exception types for a corrupt file.
        raise DataError(f"cannot read {path}: {error!r}") from error
    if not isinstance(content, Mapping):
        raise DataError(f"{path} contains a {type(content).__name__}, not a state dict; {remedy}")
    return content


def _convert_name(torch_name: str, module: TCN | Head) -> str:
    """Returns the "/"-separated path in the variables of `module` for a state dict key."""
    is_head = isinstance(module, Head)
    for pattern, template in _LAYER_PATTERNS.items():
        if match := re.match(_WRAPPER_PATTERN + pattern, torch_name):
            path = match.expand(template) + torch_name[match.end() :]
            layer_name, _, array_name = path.partition("/")
            array_name = _ARRAY_NAMES.get(array_name, array_name)
            collection = "batch_stats" if array_name in ("mean", "var") else "params"
            prefix = f"{collection}/model" if is_head else collection
            return f"{prefix}/{layer_name}/{array_name}"
    for pattern, path in _HEAD_PATTERNS.items():
        if is_head and re.fullmatch(_WRAPPER_PATTERN + pattern, torch_name):
            return f"params/{path}"
    raise DataError(
        f"the state dict entry {torch_name!r} has no corresponding variable in a "
        f"{type(module).__name__}; pass a head to load an output layer, or remove the entry"
    )


def _convert_tensor(name: str, tensor: TensorLike) -> np.ndarray:
    """Returns `tensor` as a float32 array in the layout of the Flax variable `name`."""
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu().float().numpy()
    array = np.array(tensor).astype(np.float32)
    if name.endswith("gain"):
        return array.ravel()
    if not name.endswith("kernel"):
        return array
    is_pointwise = "conv_" not in name and array.shape[2:] == (1,)
    # PyTorch's kernels are [outputs, inputs, taps], and Flax's are [taps, inputs, outputs].
    return (array[..., 0] if is_pointwise else array).T


def _check_padding(tcn: TCN, name: str, padding: int) -> None:
    """Checks a level's dilation against the length of pytorch-tcn's streaming buffer `name`.

    The buffers are the only entries of a state dict whose shapes depend on the dilations.
    """
    level = int(re.findall(r"conv_(\d+)", name)[0])
    if level >= len(tcn.levels):
        return
    _, dilation = tcn.levels[level]
    if padding != (tcn.kernel_size - 1) * dilation:
        raise DataError(
            f"level {level} of the state dict pads by {padding} steps, which does not match "
            f"kernel_size {tcn.kernel_size} and dilation {dilation}"
        )


def _tie_output_layer(arrays: dict[str, np.ndarray]) -> None:
    """Converts `arrays` in place to the layout of a tied head, which has no readout kernel."""
    kernel = arrays.pop("params/readout/kernel", None)
    embedding = arrays.get("params/embed/embedding", np.empty(0))
    if kernel is not None and not np.array_equal(kernel.T, embedding):
        raise DataError(
            "the state dict's encoder and decoder weights differ, so the head cannot be tied; "
            "set `tied=False`"
        )
    if "params/readout/bias" in arrays:
        arrays["params/bias"] = arrays.pop("params/readout/bias")


def _check_array_shapes(module: TCN | Head, arrays: dict[str, np.ndarray]) -> None:
    """Raises a `DataError` unless `arrays` has the paths and shapes of the module's variables."""
    input_kernels = [array for name, array in arrays.items() if name.endswith("conv_0_0/kernel")]
    if not input_kernels:
        raise DataError("the state dict has no network.0.conv1 weights, so it is not from a TCN")
    if isinstance(module, TokenHead):
        x = np.zeros((1, 1), np.int32)
    else:
        x = np.zeros((1, 1, input_kernels[0].shape[1]), np.float32)
    expected = flatten_dict(jax.eval_shape(module.init, jax.random.key(0), x), sep="/")
    check_tree_shapes("the state dict does not match the module's settings", arrays, expected)
