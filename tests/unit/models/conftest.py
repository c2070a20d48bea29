"""Enables pytest's detailed assertion messages in the shared checks."""

import pytest

pytest.register_assert_rewrite("tests.unit.models.checks")
