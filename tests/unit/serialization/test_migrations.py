"""Tests of the conversion of older stored formats to the current schema."""

import pytest

from tcnjax.serialization.migrations import (
    migrate_checkpoint_record,
    migrate_run_identity,
    migrate_run_result,
)

FORMAT_1_FINGERPRINT = "windows of 8 in 60 with CRC 510a27db"
FINGERPRINT = f"{FORMAT_1_FINGERPRINT}; context 2"


@pytest.mark.parametrize("format_version", [1, 2])
def test_absent_settings_get_their_implicit_values(format_version):
    current = {"epochs": 2, "average": 0.9, "augmented": False}
    migrated = migrate_run_identity(format_version, {"epochs": 3}, current)
    assert migrated == {"epochs": 3, "average": 0.0, "augmented": False}


def test_format_1_identity_gets_unrecorded_values_from_current_run():
    stored = {"seed": 0, "training data": FORMAT_1_FINGERPRINT}
    current = {"model.seed": 7, "seed": 0, "training data": FINGERPRINT}
    assert migrate_run_identity(1, stored, current) == current
    assert migrate_run_identity(2, stored, current) == stored


def test_format_1_identity_keeps_recorded_values():
    stored = {"seed": 0, "validation data": "other data"}
    current = {"seed": 1, "validation data": FINGERPRINT}
    assert migrate_run_identity(1, stored, current) == stored


@pytest.mark.parametrize(
    ("stored", "current", "expected"),
    [
        (FORMAT_1_FINGERPRINT, FINGERPRINT, FINGERPRINT),
        (FORMAT_1_FINGERPRINT, None, FORMAT_1_FINGERPRINT),
        ("other data", FINGERPRINT, "other data"),
        (None, FINGERPRINT, None),
    ],
    ids=["same-data", "no-test-set", "other-data", "not-scored"],
)
def test_result_fingerprint_is_replaced_only_for_same_data(stored, current, expected):
    assert migrate_run_result({"test_data": stored}, current) == {"test_data": expected}


def test_checkpoint_record_gets_only_absent_entries():
    assert migrate_checkpoint_record({}, "computed") == {"skipped": 0, "checksum": "computed"}
    complete_record = {"skipped": 5, "checksum": "stored"}
    assert migrate_checkpoint_record(complete_record, "computed") == complete_record
