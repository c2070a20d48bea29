"""Tests that the presets cover every model and have the published parameter counts."""

import jax
import numpy as np
import pytest

import tcnjax
from experiments.presets import PRESETS, find_preset
from experiments.presets.language import make_language_head_factory
from experiments.tasks import LANGUAGE_TASKS, TASKS
from experiments.tasks.heads import CopyHead, make_class_head_factory, make_music_head

HEAD_FACTORIES_AND_INPUT_FEATURES = {
    "adding": (tcnjax.ValueHead, 2),
    "copy": (CopyHead, 1),
    "smnist": (make_class_head_factory(10), 1),
    "pmnist": (make_class_head_factory(10), 1),
    "jsb": (make_music_head, 88),
    "nottingham": (make_music_head, 88),
}
SLOW_TASKS = ("copy", "jsb", "ptb_word", "ptb_char", "har", "gesture", "nstep")
"""The tasks whose presets are slow to build, because they search for matching model widths."""
TCN_AND_LSTM_ONLY_TASKS = ("wikitext103", "lambada", "text8", "nottingham", "nstep")
"""The tasks tested with two models, since their presets differ from another's only in size."""


def count_preset_parameters(preset_name, task, model_name):
    preset = find_preset(preset_name, task, model_name)
    if task in LANGUAGE_TASKS:
        make_head = make_language_head_factory(task, preset.task_settings)
        x = np.zeros((1, 1), np.int32)
    else:
        make_head, input_features = HEAD_FACTORIES_AND_INPUT_FEATURES[task]
        x = np.zeros((1, 1, input_features))
    variables = jax.eval_shape(make_head(preset.model).init, jax.random.key(0), x)
    return tcnjax.count_parameters(variables)


@pytest.mark.parametrize(
    "task",
    [pytest.param(task, marks=pytest.mark.slow) if task in SLOW_TASKS else task for task in TASKS],
)
def test_paper_preset_exists_for_every_model(task):
    model_names = ("tcn", "lstm") if task in TCN_AND_LSTM_ONLY_TASKS else tcnjax.MODELS
    for model_name in model_names:
        assert type(find_preset("paper", task, model_name).model) is tcnjax.MODELS[model_name]


@pytest.mark.parametrize(
    ("task", "published_count", "tolerance"),
    [
        ("adding", 70_369, 0),
        ("copy", 12_530, 0),
        ("smnist", 66_910, 0),
        ("pmnist", 66_910, 0),
        ("jsb", 269_938, 0),
        pytest.param("nottingham", 1_053_238, 0, marks=pytest.mark.slow),
        pytest.param("ptb_word", 14.7e6, 5e4, marks=pytest.mark.slow),
        pytest.param("wikitext103", 132e6, 5e5, marks=pytest.mark.slow),
        # The paper has 56.6 million parameters, with a smaller vocabulary.
        pytest.param("lambada", 66.5e6, 5e4, marks=pytest.mark.slow),
        ("ptb_char", 2.2e6, 5e4),
        pytest.param("text8", 4.1e6, 5e4, marks=pytest.mark.slow),
    ],
)
def test_parameter_counts_match_the_paper(task, published_count, tolerance):
    tcn_count = count_preset_parameters("paper", task, "tcn")
    assert tcn_count == pytest.approx(published_count, abs=tolerance)
    gru_count = count_preset_parameters("paper", task, "gru")
    assert gru_count == pytest.approx(published_count, rel=0.05)
    if task in PRESETS["best"]:
        assert count_preset_parameters("best", task, "tcn") <= published_count
