"""Tests of resolving a command line to an `Experiment`."""

from pathlib import Path

import pytest

from experiments.experiment import Experiment, make_run_parser


@pytest.mark.parametrize(
    ("flags", "expected_name"),
    [
        ("", "adding-tcn-paper-seed0"),
        ("--epochs 10 --seed 2 --microbatches 2", "adding-tcn-paper-seed2"),
        ("--epochs 3", "adding-tcn-paper-seed0-0f9e5970"),
        (
            "--augment --clip 1 --layers 2 --dropout 0.1 --length 9",
            "adding-tcn-paper-seed0-b28266b4",
        ),
    ],
)
def test_default_run_directory_is_stable(flags, expected_name):
    """A different name would stop existing runs from resuming."""
    arguments = f"--task adding --model tcn {flags}".split()
    experiment = Experiment.from_command_line(make_run_parser(), arguments)
    assert experiment.run_directory == Path("runs", expected_name)
