"""The `paper` presets for the TCN paper's synthetic, MNIST and music tasks, and for TFDS datasets.

The cosine learning rate schedule is our choice, not the paper's.
"""

from dataclasses import replace

import tcnjax
from experiments.presets.base import Preset, PresetFactories, make_preset_factories
from experiments.presets.size_matching import (
    MAX_EURNN_FEATURES,
    make_sample_input,
    make_size_matched_model,
)
from experiments.tasks import TFDS_TASK_KEY
from experiments.tasks.heads import PIANO_KEY_COUNT, CopyHead, make_music_head
from tcnjax import LSTM, TCN, TrainSettings

ADDING_TCN = TCN(channels=(24,) * 8, kernel_size=8)
COPY_TCN = TCN(channels=(10,) * 8, kernel_size=8, dropout=0.05)
MNIST_TCN = TCN(channels=(25,) * 8, kernel_size=7)
JSB_TCN = TCN(channels=(150,) * 2, kernel_size=3, dropout=0.5)
NOTTINGHAM_TCN = TCN(channels=(150,) * 4, kernel_size=6, dropout=0.2)


def _make_last_step_presets(
    tcn: TCN, train_settings: TrainSettings, *, length: int, clip: float, forget_bias: float
) -> PresetFactories:
    """Returns the presets of a task with one prediction per sequence of `length` steps.

    The recurrent models have about 70,000 parameters, and their gradient norm is clipped at `clip`.
    """
    recurrent_models = {
        "ltrnn_sfm": tcnjax.LTRNNSFM(features=90, layers=2, memory=length),
        "sfm": tcnjax.SFM(features=66),
        "indrnn": tcnjax.IndRNN(features=256, layers=2, memory=length),
        "lstm": LSTM(features=130, forget_bias=forget_bias),
        "peephole_lstm": tcnjax.PeepholeLSTM(features=130, forget_bias=forget_bias),
        "gru": tcnjax.GRU(features=150, forget_bias=forget_bias),
        "rnn": tcnjax.RNN(features=260),
        "clockwork": tcnjax.Clockwork(features=344, modules=8),
        "eurnn": tcnjax.EURNN(features=MAX_EURNN_FEATURES),
    }

    def make_preset(model_name: str) -> Preset:
        if model_name == "tcn":
            return Preset(tcn, train_settings)
        # A model that a user adds to `tcnjax.MODELS` gets its default size.
        model = recurrent_models.get(model_name) or tcnjax.create(model_name)
        return Preset(model, replace(train_settings, clip=clip))

    return make_preset_factories(make_preset)


def _make_mnist_presets(forget_bias: float) -> PresetFactories:
    return _make_last_step_presets(
        MNIST_TCN, TrainSettings(batch_size=64), length=784, clip=1.0, forget_bias=forget_bias
    )


def _make_copy_preset(model_name: str) -> Preset:
    published_models = {"tcn": COPY_TCN, "lstm": LSTM(features=50)}
    model = published_models.get(model_name) or make_size_matched_model(
        model_name, CopyHead(COPY_TCN), CopyHead, make_sample_input(1), memory=1000
    )
    train_settings = TrainSettings(epochs=50, optimizer="rmsprop", learning_rate=5e-4, clip=1.0)
    return Preset(model, train_settings)


def _make_music_presets(tcn: TCN, lstm: LSTM) -> PresetFactories:
    """Returns presets for `tcn`, `lstm`, and the other models at the TCN's parameter count."""
    tcn_settings = TrainSettings(epochs=100, batch_size=1, clip=0.4)
    recurrent_settings = replace(tcn_settings, clip=1.0)

    def make_preset(model_name: str) -> Preset:
        if model_name == "tcn":
            return Preset(tcn, tcn_settings)
        if model_name == "lstm":
            return Preset(lstm, recurrent_settings)
        sample_input = make_sample_input(PIANO_KEY_COUNT)
        model = make_size_matched_model(
            model_name, make_music_head(tcn), make_music_head, sample_input, dropout=lstm.dropout
        )
        return Preset(model, recurrent_settings)

    return make_preset_factories(make_preset)


def _make_tfds_preset(model_name: str) -> Preset:
    """Returns a general-purpose preset, since the dataset is not known in advance."""
    train_settings = TrainSettings(clip=1.0)
    if model_name == "tcn":
        return Preset(TCN.for_length(1000), train_settings)
    return Preset(tcnjax.create(model_name, features=64, layers=2, norm="layer"), train_settings)


PRESETS = {
    "adding": _make_last_step_presets(
        ADDING_TCN, TrainSettings(), length=600, clip=5.0, forget_bias=1.0
    ),
    "copy": make_preset_factories(_make_copy_preset),
    "smnist": _make_mnist_presets(forget_bias=1.0),
    "pmnist": _make_mnist_presets(forget_bias=10.0),
    "jsb": _make_music_presets(
        JSB_TCN, LSTM(features=200, layers=2, forget_bias=10.0, dropout=0.2)
    ),
    "nottingham": _make_music_presets(NOTTINGHAM_TCN, LSTM(features=500, dropout=0.1)),
    TFDS_TASK_KEY: make_preset_factories(_make_tfds_preset),
}
