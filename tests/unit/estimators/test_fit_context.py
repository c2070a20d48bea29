"""Tests of `EnsembleSettings.make_model`."""

from dataclasses import fields

import pytest

from tcnjax import GRU, LTRNNSFM, TCN, IndRNN, SettingsError
from tcnjax.estimators.fit_context import EnsembleSettings


def make_settings(model, **overrides):
    """Returns settings in which everything but `model` and `overrides` is chosen from the data."""
    defaults = {field.name: None for field in fields(EnsembleSettings)}
    return EnsembleSettings(**defaults | {"model": model, "verbose": False} | overrides)


@pytest.mark.parametrize(
    ("name", "readout", "expected"),
    [
        ("tcn", "pooled", TCN((32,) * 3, kernel_size=5, causal=False, norm="batch")),
        ("tcn", "per_step", TCN((32,) * 5, dropout=0.1)),
        ("tcn", "last_step", TCN((32,) * 5, dropout=0.1)),
        ("ltrnn_sfm", "pooled", LTRNNSFM(16, 2, norm="layer", memory=100, grid="geometric")),
        ("ltrnn_sfm", "per_step", LTRNNSFM(16, 2, norm="layer", memory=None)),
        ("ltrnn_sfm", "last_step", LTRNNSFM(16, 2, norm="layer", memory=100)),
        ("indrnn", "pooled", IndRNN(32, 2, norm="layer", memory=100)),
        ("indrnn", "per_step", IndRNN(32, 2, norm="layer", memory=None)),
        ("indrnn", "last_step", IndRNN(32, 2, norm="layer", memory=100)),
        ("gru", "pooled", GRU(32, 1, norm="layer")),
        ("gru", "per_step", GRU(32, 1, norm="layer")),
        ("gru", "last_step", GRU(32, 1, norm="layer")),
    ],
)
def test_make_model_applies_defaults_of_readout(name, readout, expected):
    assert make_settings(name).make_model(readout, length=100, default_features=32) == expected


def test_explicit_size_overrides_defaults():
    settings = make_settings("ltrnn_sfm", features=6, layers=3)
    model = settings.make_model("last_step", length=100, default_features=32)
    assert (model.features, model.layers) == (6, 3)


def test_preferences_override_defaults_and_unsupported_ones_are_ignored():
    model = make_settings("gru").make_model("pooled", 100, 32, norm="batch", periods=(7.0,))
    assert model == GRU(32, 1, norm="batch")


def test_model_instance_is_returned_unchanged():
    model = GRU(5)
    assert make_settings(model).make_model("pooled", 100, 32, dropout=0.5) is model


@pytest.mark.parametrize("name", ["features", "layers"])
def test_model_instance_with_size_setting_is_rejected(name):
    with pytest.raises(SettingsError, match="only when model is a name"):
        make_settings(GRU(5), **{name: 3})
