"""Sample data for the file reader tests, in the formats that users' tools produce."""

import numpy as np
import pandas as pd

from tcnjax import read_series

TIMES = pd.date_range("2021-02-10", periods=20, freq="6h")
SERIES_FRAME = pd.DataFrame(
    {"Time": TIMES, "Load MW": np.arange(20) * 150.25 - 300, "sky": ["None", "grün, hell"] * 10}
)
SERIES_CSV = SERIES_FRAME.to_csv(index=False)
DATE_FORMATS = (
    "%d.%m.%Y %H:%M",
    "%m/%d/%y %I:%M %p",
    "%d/%m/%Y %H:%M",
    "%Y/%m/%d %H:%M",
    "%d %b %Y %H:%M",
    "%B %d, %Y %H:%M",
    "%a, %d-%b-%y %H:%M",
    "%Y-%m-%dT%H:%M:%S.000",
)


def format_with_time_columns(**time_columns):
    """Returns `SERIES_FRAME` as CSV, with `time_columns` in place of its "Time" column."""
    return pd.DataFrame(time_columns).join(SERIES_FRAME.drop(columns="Time")).to_csv(index=False)


SERIES_CSV_VARIANTS = {
    "semicolons": SERIES_FRAME.to_csv(index=False, sep=";", decimal=","),
    "tabs": SERIES_FRAME.to_csv(index=False, sep="\t"),
    "quoted decimal commas": SERIES_FRAME.to_csv(index=False, decimal=","),
    "thousands separators": SERIES_FRAME.to_csv(index=False, float_format="{:,.2f}".format),
    "byte-order mark": SERIES_CSV.encode("utf-8-sig"),
    "utf-16": SERIES_CSV.encode("utf-16"),
    "cp1252 and crlf": SERIES_CSV.replace("\n", "\r\n").encode("cp1252"),
    "title": f"Load of the north grid, 2021\n\n{SERIES_CSV}",
    "title and footnote": f"Load,,\n,,\n{SERIES_CSV},,\nSource: the grid's operator,,\n",
    "units row": SERIES_CSV.replace("sky\n", "sky\n,[MW],\n"),
    "blank rows": SERIES_CSV.replace("\n", "\n\n"),
    "repeated header": SERIES_FRAME[:9].to_csv(index=False) + SERIES_FRAME[9:].to_csv(index=False),
    "row numbers": SERIES_FRAME.to_csv(),
    "header case and spacing": SERIES_CSV.replace("Time,Load MW", " TIME , load_mw "),
    "reversed rows": SERIES_FRAME[::-1].to_csv(index=False),
    "reversed columns": SERIES_FRAME.iloc[:, ::-1].to_csv(index=False),
    **{
        date_format: SERIES_FRAME.to_csv(index=False, date_format=date_format)
        for date_format in DATE_FORMATS
    },
    "midnight omitted": SERIES_CSV.replace(" 00:00:00", ""),
    "spreadsheet serial dates": format_with_time_columns(
        Date=(TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    ),
    "unix milliseconds": format_with_time_columns(timestamp=TIMES.as_unit("ms").asi8),
    "time components": format_with_time_columns(
        Hour=TIMES.hour, Day=TIMES.day, Month=TIMES.month_name(), Year=TIMES.year
    ),
    "date and time of day": format_with_time_columns(
        date=TIMES.strftime("%d.%m.%Y"), time=TIMES.strftime("%H:%M")
    ),
    "date and hour": format_with_time_columns(date=TIMES.strftime("%Y%m%d"), hour=TIMES.hour),
}
"""Files that must all be read as `SERIES_FRAME`."""


def assert_reads_as_series_frame(path):
    """Asserts that `read_series` returns the times, targets and covariates of `SERIES_FRAME`."""
    data = read_series(path, target="Load MW")
    series, past = data.series.sort_index(), data.past.sort_index()
    assert series.index.tolist() == TIMES.tolist()
    assert series.iloc[:, 0].tolist() == SERIES_FRAME["Load MW"].tolist()
    assert past.to_dict("list") == {"sky": SERIES_FRAME["sky"].tolist()}


RECORDINGS = np.arange(54).reshape(3, 9, 2) / 4
"""Three recordings of nine steps and two channels."""
LABELS = [1, -1, 1]
LONG_FRAME = pd.DataFrame(RECORDINGS.reshape(27, 2), columns=["a", "b"]).assign(
    id=np.repeat(list("xyz"), 9), time=np.tile(range(9), 3), label=np.repeat(LABELS, 9)
)
"""`RECORDINGS` and `LABELS`, with one row per step."""
WIDE_FRAME = pd.DataFrame(
    {
        f"{channel_name}_{step + 1}": RECORDINGS[:, step, channel]
        for step in range(9)
        for channel, channel_name in enumerate("ab")
    }
)
"""`RECORDINGS` without labels, with one row per recording."""
