"""Regular time indexes of every supported type, for the frequency and alignment tests."""

import numpy as np
import pandas as pd

HOURS = pd.date_range("2021-01-04", periods=2000, freq="h")
_IS_WEEKDAY = HOURS.day_of_week < 5
_PANDAS_FREQUENCIES = (
    "10ms",
    "15min",
    "D",
    "B",
    "W-TUE",
    "28D",
    "MS",
    "ME",
    "QS",
    "QE",
    "YS",
    "YE",
)

REGULAR_INDEXES = {
    **{
        frequency: pd.date_range("1890-01-01 00:00", periods=90, freq=frequency)
        for frequency in _PANDAS_FREQUENCIES
    },
    "mid-month": pd.date_range("2000-01-01", periods=50, freq="MS") + pd.Timedelta(days=14),
    "hours-with-offset": HOURS + pd.Timedelta(minutes=30),
    "business-days-with-offset": pd.bdate_range("2021-01-04", periods=90) + pd.Timedelta(hours=13),
    "business-hours": HOURS[_IS_WEEKDAY & HOURS.hour.isin([9, 10, 11, 13, 14])],
    "business-hours-with-offset": HOURS[_IS_WEEKDAY & (HOURS.hour > 8)] + pd.Timedelta(minutes=45),
    "daylight-saving-start": pd.date_range(
        end="2021-03-28 12:00", periods=99, freq="h", tz="Europe/Berlin"
    ),
    "daylight-saving-end": pd.date_range(
        end="2021-10-31 12:00", periods=99, freq="h", tz="Europe/Berlin"
    ),
    "local-days": pd.date_range("2021-01-01", periods=310, freq="D", tz="America/New_York"),
    "periods": pd.period_range("2000-01", periods=50, freq="M"),
    "integer-years": pd.Index(np.arange(1900, 2000, 2)),
    "float-seconds": pd.Index(np.arange(90) / 10),
    "timedeltas": pd.timedelta_range("0s", periods=90, freq="20ms"),
}
