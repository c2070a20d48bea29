"""UCI-HAR (Anguita et al., 2012): human activity recognition from a phone's inertial signals."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from tcnjax.data.examples import Examples
from tcnjax.data.splits import Splits
from tcnjax.datasets.archives import ARCHIVE_ERRORS, Archive, fetch_archive_members
from tcnjax.datasets.download import get_data_directory
from tcnjax.datasets.preprocessing import standardize_features
from tcnjax.errors import DataError

ARCHIVE = Archive(
    "https://archive.ics.uci.edu/static/public/240/",
    "human+activity+recognition+using+smartphones.zip",
    "c00b803081a5c797cd5e4b83700a9810b38d53d9d84e01917e090e1fdbc81031",
)
SIGNAL_NAMES = [
    f"{name}_{axis}" for name in ("body_acc", "body_gyro", "total_acc") for axis in "xyz"
]
"""The nine channels: body acceleration, angular velocity and total acceleration, per axis."""
VALIDATION_SUBJECT_COUNT = 4


class HARSplit(NamedTuple):
    """One official split of UCI-HAR.

    Attributes:
        x: The unscaled windows, with the channels in the order of `SIGNAL_NAMES`.
        y: The activity of each window, from 0 to 5.
        subjects: The ID of the person who was recorded in each window.
    """

    x: Float[np.ndarray, "example 128 9"]
    y: Int[np.ndarray, " example"]
    subjects: Int[np.ndarray, " example"]


def har(data_dir: str | Path | None = None, seed: int = 0) -> Splits:
    """Loads UCI-HAR (Anguita et al., 2012) with its official test split, standardized.

    Args:
        data_dir: The data directory. Defaults to `TCNJAX_DATA`, or else the user's cache.
        seed: The seed that selects 4 of the 21 training subjects for validation.

    Returns:
        7,352 windows divided by subject between training and validation, and 2,947 test windows.
        `x` has shape `[examples, 128, 9]`, and `y` holds activity labels from 0 to 5.

    Raises:
        DataError: The download fails, or the archive is corrupt.
    """
    official_train, official_test = har_recordings(data_dir)
    shuffled_subjects = np.random.RandomState(seed).permutation(np.unique(official_train.subjects))
    is_validation = np.isin(official_train.subjects, shuffled_subjects[:VALIDATION_SUBJECT_COUNT])
    examples = Examples(official_train.x, official_train.y)
    train, valid = examples.take(~is_validation), examples.take(is_validation)
    test = Examples(official_test.x, official_test.y)
    return Splits(*standardize_features(train, valid, test))


def har_recordings(data_dir: str | Path | None = None) -> tuple[HARSplit, HARSplit]:
    """Loads the unscaled windows of UCI-HAR (Anguita et al., 2012), with their subjects.

    Args:
        data_dir: The data directory. Defaults to `TCNJAX_DATA`, or else the user's cache.

    Returns:
        The 7,352 training windows and the 2,947 test windows. Each split is a named tuple of `x`
        with shape `[examples, 128, 9]`, the labels `y` from 0 to 5, and the IDs of the `subjects`.

    Raises:
        DataError: The download fails, or the archive is corrupt.
    """
    directory = get_data_directory(data_dir) / "uci_har"
    (path,) = fetch_archive_members(directory, ARCHIVE, ["UCI HAR Dataset.zip"])
    try:
        with zipfile.ZipFile(path) as zip_file:
            return _read_split(zip_file, "train"), _read_split(zip_file, "test")
    except (*ARCHIVE_ERRORS, KeyError, ValueError) as error:
        raise DataError(f"cannot read {path} ({error}); delete it to fetch it again") from error


def _read_split(zip_file: zipfile.ZipFile, split_name: str) -> HARSplit:
    def read_array(name: str) -> np.ndarray:
        with zip_file.open(f"UCI HAR Dataset/{split_name}/{name}_{split_name}.txt") as file:
            return np.loadtxt(file)

    x = np.stack([read_array(f"Inertial Signals/{signal}") for signal in SIGNAL_NAMES], axis=-1)
    y = read_array("y").astype(np.int32) - 1
    subjects = read_array("subject").astype(np.int32)
    if not x.shape[:1] == y.shape == subjects.shape:
        raise ValueError(
            f"the files of its {split_name} split have different row counts: x has shape "
            f"{x.shape}, y {y.shape} and subjects {subjects.shape}"
        )
    return HARSplit(x, y, subjects)
