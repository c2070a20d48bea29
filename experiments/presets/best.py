"""The `best` presets: our own configurations, selected on validation data.

No model has more parameters than the paper's model for the same task.
"""

from dataclasses import replace

from experiments.presets import ltrnn_paper, tcn_paper
from experiments.presets.base import Preset, PresetFactories, TrainOptions
from tcnjax import TCN, TrainSettings

_MUON_SETTINGS = TrainSettings(optimizer="muon", learning_rate=1e-2, warmup=0.02, clip=1.0)
_MUSIC_SETTINGS = replace(_MUON_SETTINGS, learning_rate=8e-3, weight_decay=0.4, average=0.99)
_WITH_AUGMENTATION = TrainOptions(augment=True)


def _make_adding_preset() -> Preset:
    train_settings = replace(
        _MUON_SETTINGS,
        epochs=48,
        batch_size=64,
        learning_rate=2e-3,
        weight_decay=0.02,
        average=0.998,
    )
    model = TCN(channels=(24,) * 8, kernel_size=3)
    return Preset(model, train_settings, train_options=_WITH_AUGMENTATION)


def _make_copy_preset() -> Preset:
    return Preset(
        tcn_paper.COPY_TCN.clone(dropout=0.0),
        replace(_MUON_SETTINGS, epochs=8, batch_size=8),
        task_settings={"examples": 4000},
    )


def _make_mnist_preset() -> Preset:
    return Preset(
        tcn_paper.MNIST_TCN,
        replace(_MUON_SETTINGS, epochs=25, batch_size=64, weight_decay=0.05, label_smoothing=0.1),
        train_options=_WITH_AUGMENTATION,
    )


def _make_jsb_preset() -> Preset:
    return _make_music_preset(
        TCN(channels=(126,) * 4, kernel_size=2, dropout=0.15),
        replace(_MUSIC_SETTINGS, epochs=280, batch_size=16),
    )


def _make_nottingham_preset() -> Preset:
    return _make_music_preset(
        TCN(channels=(104,) * 6, kernel_size=3, dropout=0.1),
        replace(_MUSIC_SETTINGS, epochs=36, batch_size=4, learning_rate=5e-3, weight_decay=0.2),
    )


def _make_music_preset(tcn: TCN, train_settings: TrainSettings) -> Preset:
    return Preset(
        tcn.clone(activation="gelu", dropout_mode="element"),
        train_settings,
        task_settings={"semitones": 4},
        train_options=_WITH_AUGMENTATION,
    )


def _make_har_preset() -> Preset:
    paper_preset = ltrnn_paper.PRESETS["har"]["ltrnn_sfm"]()
    return Preset(
        paper_preset.model.clone(features=32, norm="batch", dropout=0.1, grid="geometric"),
        replace(paper_preset.train_settings, epochs=10),
        train_options=_WITH_AUGMENTATION,
    )


PRESETS: dict[str, PresetFactories] = {
    "adding": {"tcn": _make_adding_preset},
    "copy": {"tcn": _make_copy_preset},
    "smnist": {"tcn": _make_mnist_preset},
    "pmnist": {"tcn": _make_mnist_preset},
    "jsb": {"tcn": _make_jsb_preset},
    "nottingham": {"tcn": _make_nottingham_preset},
    "har": {"ltrnn_sfm": _make_har_preset},
}
