"""The JSON encoding of settings, labels and modules in `model.json`.

A value that JSON cannot represent becomes an object with one of these keys:

    {"float": "inf"}                  a non-finite float
    {"bytes": "6162"}                 bytes, in hexadecimal
    {"pairs": [[key, value], ...]}    a dict, whose keys may have any type
    {"module": "TCN", ...}            a Linen module and its fields

Decoding executes no stored code: it constructs only the module classes that the caller lists.
"""

import math
from collections.abc import Collection
from typing import Any

import flax.linen as nn
import numpy as np

from tcnjax.errors import ModelFolderError
from tcnjax.models.base import SequenceModel
from tcnjax.serialization.schema.modules import (
    build_module,
    get_module_schema,
    get_stored_fields,
    get_stored_name,
)

ModuleClasses = Collection[type[nn.Module]]


def encode_value(value: object, module_classes: ModuleClasses = ()) -> Any:
    """Encodes `value` as JSON-compatible data.

    Raises:
        ModelFolderError: `value` contains an object that is neither plain data nor an instance of
            one of `module_classes`.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, list | tuple | np.ndarray):
        return [encode_value(item, module_classes) for item in value]
    if isinstance(value, dict):
        return {"pairs": encode_value(list(value.items()), module_classes)}
    if isinstance(value, nn.Module) and type(value) in module_classes:
        return _encode_module(value, module_classes)
    role = "a model that is not in tcnjax.MODELS" if isinstance(value, SequenceModel) else "a label"
    raise ModelFolderError(
        f"cannot save {type(value).__name__} as {role}, because loading it would execute code; "
        "pickle the estimator instead"
    )


def _encode_module(module: nn.Module, module_classes: ModuleClasses) -> dict[str, Any]:
    fields = get_stored_fields(module)
    if fields.get("dtype"):
        fields["dtype"] = np.dtype(fields["dtype"]).name
    encoded_fields = {name: encode_value(value, module_classes) for name, value in fields.items()}
    return {"module": get_stored_name(module), **encoded_fields}


def decode_value(encoded: object, module_classes: ModuleClasses = ()) -> Any:
    """Inverts `encode_value`. Sequences become tuples.

    Raises:
        KeyError: A stored module is not one of `module_classes`.
    """
    match encoded:
        case list():
            return tuple(decode_value(item, module_classes) for item in encoded)
        case {"float": text}:
            return float(text)
        case {"bytes": text}:
            return bytes.fromhex(text)
        case {"pairs": pairs}:
            return dict(decode_value(pairs, module_classes))
        case {"module": stored_name, **encoded_fields}:
            classes_by_name = {get_module_schema(cls).name: cls for cls in module_classes}
            fields = {
                str(name): decode_value(value, module_classes)
                for name, value in encoded_fields.items()
            }
            return build_module(classes_by_name[stored_name], fields)
    return encoded
