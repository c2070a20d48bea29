"""The `paper` presets for the tasks of the LTRNN-SFM paper.

The paper specifies only the number of layers. The other settings are ours, and all models on a
task share them.
"""

from dataclasses import replace

import tcnjax
from experiments.presets.base import Preset, PresetFactories, make_preset_factories
from experiments.presets.size_matching import make_sample_input, make_size_matched_model
from experiments.tasks.heads import HeadFactory, make_class_head_factory
from tcnjax import TrainSettings

_DIGITS_SETTINGS = TrainSettings(
    epochs=60, learning_rate=1e-2, weight_decay=0.05, label_smoothing=0.1, select="loss"
)
_SENSOR_SETTINGS = replace(_DIGITS_SETTINGS, learning_rate=3e-3, clip=1.0)

_DEFAULT_FEATURES = 64
_DIGITS_FEATURES = {
    "sfm": 50,
    "indrnn": 190,
    "lstm": 56,
    "peephole_lstm": 56,
    "gru": 65,
    "rnn": 113,
    "clockwork": 130,
    "eurnn": 94,
}
"""The widths at which the baselines have about as many parameters as LTRNN-SFM on digits."""


def _make_digits_preset(model_name: str) -> Preset:
    model = tcnjax.create(
        model_name,
        features=_DIGITS_FEATURES.get(model_name, _DEFAULT_FEATURES),
        layers=1 if model_name == "sfm" else 2,
        norm="weight" if model_name == "tcn" else "layer",
        dropout=0.25,
    )
    return Preset(model, _DIGITS_SETTINGS)


def _make_size_matched_presets(
    make_head: HeadFactory,
    train_settings: TrainSettings,
    *,
    length: int,
    input_features: int,
    layers: int,
) -> PresetFactories:
    """Returns the preset of LTRNN-SFM, and presets for other models with its parameter count.

    Models have `layers` layers, with two exceptions. SFM has one layer, as in the paper, and the
    TCN has enough levels for its receptive field to cover `length` steps.
    """
    shared_settings = {"norm": "layer", "dropout": 0.25, "memory": length}
    ltrnn_sfm = tcnjax.create("ltrnn_sfm", _DEFAULT_FEATURES, layers, **shared_settings)
    tcn_levels = len(tcnjax.TCN.for_length(length).channels)
    overrides_by_model: dict[str, dict[str, object]] = {
        "sfm": {"layers": 1},
        "tcn": {"layers": tcn_levels, "norm": "weight", "dropout": 0.1},
    }

    def make_preset(model_name: str) -> Preset:
        if model_name == "ltrnn_sfm":
            return Preset(ltrnn_sfm, train_settings)
        settings = {"layers": layers, **shared_settings, **overrides_by_model.get(model_name, {})}
        sample_input = make_sample_input(input_features)
        model = make_size_matched_model(
            model_name, make_head(ltrnn_sfm), make_head, sample_input, **settings
        )
        return Preset(model, train_settings)

    return make_preset_factories(make_preset)


PRESETS = {
    "digits": make_preset_factories(_make_digits_preset),
    "har": _make_size_matched_presets(
        make_class_head_factory(class_count=6),
        replace(_SENSOR_SETTINGS, epochs=15),
        length=128,
        input_features=9,
        layers=2,
    ),
    "gesture": _make_size_matched_presets(
        make_class_head_factory(class_count=5),
        replace(_SENSOR_SETTINGS, epochs=100),
        length=214,
        input_features=18,
        layers=1,
    ),
    "nstep": _make_size_matched_presets(
        tcnjax.ValueHead,
        TrainSettings(epochs=6, clip=1.0, weight_decay=0.05),
        length=96,
        input_features=7,
        layers=2,
    ),
}
