"""Tests for `read_recordings` on every supported file format, and on malformed files."""

import numpy as np
import pandas as pd
import pytest

from tcnjax import DataError, read_recordings
from tests.unit.io.samples import LABELS, LONG_FRAME, RECORDINGS, SERIES_CSV, WIDE_FRAME

UNIVARIATE_RECORDINGS = RECORDINGS[..., 0]


def format_ts_file(recordings, labels):
    """Returns the text of a .ts file whose data starts at line 5."""
    text = "# A title\n@problemName P\n@classLabel true 1 -1\n@data\n"
    for recording, label in zip(recordings, labels, strict=True):
        channels = [",".join(map(str, channel)) for channel in recording.T]
        text += f"{':'.join(channels)}:{label}\r\n"
    return text


def format_space_delimited_file(recordings, labels):
    """Returns univariate recordings in the space-delimited format of the original UCR archive."""
    return "".join(
        f"  {label:e}  {'  '.join(map(str, recording))}\n"
        for recording, label in zip(recordings, labels, strict=True)
    )


TS_CONTENT = format_ts_file(RECORDINGS, LABELS)
REVERSED_LONG_FRAME = LONG_FRAME.sort_values("time", ascending=False, kind="stable")
REVERSED_WIDE_FRAME = WIDE_FRAME.assign(label=LABELS).iloc[:, ::-1]
NUMBERED_FRAME = pd.DataFrame(UNIVARIATE_RECORDINGS).assign(label=LABELS)
UCR_TSV_CONTENT = pd.DataFrame(UNIVARIATE_RECORDINGS, LABELS).to_csv(sep="\t", header=False)
UCR_TXT_CONTENT = format_space_delimited_file(UNIVARIATE_RECORDINGS, LABELS)


@pytest.mark.parametrize(
    ("file_name", "content", "layout", "feature_count"),
    [
        pytest.param("a.ts", TS_CONTENT, {}, 2, id="ts"),
        pytest.param("a.csv", REVERSED_LONG_FRAME.to_csv(index=False), {"id": "ID"}, 2, id="long"),
        pytest.param("a.csv", REVERSED_WIDE_FRAME.to_csv(index=False), {}, 2, id="wide"),
        pytest.param("a.csv", NUMBERED_FRAME.to_csv(index=False), {}, 1, id="numeric-header"),
        pytest.param("a.tsv", UCR_TSV_CONTENT, {}, 1, id="ucr-tabs"),
        pytest.param("a.txt", UCR_TXT_CONTENT, {}, 1, id="ucr-spaces"),
    ],
)
def test_read_recordings_gives_same_result_for_every_format(
    file_name, content, layout, feature_count, write_file
):
    data = read_recordings(write_file(content, file_name), **layout)
    np.testing.assert_array_equal(np.array(data.x), RECORDINGS[..., :feature_count])
    assert data.y.tolist() == LABELS


def test_published_ts_and_tsv_files_give_same_result(data_dir):
    ts_data = read_recordings(data_dir / "archive/GunPoint_TRAIN.ts")
    tsv_data = read_recordings(data_dir / "archive/GunPoint_TRAIN.tsv")
    np.testing.assert_array_equal(ts_data.x, tsv_data.x)
    assert ts_data.y.tolist() == tsv_data.y.tolist()


def test_npz_recordings_are_truncated_to_lengths(tmp_path):
    np.savez(tmp_path / "a.npz", X=RECORDINGS, y=LABELS, lengths=[9, 2, 5])
    assert [len(recording) for recording in read_recordings(tmp_path / "a.npz").x] == [9, 2, 5]


def test_npz_with_pickled_objects_is_rejected(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.array([print]))
    with pytest.raises(DataError, match="plain NumPy arrays"):
        read_recordings(tmp_path / "a.npz")


def test_labels_that_vary_within_recording_are_per_step(write_file):
    path = write_file(LONG_FRAME.assign(label=["NA", "01", "1"] * 9).to_csv(index=False))
    assert read_recordings(path, id="id").y[2].tolist() == ["NA", "01", "1"] * 3


def test_label_column_is_preferred_to_y_column_as_target(write_file):
    path = write_file(LONG_FRAME.rename(columns={"a": "y"}).to_csv(index=False))
    assert read_recordings(path, id="id").y.tolist() == LABELS


@pytest.mark.parametrize(
    ("file_name", "content", "error_pattern"),
    [
        ("a.ts", TS_CONTENT.replace("5.0", "five"), "a.ts, line 6"),
        ("a.ts", TS_CONTENT.replace("@data", ""), "line 5: data must follow"),
        ("a.csv", LONG_FRAME.to_csv(index=False), "set `id`"),
        ("a.csv", LONG_FRAME[["a", "b", "label"]].to_csv(index=False), "`rows="),
        ("a.csv", WIDE_FRAME.assign(label=["a", None, "b"]).to_csv(index=False), "'label', row 3"),
        ("a.parquet", SERIES_CSV, "as Parquet"),
    ],
    ids=["invalid-number", "no-data-line", "no-id", "ambiguous-rows", "no-label", "not-parquet"],
)
def test_read_recordings_reports_malformed_file(file_name, content, error_pattern, write_file):
    with pytest.raises(DataError, match=error_pattern):
        read_recordings(write_file(content, file_name))
