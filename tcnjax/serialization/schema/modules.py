"""Stored names of Linen modules, shared by model directories and run directories.

A public model or head is stored under its documented class name and constructor arguments. An
internal head declares one of the schemas below as its `stored_schema` class attribute.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import flax.linen as nn

from tcnjax.models.base import get_module_settings


@dataclass(frozen=True)
class ModuleSchema:
    """The stored names of one module class.

    Attributes:
        name: The stored class name.
        attribute_names: Maps a stored field name to its attribute's name, where the two differ.
    """

    name: str
    attribute_names: Mapping[str, str] = field(default_factory=dict)


_RECORDING_HEAD_ATTRIBUTES = {
    "sizes": "category_counts",
    "change_gains": "difference_scales",
    "usual_length": "reference_length",
    "patch": "patch_size",
}
POOLED_HEAD_SCHEMA = ModuleSchema("PooledHead", _RECORDING_HEAD_ATTRIBUTES)
SEGMENTATION_HEAD_SCHEMA = ModuleSchema("SegmentHead", _RECORDING_HEAD_ATTRIBUTES)
FORECAST_HEAD_SCHEMA = ModuleSchema(
    "ForecastHead",
    {
        "patch": "patch_size",
        "columns": "target_count",
        "past_sizes": "past_category_counts",
        "future_sizes": "future_category_counts",
        "static_sizes": "static_category_counts",
    },
)


def get_module_schema(module_class: type[nn.Module]) -> ModuleSchema:
    """Returns the schema that `module_class` itself declares, or else its constructor's names."""
    return vars(module_class).get("stored_schema", ModuleSchema(module_class.__name__))


def get_stored_name(module: nn.Module) -> str:
    """Returns the class name under which `module` is stored."""
    return get_module_schema(type(module)).name


def get_stored_fields(module: nn.Module) -> dict[str, Any]:
    """Returns the constructor arguments of `module`, keyed by their stored names."""
    attribute_names = get_module_schema(type(module)).attribute_names
    stored_names = {attribute: stored for stored, attribute in attribute_names.items()}
    settings = get_module_settings(module)
    return {stored_names.get(name, name): value for name, value in settings.items()}


def build_module(module_class: type[nn.Module], stored_fields: Mapping[str, Any]) -> nn.Module:
    """Inverts `get_stored_fields`."""
    attribute_names = get_module_schema(module_class).attribute_names
    return module_class(
        **{attribute_names.get(name, name): value for name, value in stored_fields.items()}
    )
