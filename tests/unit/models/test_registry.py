"""Tests of `tcnjax.create` and `get_model_spec`."""

import pytest

import tcnjax
from tcnjax.models.registry import get_model_spec


def test_unknown_model_error_lists_registered_names():
    with pytest.raises(tcnjax.SettingsError, match=r"tcn, ltrnn_sfm, .*got 'lstn'"):
        tcnjax.create("lstn")


@pytest.mark.parametrize("name", tcnjax.MODELS)
def test_name_instance_and_subclass_have_same_spec(name):
    class UserModel(tcnjax.MODELS[name]):
        pass

    spec = get_model_spec(name)
    assert get_model_spec(tcnjax.create(name)) is spec
    assert get_model_spec(UserModel(**spec.get_size_settings(64, 2))) is spec


@pytest.mark.parametrize(
    ("name", "size_settings", "default_layers", "has_frequency_states"),
    [
        ("tcn", {"channels": (8, 8, 8)}, 5, False),
        ("ltrnn_sfm", {"features": 8, "layers": 3}, 2, True),
        ("indrnn", {"features": 8, "layers": 3}, 2, False),
        ("gru", {"features": 8, "layers": 3}, 1, False),
    ],
)
def test_spec_is_that_of_most_specific_class(
    name, size_settings, default_layers, has_frequency_states
):
    spec = get_model_spec(name)
    assert spec.get_size_settings(8, 3) == size_settings
    assert spec.get_default_settings("last_step", 100)["layers"] == default_layers
    assert spec.has_frequency_states == has_frequency_states


def test_user_defined_cell_has_generic_recurrent_spec():
    class UserCell(tcnjax.Recurrent):
        pass

    assert get_model_spec(UserCell(8)) is get_model_spec("rnn")
