"""Tests for `read_series` on valid files in many formats, and on malformed files."""

import pandas as pd
import pytest

from tcnjax import DataError, read_series
from tests.unit.io.samples import (
    SERIES_CSV,
    SERIES_CSV_VARIANTS,
    SERIES_FRAME,
    assert_reads_as_series_frame,
)

STACKED_SERIES_FRAME = pd.concat([SERIES_FRAME.assign(sky="a"), SERIES_FRAME.assign(sky="b")])
MALFORMED_FILES = {
    "empty": ("", "is empty"),
    "header only": ("a,b\n", "no rows"),
    "binary": (b"PK\x03\x04\0\0", "not a text file"),
    "invalid number": (
        SERIES_CSV.replace("451.25", "45x"),
        r"column 'Load MW', row 7: '45x' is not a number",
    ),
    "spreadsheet error in first row": (
        "t,v\n2020-01-01,#DIV/0!\n2020-01-02,1\n2020-01-03,1\n",
        "column 'v', row 2",
    ),
    "text in first row": ("t,v\n1,about 5\n2,1\n3,1\n", "column 'v', row 2"),
    "infinity": (SERIES_CSV.replace("451.25", "inf"), r"column 'Load MW', row 7"),
    "invalid date": (
        SERIES_CSV.replace("2021-02-12 00", "2021-02-31 00"),
        r"column 'Time', row 10: .* not a valid date",
    ),
    "missing date": (
        SERIES_CSV.replace("2021-02-12 00:00:00", ""),
        r"column 'Time', row 10: the empty cell",
    ),
    "total row": (SERIES_CSV + "Total,5,\n", r"row 22: 'Total' is not a date"),
    "extra cell": (SERIES_CSV.replace("451.25", "451,25"), "row 7: the row has 4 cells"),
    "unclosed quote": (SERIES_CSV + '2021-03-01,1,"open\n', "quotation marks"),
    "ambiguous decimal mark": (
        "v;w\n1,234;1\n2,345;1\n",
        r"column 'v', row 2: '1,234' .* `decimal=",
    ),
    "duplicate column": ("a,a\n1,2\n", "several columns named 'a'"),
    "several series without id": (STACKED_SERIES_FRAME.to_csv(index=False), "`id='sky'`"),
}
"""The content of each file, and a pattern that its error message must match."""


@pytest.mark.parametrize("variant", SERIES_CSV_VARIANTS)
def test_read_series_gives_same_result_for_csv_variant(variant, write_file):
    assert_reads_as_series_frame(write_file(SERIES_CSV_VARIANTS[variant]))


def test_read_series_reads_parquet(write_file):
    content = SERIES_FRAME.set_index("Time").to_parquet()
    assert_reads_as_series_frame(write_file(content, "data.parquet"))


def test_read_series_splits_series_and_covariates_by_id(write_file):
    path = write_file(
        "shop,day,sold,sale,size\n007,1,5,0,9\n7,1,6,1,8\n007,2,7,1,9\n007,3,,1,9\n7,2,,0,8\n"
    )
    data = read_series(path, id="shop", time="day", future="sale", static="size")
    sold_by_shop = {shop: frame["sold"].tolist() for shop, frame in data.series.items()}
    assert sold_by_shop == {"007": [5, 7], "7": [6]}
    assert data.future["007"]["sale"].tolist() == [0, 1, 1]
    assert data.static["7"]["size"].item() == 8


@pytest.mark.parametrize("case", MALFORMED_FILES)
def test_read_series_reports_malformed_file(case, write_file):
    content, error_pattern = MALFORMED_FILES[case]
    with pytest.raises(DataError, match=error_pattern):
        read_series(write_file(content))
