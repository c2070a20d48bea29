"""Tests for the chunked reading of text files, and for the reporting of skipped rows."""

import pytest

from tcnjax import DataWarning, read_series
from tcnjax.io import cells, csv_reader
from tests.unit.io.samples import SERIES_CSV_VARIANTS, assert_reads_as_series_frame


@pytest.mark.parametrize(
    "variant", ["title and footnote", "repeated header", "cp1252 and crlf", "%m/%d/%y %I:%M %p"]
)
def test_result_is_independent_of_chunk_and_slice_sizes(variant, write_file, monkeypatch):
    monkeypatch.setattr(csv_reader, "CHARACTERS_PER_CHUNK", 100)
    monkeypatch.setattr(cells, "CELLS_PER_SLICE", 7)
    assert_reads_as_series_frame(write_file(SERIES_CSV_VARIANTS[variant]))


def test_skipped_rows_are_reported(write_file):
    with pytest.warns(DataWarning, match="skipped rows that are not data: 1, 25"):
        read_series(write_file(SERIES_CSV_VARIANTS["title and footnote"]))
