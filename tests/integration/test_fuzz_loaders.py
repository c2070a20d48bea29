"""Fuzz tests: corrupt datasets and models load or raise a `TcnjaxError`, within resource limits."""

import gzip
import shutil
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tcnjax
from tcnjax.datasets.gesture import FILE_NAMES as GESTURE_FILE_NAMES
from tcnjax.datasets.gesture import POSITION_COLUMN_NAMES
from tcnjax.datasets.har import SIGNAL_NAMES as HAR_SIGNALS
from tcnjax.datasets.mnist import read_idx
from tests.helpers import FIXTURES_DIRECTORY
from tests.integration.fuzzing import (
    FUZZ_SETTINGS,
    assert_reads_within_limits,
    corrupt_bytes,
    write_to_bytes,
)

pytestmark = pytest.mark.filterwarnings("ignore::tcnjax.DataWarning")

IDX_CONTENT = struct.pack(">2I", 0x801, 3) + b"abc"
HAR_FILES = {
    f"UCI HAR Dataset/{split}/{name}_{split}.txt": content
    for split in ("train", "test")
    for name, content in {
        "y": b"1\n2\n3\n4\n5\n6\n",
        "subject": b"1\n2\n3\n4\n5\n6\n",
        **{f"Inertial Signals/{signal}": b" 1.0e-1 2.0e-1\n" * 6 for signal in HAR_SIGNALS},
    }.items()
}
GESTURE_TABLE = pd.DataFrame(np.ones((4, 18)), columns=POSITION_COLUMN_NAMES).assign(
    phase=["Rest", "Hold"] * 2
)
GESTURE_FILES = {
    f"gesture_phase/{name}": GESTURE_TABLE.to_csv().encode() for name in GESTURE_FILE_NAMES
}
PTB_FILES = {f"ptb/ptb.{split}.txt": b" a b \n c \n" for split in ("train", "valid", "test")}


def write_files(directory, files):
    """Writes `files`, a dict from relative path to content, under `directory`."""
    for relative_path, content in files.items():
        path = directory / relative_path
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)


def write_har_archive(directory, files):
    """Writes `files` to the ZIP archive that the HAR loader reads from `directory`."""

    def write_archive(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content)

    write_files(directory, {"uci_har/UCI HAR Dataset.zip": write_to_bytes(write_archive)})


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


@FUZZ_SETTINGS
@given(
    corrupt_bytes(IDX_CONTENT).map(gzip.compress)
    | corrupt_bytes(gzip.compress(IDX_CONTENT, mtime=0))
)
@example(gzip.compress(IDX_CONTENT) + gzip.compress(bytes(1 << 20)) * 200)
def test_read_idx_handles_corrupt_file(input_directory, content):
    path = input_directory / "idx.gz"
    path.write_bytes(content)
    assert_reads_within_limits(read_idx, path, (3,))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("dataset_name", "valid_files", "write_dataset"),
    [
        pytest.param("har", HAR_FILES, write_har_archive, id="har"),
        pytest.param("gesture", GESTURE_FILES, write_files, id="gesture", marks=pytest.mark.slow),
        pytest.param("ptb_word", PTB_FILES, write_files, id="ptb_word"),
    ],
)
@FUZZ_SETTINGS
@given(data=st.data())
def test_dataset_loader_handles_corrupt_file(
    input_directory, dataset_name, valid_files, write_dataset, data
):
    load_dataset = getattr(tcnjax.datasets, dataset_name)
    write_dataset(input_directory, valid_files)
    assert len(load_dataset(input_directory).train)

    file_name = data.draw(st.sampled_from(list(valid_files)))
    corrupt_content = data.draw(corrupt_bytes(valid_files[file_name]))
    write_dataset(input_directory, valid_files | {file_name: corrupt_content})
    assert_reads_within_limits(load_dataset, input_directory)


@FUZZ_SETTINGS
@given(data=st.data())
def test_load_and_load_weights_handle_corrupt_file(input_directory, data):
    directory = shutil.copytree(
        FIXTURES_DIRECTORY / "model-1-regressor", input_directory / "model", dirs_exist_ok=True
    )
    path = data.draw(st.sampled_from([directory / "model.json", *directory.glob("weights-*")]))
    deeply_nested_json = st.just(b"[" * 5000)
    path.write_bytes(data.draw(corrupt_bytes(path.read_bytes()) | deeply_nested_json))
    assert_reads_within_limits(tcnjax.load, directory)
    assert_reads_within_limits(tcnjax.load_weights, path)
