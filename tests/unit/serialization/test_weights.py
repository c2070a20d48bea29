"""Tests of saving and loading safetensors weight files."""

import chex
import numpy as np
import pytest

import tcnjax


@pytest.fixture
def home_directory(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


def test_save_and_load_weights_expand_tilde(home_directory):
    variables = {"params": {"kernel": np.arange(3.0)}}
    tcnjax.save_weights("~/weights.safetensors", variables)
    assert list(home_directory.rglob("*")) == [home_directory / "weights.safetensors"]
    chex.assert_trees_all_equal(tcnjax.load_weights("~/weights.safetensors"), variables)


def test_from_pytorch_expands_tilde(home_directory):
    state_dict = {
        f"network.0.conv{index}.{name}": np.full(shape, index, np.float32)
        for index in (1, 2)
        for name, shape in (("weight", (2, 2, 3)), ("bias", (2,)))
    }
    tcnjax.save_weights(home_directory / "state.safetensors", state_dict)
    model = tcnjax.TCN((2,), norm="none")
    chex.assert_trees_all_equal(
        tcnjax.from_pytorch(model, "~/state.safetensors"), tcnjax.from_pytorch(model, state_dict)
    )


def test_save_weights_preserves_non_contiguous_array(tmp_path):
    variables = {"params": {"kernel": np.arange(6.0).reshape(2, 3).T}}
    tcnjax.save_weights(tmp_path / "weights.safetensors", variables)
    chex.assert_trees_all_equal(tcnjax.load_weights(tmp_path / "weights.safetensors"), variables)


@pytest.mark.parametrize("name", ["missing.safetensors", "corrupt.safetensors"])
def test_load_weights_rejects_unreadable_file(name, tmp_path):
    (tmp_path / "corrupt.safetensors").write_bytes(b"corrupt")
    with pytest.raises(tcnjax.DataError, match=f"cannot read weights from .*{name}"):
        tcnjax.load_weights(tmp_path / name)
