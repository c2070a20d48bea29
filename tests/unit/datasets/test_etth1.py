"""Tests for the ETTh1 forecasting windows."""

import numpy as np

from tcnjax import datasets


def test_etth1_target_is_change_in_load_after_window(data_dir):
    splits = datasets.etth1(data_dir, length=8, ahead=3)
    assert [len(split) for split in splits] == [8630, 2880, 2880]
    assert not splits.test.x[:, -1].any()  # Values are relative to the last row of the window.
    # The window 3 examples later ends at the target, and has this window's last row at index -4.
    np.testing.assert_allclose(splits.test.y[:-3], -splits.test.x[3:, -4, 0], atol=1e-6)
