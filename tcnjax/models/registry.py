"""The models by name, and the `ModelSpec` of each model class."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from tcnjax.models.base import SequenceModel
from tcnjax.models.recurrent.clockwork import Clockwork
from tcnjax.models.recurrent.eurnn import EURNN
from tcnjax.models.recurrent.gru import GRU
from tcnjax.models.recurrent.independent import IndependentRecurrent
from tcnjax.models.recurrent.indrnn import IndRNN
from tcnjax.models.recurrent.lstm import LSTM
from tcnjax.models.recurrent.ltrnn_sfm import LTRNNSFM
from tcnjax.models.recurrent.peephole_lstm import PeepholeLSTM
from tcnjax.models.recurrent.rnn import RNN
from tcnjax.models.recurrent.sfm import SFM
from tcnjax.models.spec import ModelSettings, ModelSpec, Readout
from tcnjax.models.tcn.model import TCN
from tcnjax.validation import check_choice, check_count

MODELS: Mapping[str, type[SequenceModel]] = MappingProxyType(
    {
        "tcn": TCN,
        "ltrnn_sfm": LTRNNSFM,
        "sfm": SFM,
        "indrnn": IndRNN,
        "lstm": LSTM,
        "peephole_lstm": PeepholeLSTM,
        "gru": GRU,
        "rnn": RNN,
        "clockwork": Clockwork,
        "eurnn": EURNN,
    }
)


def _get_tcn_defaults(readout: Readout, length: int) -> ModelSettings:
    """Returns the default settings of a TCN, with enough levels for inputs of `length` steps."""
    settings: ModelSettings = {"dropout": 0.1}
    lookback = length
    if readout == "pooled":
        settings = {"kernel_size": 5, "causal": False, "norm": "batch"}
        # Pooling combines local features, so one output need not depend on the entire input. A
        # centered kernel also reads ahead, so the receptive field is about half of `length`.
        lookback = max(length // 5, 10)
    return settings | {"layers": len(TCN.for_length(lookback, **settings).channels)}


def _get_independent_recurrent_defaults(readout: Readout, length: int) -> ModelSettings:
    """Returns the default settings that IndRNN and LTRNN-SFM share."""
    return {"layers": 2, "norm": "layer", "memory": None if readout == "per_step" else length}


def _get_ltrnn_sfm_defaults(readout: Readout, length: int) -> ModelSettings:
    settings = _get_independent_recurrent_defaults(readout, length)
    return settings | {"grid": "geometric"} if readout == "pooled" else settings


_RECURRENT_SPEC = ModelSpec(
    get_size_settings=lambda features, layers: {"features": features, "layers": layers},
    count_layers=lambda model: model.layers,
    get_default_settings=lambda readout, length: {"layers": 1, "norm": "layer"},
    relative_cost=4,
    max_pooled_length=64,
)
_SPECS: Mapping[type, ModelSpec] = {
    SequenceModel: _RECURRENT_SPEC,
    IndependentRecurrent: replace(
        _RECURRENT_SPEC, get_default_settings=_get_independent_recurrent_defaults
    ),
    LTRNNSFM: replace(
        _RECURRENT_SPEC,
        get_default_settings=_get_ltrnn_sfm_defaults,
        width_divisor=2,  # Each feature has one state per frequency.
        has_frequency_states=True,
    ),
    TCN: ModelSpec(
        get_size_settings=lambda features, layers: {"channels": (features,) * layers},
        count_layers=lambda model: len(model.channels),
        get_default_settings=_get_tcn_defaults,
        relative_cost=1,
        max_pooled_length=160,
    ),
}


def get_model_spec(model: str | SequenceModel) -> ModelSpec:
    """Returns the spec of `model`, an instance or a key of `MODELS`. Subclasses inherit specs."""
    model_class = MODELS[model] if isinstance(model, str) else type(model)
    return next(_SPECS[base] for base in model_class.__mro__ if base in _SPECS)


def create(name: str, features: int = 64, layers: int = 2, **settings: Any) -> SequenceModel:
    """Constructs a model by name.

    Args:
        name: A key of `tcnjax.MODELS`.
        features: The width of each layer.
        layers: The number of layers. For a TCN, the number of levels.
        **settings: Further arguments of the model's constructor.

    Returns:
        The model, a Linen module.

    Raises:
        SettingsError: `name` is unknown, or a setting is out of range.

    Example:
        >>> import tcnjax
        >>> tcnjax.create("tcn", features=16, layers=3, kernel_size=5).channels
        (16, 16, 16)
    """
    check_choice("model", name, MODELS)
    check_count("features", features)
    check_count("layers", layers)
    return MODELS[name](**get_model_spec(name).get_size_settings(features, layers) | settings)
