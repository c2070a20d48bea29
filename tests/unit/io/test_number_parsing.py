"""Tests for the number formats that the readers accept."""

import numpy as np
import pytest

from tcnjax import read_series


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        pytest.param("v\n1,5\n2\n3,25\n", [1.5, 2, 3.25], id="decimal-comma"),
        pytest.param("1.5\nNA\n3\n", [1.5, np.nan, 3], id="missing-value"),
        pytest.param("v;w\n1.234;0,5\n2.000;1\n", [1234, 2000], id="mark-from-other-column"),
        pytest.param(
            "v\n\u22121\n$2\n(3)\n4 000\n5-\n", [-1, 2, -3, 4000, -5], id="signs-and-symbols"
        ),
    ],
)
def test_number_format_is_parsed(content, expected, write_file):
    series = read_series(write_file(content)).series
    np.testing.assert_array_equal(series.iloc[:, 0], expected)
