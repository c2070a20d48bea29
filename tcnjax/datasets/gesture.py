"""Gesture Phase Segmentation (Madeo, Wagner and Peres): hand, wrist, head and spine positions."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float, Int

from tcnjax.data.examples import Examples
from tcnjax.data.splits import Splits
from tcnjax.datasets.archives import Archive, fetch_archive_members
from tcnjax.datasets.download import get_data_directory
from tcnjax.datasets.preprocessing import pad_sequences, standardize_features

if TYPE_CHECKING:
    from tcnjax.io.table import Table

ARCHIVE = Archive(
    "https://archive.ics.uci.edu/static/public/302/",
    "gesture+phase+segmentation.zip",
    checksum=None,
)
FILE_NAMES = [f"{video}_raw.csv" for video in ("a1", "a2", "a3", "b1", "b3", "c1", "c3")]
PHASES = ("Hold", "Preparation", "Rest", "Retraction", "Stroke")
POSITION_COLUMN_NAMES = [
    f"{joint}{axis}" for joint in ("lh", "rh", "h", "s", "lw", "rw") for axis in "xyz"
]
"""The coordinate columns of the left and right hand, the head, the spine, and the two wrists."""

# One row has its phase in Portuguese, which shares the first four letters with the English name.
_PHASE_PREFIX_LENGTH = 4
_LABEL_BY_PHASE_PREFIX = {name[:_PHASE_PREFIX_LENGTH]: label for label, name in enumerate(PHASES)}


def gesture(data_dir: str | Path | None = None, seed: int = 0, pad: bool = False) -> Splits:
    """Loads the gesture segments of Madeo, Wagner and Peres, standardized and split at random.

    Args:
        data_dir: The data directory. Defaults to `TCNJAX_DATA`, or else the user's cache.
        seed: The seed of the split, which holds out 20% for testing and 10% for validation.
        pad: Whether to treat the zero padding as data by omitting `lengths`. A model's output is
            then read after step 214, and not at the end of each segment.

    Returns:
        277 training, 40 validation and 79 test segments. `x` has shape `[examples, 214, 18]`, and
        `y` holds labels from 0 to 4, as in `gesture_segments`.

    Raises:
        DataError: The download fails, or a file is corrupt.
    """
    segments, labels = gesture_segments(data_dir)
    x, lengths = pad_sequences(segments)
    train_and_valid, test = Examples(x, labels, lengths).split(len(x) // 5, seed)
    train, valid = train_and_valid.split(round(len(x) / 10), seed)
    splits = standardize_features(train, valid, test)
    if pad:
        splits = [Examples(split.x, split.y) for split in splits]
    return Splits(*splits)


def gesture_segments(
    data_dir: str | Path | None = None,
) -> tuple[list[Float[np.ndarray, "time 18"]], Int[np.ndarray, " segment"]]:
    """Loads the unscaled gesture segments of Madeo, Wagner and Peres.

    A segment is a maximal sequence of consecutive video frames that have the same phase.

    Args:
        data_dir: The data directory. Defaults to `TCNJAX_DATA`, or else the user's cache.

    Returns:
        A list of 396 segments of shape `[time, 18]`, and an array of their labels. A label is an
        index into the phases Hold, Preparation, Rest, Retraction and Stroke.

    Raises:
        DataError: The download fails, or a file is corrupt.
    """
    from tcnjax.io.table_reader import read_table  # Deferred because pandas is slow to import.

    segments, labels = [], []
    directory = get_data_directory(data_dir) / "gesture_phase"
    for path in fetch_archive_members(directory, ARCHIVE, FILE_NAMES):
        video_segments, video_labels = _split_into_segments(read_table(path))
        segments += video_segments
        labels += video_labels
    return segments, np.array(labels, np.int32)


def _split_into_segments(table: "Table") -> tuple[list[Float[np.ndarray, "time 18"]], list[int]]:
    """Returns the segments of one video, and their labels."""
    (phase_column,) = table.resolve_names(["phase"])
    phases = table.parse_categories(phase_column, allow_missing=False)
    positions = [
        table.parse_numbers(name, allow_missing=False)
        for name in table.resolve_names(POSITION_COLUMN_NAMES)
    ]
    start_rows = np.flatnonzero(np.diff(phases.codes, prepend=-1))
    labels = []
    for row in start_rows:
        label = _LABEL_BY_PHASE_PREFIX.get(phases[row][:_PHASE_PREFIX_LENGTH])
        if label is None:
            raise table.make_cell_error(phase_column, row, f"is not one of {', '.join(PHASES)}")
        labels.append(label)
    return np.split(np.stack(positions, axis=1), start_rows[1:]), labels
