"""Reader for the .ts format of the UCR and UEA time series archives.

A file has metadata lines such as "@classLabel true", then "@data", then one recording per line.
Colons separate the channels and the label of a recording, and commas separate its time steps.
"""

import re
from pathlib import Path

import numpy as np
from jaxtyping import Float

from tcnjax.errors import DataError
from tcnjax.io.files import read_text

_COMMENT_PREFIXES = ("#", "%")
_TIMESTAMPED_VALUE_PATTERN = r"\([^()]*,([^(),]*)\)"
"""Matches "(timestamp,value)" and captures the value."""


def read_ts(path: Path) -> tuple[list[Float[np.ndarray, "time features"]], list[str] | None]:
    """Reads the .ts file at `path`. Timestamps are discarded.

    Returns:
        The recordings, and the unparsed label or target of each, or None if the file has none.

    Raises:
        DataError: A line is malformed, or the file has no recordings.
    """
    metadata: dict[str, str] = {}
    recordings: list[np.ndarray] = []
    labels = []
    for line_number, line in enumerate(map(str.strip, read_text(path).splitlines()), start=1):
        if not line or line.startswith(_COMMENT_PREFIXES):
            continue
        if "data" not in metadata:
            if not line.startswith("@"):
                raise DataError(f"{path}, line {line_number}: data must follow an @data line")
            key, value = _parse_metadata_line(line)
            metadata[key] = value
            continue
        if metadata.get("timestamps") == "true":
            line = re.sub(_TIMESTAMPED_VALUE_PATTERN, r"\1", line)
        channels = line.split(":")
        if "true" in (metadata.get("classlabel"), metadata.get("targetlabel")):
            labels.append(channels.pop().strip())
        expected_channel_count = recordings[0].shape[1] if recordings else None
        try:
            recordings.append(_parse_recording(channels, expected_channel_count))
        except ValueError as error:
            raise DataError(f"{path}, line {line_number}: {error}; correct the line") from None
    if not recordings:
        raise DataError(f"{path} has no recordings after an @data line")
    return recordings, labels or None


def _parse_metadata_line(line: str) -> tuple[str, str]:
    """Returns the key and first value of "@key value ..." in lower case, or "" where absent."""
    key, value, *_ = [*line.removeprefix("@").lower().split(), "", ""]
    return key, value


def _parse_recording(
    channels: list[str], expected_channel_count: int | None
) -> Float[np.ndarray, "time features"]:
    if not channels:
        raise ValueError("expected ':' before the label")
    if expected_channel_count not in (None, len(channels)):
        raise ValueError(
            f"expected {expected_channel_count} channels as in earlier lines, got {len(channels)}"
        )
    arrays = [np.array(channel.replace("?", "nan").split(","), float) for channel in channels]
    lengths = sorted({len(array) for array in arrays})
    if len(lengths) > 1:
        raise ValueError(f"the channels differ in length, from {lengths[0]} to {lengths[-1]} steps")
    return np.stack(arrays, axis=1)
