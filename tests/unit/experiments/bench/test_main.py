"""Tests of the argument validation of `experiments.bench`."""

import pytest

import tcnjax
from experiments.bench.__main__ import main


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--model tnc", "unknown model 'tnc'"),
        ("--length 0", "length must be an integer of at least 1"),
        ("--rounds 0", "rounds must be an integer of at least 1"),
    ],
)
def test_invalid_flags_are_rejected(flags, expected_message):
    with pytest.raises(tcnjax.SettingsError, match=expected_message):
        main(f"--table scaling {flags}".split())
