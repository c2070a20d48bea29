"""Tests for tables with one recording per row."""

import numpy as np
import pandas as pd
import pytest

from tcnjax import read_recordings
from tcnjax.io.layout import TableLayout
from tcnjax.io.recordings import read_recordings_with_layout
from tests.unit.io.samples import RECORDINGS


def test_lag_columns_are_read_oldest_first(write_file):
    lag_names = [f"t-{lag}" for lag in range(9, 0, -1)]
    path = write_file(pd.DataFrame(RECORDINGS[..., 0], columns=lag_names).to_csv(index=False))
    np.testing.assert_array_equal(read_recordings(path).x, RECORDINGS[..., :1])


@pytest.mark.parametrize("has_header", [True, False])
def test_prediction_file_may_have_more_steps_or_no_labels(has_header, write_file):
    def write_and_read(step_count, labels, layout, is_training_file=False):
        frame = pd.DataFrame(np.arange(6.0)[:, None] * np.arange(step_count) / 4).add_prefix("t")
        if labels is not None:
            frame["label"] = labels
        path = write_file(frame.to_csv(index=False, header=has_header))
        return read_recordings_with_layout(
            path, layout, is_classification=True, is_training_file=is_training_file
        )

    _, training_layout = write_and_read(9, [1, 2] * 3, TableLayout(), is_training_file=True)

    unlabeled_data, _ = write_and_read(9, None, training_layout)
    assert unlabeled_data.x.shape == (6, 9, 1)

    longer_data, _ = write_and_read(14, [2, 1] * 3, training_layout)
    assert longer_data.x.shape == (6, 14, 1)
    assert longer_data.y.tolist() == [2, 1] * 3
