"""Input files, and model directories that the `tcnjax` command fits on them.

Tests must not modify them. Modules that use them are marked `xdist_group("cli")`, so that only one
worker runs the fits.
"""

import pytest

from tests.integration.command_data import RECORDINGS_TABLE, SALES_TABLE, run_command_line

SMALL_FIT_FLAGS = "--features 8 --layers 2 --steps 60 --ensemble 1 --quiet"


@pytest.fixture(scope="session")
def cli_directory(tmp_path_factory):
    """Returns a directory with recordings.csv, and with sales.csv, which omits the last 3 days."""
    directory = tmp_path_factory.mktemp("cli")
    RECORDINGS_TABLE.to_csv(directory / "recordings.csv", index=False)
    SALES_TABLE[:300].to_csv(directory / "sales.csv")
    return directory


@pytest.fixture(scope="session")
def classifier_directory(cli_directory):
    """Returns the model directory of a classifier that is fitted on recordings.csv."""
    directory = cli_directory / "classifier"
    run_command_line(
        f"fit {cli_directory}/recordings.csv --task classify --id unit --out {directory} "
        f"{SMALL_FIT_FLAGS}"
    )
    return directory


@pytest.fixture(scope="session")
def forecaster_directory(cli_directory):
    """Returns the model directory of a forecaster that is fitted on sales.csv."""
    directory = cli_directory / "forecaster"
    run_command_line(
        f"fit {cli_directory}/sales.csv --task forecast --out {directory} --horizon 3 "
        f"--lookback 10 --quantiles 0.1 0.9 --model ltrnn_sfm {SMALL_FIT_FLAGS}"
    )
    return directory
