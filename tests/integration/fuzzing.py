"""Hypothesis strategies for corrupt files, and the resource limits of the fuzz tests.

The environment variable TCNJAX_FUZZ sets the number of examples per test.
"""

import io
import os
import time
import tracemalloc
from contextlib import suppress

import pyarrow
from hypothesis import settings
from hypothesis import strategies as st

import tcnjax

FUZZ_SETTINGS = settings(max_examples=int(os.environ.get("TCNJAX_FUZZ", 40)))

# The limits for reading a file of a few kilobytes.
MAX_CPU_SECONDS = 10
MAX_ALLOCATED_BYTES = 100 << 20

ARROW_MEMORY_POOL = pyarrow.default_memory_pool()  # tracemalloc does not track its allocations.

EDGE_CASE_CELLS = st.sampled_from([
    "", " ", "NA", "?", "-", "0", "1", "-1", "1.5", "1,5", "1,234", "1e999", "1e300", "inf", "(3)",
    "5%", "$4", "9" * 25, "1700000000", "45000", "2021", "0001-01-01", "9999-12-31", "2021-02-30",
    "2021-02-10 25:00", "2021-02-10T01:00+05:30", "1/2/21", "13.01.2021", "2021-Q3", "2021-W53",
    "12:30", "3 PM", "Feb 2021", '"', "=A1", "é", "٣", "²", "time", "year", "month", "label", "x_1",
    "t2", "@data", "@classLabel true", ":", ",", ";", "\t", "\n", "\r", "\0",
])  # fmt: skip


@st.composite
def corrupt_bytes(draw, content):
    """Draws a copy of `content` with byte ranges overwritten, deleted, duplicated or inserted."""
    for _ in range(draw(st.integers(1, 4))):
        offset = draw(st.integers(0, len(content)))
        preceding_bytes = st.just(content[offset // 2 : offset])
        inserted = draw(st.binary(max_size=4) | EDGE_CASE_CELLS.map(str.encode) | preceding_bytes)
        deleted_count = draw(st.sampled_from([len(inserted), len(inserted), 0, 7, len(content)]))
        content = content[:offset] + inserted + content[offset + deleted_count :]
    return content


def write_to_bytes(write):
    """Returns the bytes that `write(file)` writes."""
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def assert_reads_within_limits(read, *arguments):
    """Asserts that `read(*arguments)` returns or raises a `TcnjaxError`, within the limits."""
    start_time = time.process_time()
    initial_arrow_bytes = ARROW_MEMORY_POOL.total_bytes_allocated()
    tracemalloc.start()
    try:
        with suppress(tcnjax.TcnjaxError):
            read(*arguments)
        _, peak_python_bytes = tracemalloc.get_traced_memory()
        arrow_bytes = ARROW_MEMORY_POOL.total_bytes_allocated() - initial_arrow_bytes
    finally:
        tracemalloc.stop()
    assert peak_python_bytes + arrow_bytes < MAX_ALLOCATED_BYTES
    assert time.process_time() - start_time < MAX_CPU_SECONDS
