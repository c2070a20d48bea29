"""ETTh1 (Zhou et al., 2021): the hourly loads and oil temperature of an electricity transformer."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tcnjax.data.examples import Examples
from tcnjax.data.splits import Splits
from tcnjax.datasets.download import download_missing_files, get_data_directory
from tcnjax.errors import DataError, SettingsError
from tcnjax.validation import check_count

if TYPE_CHECKING:
    import pandas as pd

BASE_URL = (
    "https://raw.githubusercontent.com/zhouhaoyi/ETDataset/"
    "1d16c8f4f943005d613b5bc962e9eeb06058cf07/ETT-small/"
)
FILE_NAME = "ETTh1.csv"
CHECKSUM = "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066"
COLUMN_NAMES = ("HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL", "OT")
TRAIN_END_ROW, VALIDATION_END_ROW, TEST_END_ROW = 8640, 11_520, 14_400
"""The standard split boundaries, after 12, 16 and 20 months of 30 days."""


def etth1(data_dir: str | Path | None = None, length: int = 96, ahead: int = 12) -> Splits:
    """Loads ETTh1 (Zhou et al., 2021) as windows from which to predict a future load.

    The input is a window of all seven columns. The target is the first load, HUFL, `ahead` hours
    after the end of the window. Values are divided by their standard deviation in the training
    rows, and are relative to the last row of the window, so predicting zero is the naive forecast.

    Args:
        data_dir: The data directory. Defaults to `TCNJAX_DATA`, or else the user's cache.
        length: The number of hours in a window.
        ahead: The number of hours from the last row of a window to its target.

    Returns:
        The standard splits, whose targets lie in the rows up to 8,640, 11,520 and 14,400. They have
        `8641 - length - ahead` training, 2,880 validation and 2,880 test examples. `x` has shape
        `[examples, length, 7]` and `y` has shape `[examples]`.

    Raises:
        DataError: The download fails, or the file is corrupt.
        SettingsError: `length` or `ahead` is not a positive integer, or their sum exceeds 8,640.
    """
    check_count("length", length)
    check_count("ahead", ahead)
    if length + ahead > TRAIN_END_ROW:
        raise SettingsError(
            f"the sum of length and ahead must be at most {TRAIN_END_ROW}, got {length + ahead}"
        )
    values = etth1_series(data_dir).to_numpy()
    values = (values / values[:TRAIN_END_ROW].std(0)).astype(np.float32)

    def make_examples(start_row: int, end_row: int) -> Examples:
        """Returns the examples whose targets lie in the given range of rows."""
        origins = np.arange(start_row, end_row) - ahead
        x = values[origins[:, None] + np.arange(1 - length, 1)] - values[origins, None]
        return Examples(x, values[origins + ahead, 0] - values[origins, 0])

    return Splits(
        train=make_examples(length + ahead - 1, TRAIN_END_ROW),
        valid=make_examples(TRAIN_END_ROW, VALIDATION_END_ROW),
        test=make_examples(VALIDATION_END_ROW, TEST_END_ROW),
    )


def etth1_series(data_dir: str | Path | None = None) -> "pd.DataFrame":
    """Loads ETTh1 (Zhou et al., 2021) as an unscaled hourly time series of two years.

    Args:
        data_dir: The data directory. Defaults to `TCNJAX_DATA`, or else the user's cache.

    Returns:
        A DataFrame of 17,420 rows, indexed by time. Its columns are the six loads HUFL, HULL, MUFL,
        MULL, LUFL and LULL, and the oil temperature OT.

    Raises:
        DataError: The download fails, or the file is corrupt or truncated.
    """
    from tcnjax.io.series import read_series  # Deferred because pandas is slow to import.

    path = get_data_directory(data_dir) / "series" / FILE_NAME
    download_missing_files(path.parent, BASE_URL, {FILE_NAME: CHECKSUM})
    series: pd.DataFrame = read_series(path, target=COLUMN_NAMES).series
    if len(series) < TEST_END_ROW:
        raise DataError(
            f"{path} is truncated: expected at least {TEST_END_ROW:,} rows, got {len(series):,}; "
            "delete it to download it again"
        )
    return series.sort_index()
