"""The tables on which the `tcnjax` command is tested, and a function that runs it."""

import numpy as np
import pandas as pd

from tcnjax.cli.main import run_cli
from tests.helpers import make_tone_recordings

# A spreadsheet would evaluate the label "=1+1" and the column name "@sold" as formulas.
RECORDINGS, CLASS_INDICES = make_tone_recordings(40)
RECORDINGS_TABLE = pd.DataFrame(RECORDINGS.reshape(-1, 2), columns=["a", "b"]).assign(
    unit=np.arange(40).repeat(24), label=np.array(["=1+1", "-1"])[CLASS_INDICES].repeat(24)
)
BUSINESS_DAYS = pd.bdate_range("2020-01-06", periods=303, name="Day")
SALES_TABLE = pd.DataFrame(
    {"@sold": 100.0 + 10 * BUSINESS_DAYS.day_of_week, "weather": np.resize(list("abc"), 303)},
    BUSINESS_DAYS,
)


def run_command_line(command_line):
    """Runs `tcnjax command_line` in this process."""
    run_cli(command_line.split())
