"""The language models of the TCN paper, and smaller ones that can be trained on two cores."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from experiments.presets.base import Preset, PresetFactories, make_preset_factories
from experiments.presets.size_matching import make_size_matched_model
from experiments.tasks import LANGUAGE_TASKS
from experiments.tasks.heads import HeadFactory
from experiments.tasks.language import CharacterTask
from tcnjax import LSTM, TCN, TrainSettings

VOCABULARY_SIZES = {
    "ptb_word": 10_000,
    "wikitext103": 267_735,
    "lambada": 112_748,
    "ptb_char": 50,
    "text8": 27,
}


def make_language_head_factory(task_name: str, task_settings: Mapping[str, Any]) -> HeadFactory:
    """Returns the head factory of a language task without loading its corpus.

    Args:
        task_name: A key of `VOCABULARY_SIZES`.
        task_settings: Values that replace the defaults of the task's fields.
    """
    task = replace(LANGUAGE_TASKS[task_name], **task_settings)
    return partial(task.make_head, vocabulary_size=VOCABULARY_SIZES[task_name])


def _make_presets(
    task_name: str, tcn_preset: Preset, recurrent_layers: int, lstm_preset: Preset | None = None
) -> PresetFactories:
    """Returns `tcn_preset`, and presets for recurrent models with the TCN's parameter count.

    `lstm_preset` replaces the size-matched LSTM. On character-level tasks, the output layer of a
    recurrent model is not tied to the embedding.
    """
    is_word_level = not isinstance(LANGUAGE_TASKS[task_name], CharacterTask)
    recurrent_task_settings = {**tcn_preset.task_settings, "tied": is_word_level}

    def make_preset(model_name: str) -> Preset:
        if model_name == "tcn":
            return tcn_preset
        if model_name == "lstm" and lstm_preset:
            return replace(lstm_preset, task_settings=recurrent_task_settings)
        make_tcn_head = make_language_head_factory(task_name, tcn_preset.task_settings)
        model = make_size_matched_model(
            model_name,
            reference_head=make_tcn_head(tcn_preset.model),
            make_head=make_language_head_factory(task_name, recurrent_task_settings),
            sample_input=np.zeros((1, 1), np.int32),
            layers=recurrent_layers,
            dropout=tcn_preset.model.dropout,
        )
        return replace(tcn_preset, model=model, task_settings=recurrent_task_settings)

    return make_preset_factories(make_preset)


def _make_tcn(kernel_size: int, levels: int, width: int, embedding: int, dropout: float) -> TCN:
    """Returns a TCN whose last level has the embedding's size, as tied weights require."""
    channels = (width,) * (levels - 1) + (embedding,)
    return TCN(channels=channels, kernel_size=kernel_size, dropout=dropout)


def _limit_to_one_epoch(preset: Preset) -> Preset:
    return replace(preset, train_settings=replace(preset.train_settings, epochs=1))


_WORD_SETTINGS = TrainSettings(
    epochs=100, batch_size=16, optimizer="sgd", learning_rate=4.0, schedule="plateau", clip=0.4
)
_CHARACTER_SETTINGS = replace(_WORD_SETTINGS, batch_size=32, clip=0.15)
_PAPER_TCNS = {
    "ptb_word": _make_tcn(kernel_size=3, levels=4, width=600, embedding=600, dropout=0.5),
    "wikitext103": _make_tcn(kernel_size=3, levels=5, width=1000, embedding=400, dropout=0.4),
    "lambada": _make_tcn(kernel_size=4, levels=5, width=500, embedding=500, dropout=0.4),
    "ptb_char": _make_tcn(kernel_size=3, levels=3, width=450, embedding=100, dropout=0.1),
    "text8": _make_tcn(kernel_size=2, levels=5, width=520, embedding=100, dropout=0.1),
}

PAPER_PRESETS = {
    "ptb_word": _make_presets(
        "ptb_word",
        Preset(_PAPER_TCNS["ptb_word"], _WORD_SETTINGS),
        recurrent_layers=3,
        lstm_preset=Preset(
            LSTM(features=700, layers=3, dropout=0.4), replace(_WORD_SETTINGS, clip=0.3)
        ),
    ),
    "wikitext103": _make_presets(
        "wikitext103", Preset(_PAPER_TCNS["wikitext103"], _WORD_SETTINGS), recurrent_layers=3
    ),
    "lambada": _make_presets(
        "lambada", Preset(_PAPER_TCNS["lambada"], _WORD_SETTINGS), recurrent_layers=3
    ),
    "ptb_char": _make_presets(
        "ptb_char",
        Preset(_PAPER_TCNS["ptb_char"], _CHARACTER_SETTINGS),
        recurrent_layers=2,
        lstm_preset=Preset(
            LSTM(features=600, layers=2, dropout=0.1), replace(_CHARACTER_SETTINGS, clip=0.5)
        ),
    ),
    "text8": _make_presets(
        "text8",
        Preset(_PAPER_TCNS["text8"], _CHARACTER_SETTINGS),
        recurrent_layers=1,
        lstm_preset=Preset(
            LSTM(features=1024, dropout=0.15), replace(_CHARACTER_SETTINGS, clip=0.5)
        ),
    ),
}

_SMALL_SETTINGS = TrainSettings(
    batch_size=16, optimizer="muon", learning_rate=5e-3, warmup=0.02, clip=1.0, weight_decay=0.1
)
_SMALL_WORD_PRESET = Preset(
    _make_tcn(kernel_size=3, levels=3, width=160, embedding=160, dropout=0.15),
    replace(_SMALL_SETTINGS, epochs=5),
    task_settings={"length": 124, "context": 28, "embedding_dropout": 0.15},
)
_SMALL_CHARACTER_PRESET = Preset(
    TCN(channels=(224,) * 4, activation="gelu"),
    replace(_SMALL_SETTINGS, epochs=3),
    task_settings={
        "length": 380,
        "context": 60,
        "embedding": 32,
        "tied": False,
        "embedding_dropout": 0.0,
    },
)
_SMALL_TCN_PRESETS = {
    "ptb_word": _SMALL_WORD_PRESET,
    "wikitext103": _limit_to_one_epoch(_SMALL_WORD_PRESET),
    "lambada": _limit_to_one_epoch(_SMALL_WORD_PRESET),
    "ptb_char": _SMALL_CHARACTER_PRESET,
    "text8": _limit_to_one_epoch(_SMALL_CHARACTER_PRESET),
}

SMALL_PRESETS = {
    task_name: _make_presets(task_name, tcn_preset, recurrent_layers=1)
    for task_name, tcn_preset in _SMALL_TCN_PRESETS.items()
}
