"""The metadata with which `create` and the estimators construct and configure a model class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from tcnjax.models.base import SequenceModel

Readout = Literal["pooled", "per_step", "last_step"]
"""The model outputs from which a head predicts: an aggregate over time, each step, or the last."""

ModelSettings = dict[str, Any]
"""Keyword arguments of a model's constructor."""


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """The constructor, defaults, cost and capabilities of a model class.

    Attributes:
        get_size_settings: Maps `(features, layers)` to the constructor's arguments.
        count_layers: Returns a model's number of layers, or of levels for a TCN.
        get_default_settings: Maps `(readout, length)` to the estimators' default settings for
            inputs of `length` steps, including "layers".
        width_divisor: The estimators divide their default width by this number.
        relative_cost: The approximate time of one floating-point operation, relative to a TCN's.
        max_pooled_length: The target number of input steps for a "pooled" readout. The estimators
            shorten longer inputs by merging consecutive steps into patches.
        has_frequency_states: Whether the model keeps a state per frequency, and has a method
            `cycles(params)` that returns those frequencies.
    """

    get_size_settings: Callable[[int, int], ModelSettings]
    count_layers: Callable[[SequenceModel], int]
    get_default_settings: Callable[[Readout, int], ModelSettings]
    relative_cost: int
    max_pooled_length: int
    width_divisor: int = 1
    has_frequency_states: bool = False
