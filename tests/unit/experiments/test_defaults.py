"""Tests of the argument validation of `experiments.defaults`."""

import pytest

import tcnjax
from experiments import defaults


def test_unknown_row_is_rejected_before_any_dataset_is_read(tmp_path):
    with pytest.raises(tcnjax.SettingsError, match="unknown row 'etth2'; choose from GunPoint"):
        defaults.main(["--data-dir", str(tmp_path), "--rows", "GunPoint", "etth2"])
