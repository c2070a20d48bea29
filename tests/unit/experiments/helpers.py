"""Flags and helpers that the tests of the experiment commands share."""

from experiments import run
from tcnjax.cli.error_handling import run_with_error_handling

SMALL_RUN_FLAGS = (
    "--task adding --model tcn --length 12 --examples 70 --epochs 2 "
    "--features 4 --layers 2 --kernel-size 3"
)
SMALL_SWEEP_FLAGS = "--task adding --model tcn --length 4 --examples 200 --epochs 2 --channels 4 4"


def run_experiment_command(flags):
    """Runs `python -m experiments.run` with the space-separated `flags` in this process."""
    run_with_error_handling(lambda: run.main(flags.split()))
