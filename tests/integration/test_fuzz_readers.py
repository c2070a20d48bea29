"""Fuzz tests: the readers load any file or raise a `TcnjaxError`, in bounded time and memory."""

import itertools
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tcnjax
from tcnjax.data.encoding import TableEncoder
from tcnjax.estimators.forecasting.inputs import Covariates
from tcnjax.estimators.forecasting.preprocessing import prepare_series
from tcnjax.estimators.supervised.recordings import to_recording_set
from tests.integration.fuzzing import (
    EDGE_CASE_CELLS,
    FUZZ_SETTINGS,
    assert_reads_within_limits,
    corrupt_bytes,
    write_to_bytes,
)

pytestmark = pytest.mark.filterwarnings("ignore::tcnjax.DataWarning")


def make_npz(**arrays):
    """Returns the content of an .npz file of `arrays`."""
    return write_to_bytes(lambda file: np.savez(file, **arrays))


START_TIME = pd.Timestamp("2021-02-10")
TABLE = pd.DataFrame(
    {
        "time": pd.date_range(START_TIME, periods=12, freq="6h"),
        "id": [*"aaaabbbbcccc"],
        "load": np.arange(12) * 1.5,
        "label": [0] * 4 + [1] * 8,
    }
)
VALID_FILES = {
    "table.csv": TABLE.to_csv(index=False).encode(),
    "table.tsv": b"1\t0.5\t0.25\t1\n2\t1.5\t1.25\t2\n1\t0.1\t0.2\t3\n",
    "table.parquet": write_to_bytes(TABLE.to_parquet),
    "arrays.npz": make_npz(x=np.ones((3, 8, 2)), y=np.arange(3)),
    "archive.ts": b"@classLabel true a b\n@data\n1,2,?:4,5,6:a\n1,2:3,4:b\n",
}
ARBITRARY_ARRAYS = st.builds(
    lambda shape, dtype, values: np.resize(np.array(values), shape).astype(dtype),
    st.lists(st.sampled_from([0, 1, 3, 8]), max_size=4),
    st.sampled_from(["f8", "f2", "i8", "u1", "?", "c8", "U3", "S3", "M8[D]"]),
    st.lists(st.integers(-2, 9), min_size=1, max_size=3),
)
OPTIONAL_ARRAY_NAMES = st.sampled_from(["y", "lengths", "groups", "past", "static"])


@st.composite
def draw_edge_case_csv(draw):
    """Draws `TABLE` as CSV, with edge cases in some cells, entire columns or column names."""
    frame = TABLE.astype(str)
    for name in draw(st.sets(st.sampled_from(list(frame)), min_size=1)):
        rows = draw(st.sets(st.integers(0, 11), min_size=1, max_size=2) | st.just(range(12)))
        cells = draw(st.lists(EDGE_CASE_CELLS, min_size=1, max_size=4))
        frame.loc[list(rows), name] = np.resize(np.array(cells, object), len(rows))
        new_name = draw(st.just(name) | EDGE_CASE_CELLS.map("{} ".format))
        frame = frame.rename(columns={name: new_name})
    return frame.to_csv(index=False, sep=draw(st.sampled_from(",;\t")), escapechar="\\").encode()


def read_and_align_series(path):
    """Processes the file as a forecaster does before training."""
    series, *covariates = tcnjax.read_series(path)
    prepare_series(series, Covariates(*covariates), horizon=1)


def read_and_encode_recordings(path):
    """Processes the file as a classifier does before training, and asserts that no value is inf."""
    layout = {"id": "id"} if path.stem == "table" and b"id" in path.read_bytes() else {}
    recordings = tcnjax.read_recordings(path, **layout).x
    steps = to_recording_set(recordings, channels_first=False).steps
    assert not np.isinf(TableEncoder.fit(steps).encode(steps, "x")).any()


def assert_both_readers_within_limits(path, content):
    """Writes `content` to `path`, and reads it as series and as recordings."""
    path.write_bytes(content)
    assert_reads_within_limits(read_and_align_series, path)
    assert_reads_within_limits(read_and_encode_recordings, path)


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """Reads each valid file once, so that lazy imports do not count toward the limits."""
    directory = tmp_path_factory.mktemp("inputs")
    for file_name, content in VALID_FILES.items():
        (directory / file_name).write_bytes(content)
        read_and_encode_recordings(directory / file_name)
    read_and_align_series(directory / "table.csv")
    return directory


@pytest.mark.parametrize("file_name", VALID_FILES)
@FUZZ_SETTINGS
@given(data=st.data())
def test_readers_handle_corrupt_file(input_directory, file_name, data):
    content = data.draw(corrupt_bytes(VALID_FILES[file_name]))
    assert_both_readers_within_limits(input_directory / file_name, content)


@pytest.mark.parametrize(
    ("file_name", "byte_offsets"), [("arrays.npz", (780, 782)), ("table.parquet", (210, 542))]
)
def test_readers_handle_flipped_header_bit(input_directory, file_name, byte_offsets):
    for byte_offset, bit_index in itertools.product(byte_offsets, range(8)):
        content = bytearray(VALID_FILES[file_name])
        content[byte_offset] ^= 1 << bit_index
        assert_both_readers_within_limits(input_directory / file_name, content)


@pytest.mark.parametrize(
    "value",
    [
        b"\xff",
        None,
        True,
        Decimal("1.5"),
        pd.Timedelta(1),
        START_TIME.time(),
        START_TIME.date(),
        [1],
        {"a": 1},
    ],
    ids=lambda value: type(value).__name__,
)
def test_readers_handle_any_parquet_column_type(input_directory, value):
    for column_name in TABLE:
        content = write_to_bytes(TABLE.assign(**{column_name: [value] * 12}).to_parquet)
        assert_both_readers_within_limits(input_directory / "table.parquet", content)


@FUZZ_SETTINGS
@given(content=draw_edge_case_csv())
def test_readers_handle_edge_case_cells(input_directory, content):
    assert_both_readers_within_limits(input_directory / "table.csv", content)


@FUZZ_SETTINGS
@given(st.dictionaries(OPTIONAL_ARRAY_NAMES, ARBITRARY_ARRAYS), ARBITRARY_ARRAYS)
@example({"static": np.array(1)}, np.ones((3, 8, 1)))
def test_readers_handle_any_array_shape_and_dtype(input_directory, optional_arrays, x):
    content = make_npz(x=x, **optional_arrays)
    assert_both_readers_within_limits(input_directory / "arrays.npz", content)


def test_read_series_rejects_array_header_larger_than_file(tmp_path):
    path = tmp_path / "oversized.npz"
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**9,)}
    with zipfile.ZipFile(path, "w") as archive, archive.open("x.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(tcnjax.DataError, match=r"oversized\.npz"):
        tcnjax.read_series(path)
