"""Tests of the alignment of a series to its time grid."""

import numpy as np
import pandas as pd
import pytest

from tcnjax import DataError, DataWarning
from tcnjax.data.frequency_inference import infer_frequency
from tcnjax.estimators.forecasting.alignment import align_series
from tcnjax.estimators.forecasting.series import TimeSeries
from tests.unit.data.time_indexes import HOURS, REGULAR_INDEXES


def align_values(index, values=None):
    """Aligns a column "a", by default of row numbers, to the grid inferred from `index`."""
    frame = pd.DataFrame({"a": np.arange(len(index)) if values is None else values}, index)
    return align_series(TimeSeries(frame), infer_frequency([index]), 1, "the series")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("index", REGULAR_INDEXES.values(), ids=REGULAR_INDEXES)
def test_aligned_series_is_sorted_and_its_time_axis_extrapolates(index):
    series = align_values(index[:-20][::-1])
    assert series.target["a"].tolist() == list(reversed(range(len(index) - 20)))
    assert series.time_axis.make_index(0, len(index)).tolist() == index.tolist()


def test_jittered_times_are_rounded_to_grid():
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-40, 40, 2000), "s")
    assert align_values(HOURS + jitter).time_axis.make_index(0, 2000).tolist() == HOURS.tolist()


def test_duplicate_times_are_averaged_and_gaps_become_nan_with_warnings():
    with pytest.warns(DataWarning) as warning_records:
        series = align_values(HOURS[[0, 1, 1, 2, 3, 6, 7]], [1, 2, 4, 5, 6, 7, 8])
    np.testing.assert_array_equal(series.target["a"], [1, 3, 5, 6, np.nan, np.nan, 7, 8])
    assert "1 rows repeat" in str(warning_records[0].message)
    assert "2 steps are missing" in str(warning_records[1].message)


def test_naive_times_across_daylight_saving_transition_warn():
    with pytest.warns(DataWarning) as warning_records:
        align_values(REGULAR_INDEXES["daylight-saving-end"].tz_localize(None))
    assert "daylight saving" in str(warning_records[-1].message)


def test_mistyped_year_is_rejected_before_grid_is_allocated():
    with pytest.raises(DataError, match=r"longest gap is .* to 2201-01-04"):
        align_values(HOURS.append(pd.DatetimeIndex(["2201-01-04"])))
