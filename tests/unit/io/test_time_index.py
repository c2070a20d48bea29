"""Tests for the time index that is built from a table's time columns."""

import numpy as np
import pandas as pd
import pytest

from tcnjax import read_series

TIME_COLUMN_CASES = {
    "unnamed index": (",v\n2024-01-01,1\n2024-01-02,2\n", ["2024-01-01", "2024-01-02"]),
    "default pandas header": (",0\n2024-01-01,1\n2024-01-02,2\n", ["2024-01-01", "2024-01-02"]),
    "two-digit years": ("d,v\n12/31/68,1\n12/31/69,2\n", ["1968-12-31", "1969-12-31"]),
    "two-digit years across 2000": ("d,v\n12/31/99,1\n12/31/00,2\n", ["1999-12-31", "2000-12-31"]),
    "unrelated time of day": (
        "date,v,sunset\n2024-01-01,1,18:00\n2024-01-02,2,18:01\n",
        ["2024-01-01", "2024-01-02"],
    ),
    "year and quarter": ("year,quarter,v\n2023,Q4,1\n2024,Q1,2\n", ["2023-10-01", "2024-01-01"]),
    "year and ISO week": ("year,week,v\n2020,53,1\n2021,1,2\n", ["2020-12-28", "2021-01-04"]),
}
"""The content of each file, and its expected times."""


@pytest.mark.parametrize("case", TIME_COLUMN_CASES)
def test_time_columns_are_detected_and_parsed(case, write_file):
    content, expected_times = TIME_COLUMN_CASES[case]
    series = read_series(write_file(content)).series
    assert series.index.tolist() == pd.to_datetime(expected_times).tolist()
    assert series.iloc[:, 0].tolist() == [1, 2]


def test_times_of_day_continue_past_midnight(write_file):
    index = read_series(write_file("t,v\n23:50,1\n0:00,2\n0:10,3\n")).series.index
    assert (np.diff(index) == pd.Timedelta(minutes=10)).all()
