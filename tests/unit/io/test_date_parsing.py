"""Tests for the detection of the day-month order, and for UTC offsets."""

import pandas as pd
import pytest

from tcnjax import DataError, read_series

MONTH_STARTS = pd.date_range("2020-01-01", periods=15, freq="MS")


def format_day_first_csv(dates):
    """Returns a CSV file with one row per date, written as DD/MM/YYYY."""
    return "t,v\n" + "".join(f"{date:%d/%m/%Y},1\n" for date in dates)


def test_date_order_is_inferred_from_even_spacing(write_file):
    series = read_series(write_file(format_day_first_csv(MONTH_STARTS))).series
    assert series.index.tolist() == MONTH_STARTS.tolist()


def test_ambiguous_dates_require_date_order(write_file):
    # Within one year, the dates are evenly spaced in both orders.
    path = write_file(format_day_first_csv(MONTH_STARTS[:5]))
    with pytest.raises(DataError, match=r"data.csv, column 't', row 3: '01/02/2020'.*`date_order="):
        read_series(path)
    assert read_series(path, date_order="mdy").series.index[1] == pd.Timestamp("2020-01-02")


def test_times_across_daylight_saving_change_use_latest_offset(write_file):
    expected = pd.date_range("2021-10-30 22:00", periods=9, freq="h", tz="Europe/Berlin")
    actual = read_series(write_file(pd.Series(1, expected).to_csv(header=["v"]))).series.index
    assert actual.tolist() == expected.tolist()
    assert actual[-1].isoformat() == expected[-1].isoformat()
