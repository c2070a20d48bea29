"""Tests for the validation of column roles."""

import pytest

from tcnjax import SettingsError
from tcnjax.io.layout import TableLayout


@pytest.mark.parametrize(
    ("roles", "error_pattern"),
    [
        ({"target": "Load MW", "ignore": "load_mw"}, "listed in both `target` and `ignore`"),
        ({"target": ["a", "A"]}, "listed twice in `target`"),
    ],
)
def test_layout_rejects_column_listed_more_than_once(roles, error_pattern):
    with pytest.raises(SettingsError, match=error_pattern):
        TableLayout(**roles)
