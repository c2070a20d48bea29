"""Tests that `Panel` operations keep each value at its time."""

import numpy as np
import pandas as pd
import pytest

from tcnjax.data.frequency_inference import infer_frequency
from tcnjax.estimators.forecasting.alignment import align_series
from tcnjax.estimators.forecasting.panel import Panel, concatenate_panels
from tcnjax.estimators.forecasting.series import TimeSeries

HORIZON = 2
DAYS = pd.date_range("2021-01-01", periods=40)
NAN = np.nan


def make_panel(start_day, values):
    """Returns one series that starts at `DAYS[start_day]`.

    Its past covariate is `-values`, its future covariate is the index in `DAYS`, and its static
    covariate is `start_day`.
    """
    length = len(values)
    frame = pd.DataFrame({"a": values}, DAYS[start_day : start_day + length])
    series = align_series(TimeSeries(frame), infer_frequency([DAYS]), HORIZON, "the series")
    padded_values = np.append(values, [NAN] * HORIZON)[:, None]
    return Panel(
        values=padded_values,
        past=-padded_values,
        future=start_day + np.arange(length + HORIZON, dtype=float)[:, None],
        phases=np.empty((length + HORIZON, 0)),
        static=np.array([[float(start_day)]]),
        starts=np.array([0]),
        ends=np.array([length]),
        time_axes=(series.time_axis,),
        horizon=HORIZON,
    )


def assert_series_equal(panel, series_index, start_day, expected_values):
    """Asserts the times, the targets and the time-varying covariates of one series."""
    series, length = panel.select_series(series_index), len(expected_values)
    padded_values = np.append(expected_values, [NAN] * HORIZON)
    assert series.lengths.tolist() == [length]
    times = series.time_axes[0].make_index(0, length)
    assert times.tolist() == DAYS[start_day : start_day + length].tolist()
    np.testing.assert_array_equal(series.values[:, 0], padded_values)
    np.testing.assert_array_equal(series.past[:, 0], -padded_values)
    np.testing.assert_array_equal(
        series.future[length:, 0], start_day + length + np.arange(HORIZON)
    )


def test_concatenate_panels_preserves_every_series():
    two_series_panel = concatenate_panels([make_panel(10, [4, 5]), make_panel(20, [6])])
    panel = concatenate_panels([make_panel(5, [1, 2, 3]), two_series_panel])
    assert panel.static.tolist() == [[5], [10], [20]]
    assert_series_equal(panel, 0, 5, [1, 2, 3])
    assert_series_equal(panel, 1, 10, [4, 5])
    assert_series_equal(panel, 2, 20, [6])
    assert two_series_panel.starts.tolist() == [0, 2 + HORIZON]


def test_select_tails_truncates_long_series_and_pads_short_series():
    panel = concatenate_panels([make_panel(5, [1, 2, 3, 4, 5, 6, 7]), make_panel(20, [8])])
    tails = panel.select_tails(lookback=4)
    assert_series_equal(tails, 0, 8, [4, 5, 6, 7])
    assert_series_equal(tails, 1, 17, [NAN, NAN, NAN, 8])
    np.testing.assert_array_equal(tails.end_positions, panel.end_positions)


@pytest.mark.parametrize(
    ("start_row", "new_values", "expected_values"),
    [
        (3, [8, 9], [1, 2, 3, 8, 9]),
        (6, [8, 9], [1, 2, 3, NAN, NAN, NAN, 8, 9]),
        (1, [NAN, 8, 9], [1, 2, 8, 9]),
    ],
    ids=["adjacent", "gap", "overlap-with-nan"],
)
def test_extend_series_writes_observed_values(start_row, new_values, expected_values):
    panel = make_panel(5, [1, 2, 3])
    extended_panel = panel.extend_series(make_panel(5 + start_row, new_values), start_row)
    assert_series_equal(extended_panel, 0, 5, expected_values)
    assert extended_panel.static.tolist() == [[5]]
    assert_series_equal(panel, 0, 5, [1, 2, 3])


def test_extend_series_takes_times_from_continuation():
    extended_panel = make_panel(5, [1, 2]).extend_series(make_panel(30, [8, 9]), start_row=3)
    assert_series_equal(extended_panel, 0, 27, [1, 2, NAN, 8, 9])
