"""Tests of the handling of SIGINT and SIGTERM during a run."""

import signal

import pytest

from tests.unit.training.reference_run import (
    REFERENCE_RUN_GROUP,
    assert_runs_equal,
    call_at_step,
    train_in_directory,
)

pytestmark = REFERENCE_RUN_GROUP


@pytest.mark.parametrize(
    ("signal_number", "expected_exception"),
    [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)],
)
@pytest.mark.usefixtures("default_signal_handlers")
def test_signal_saves_checkpoint_at_current_step(
    signal_number, expected_exception, expected_result, tmp_path, capsys
):
    original_handler = signal.getsignal(signal_number)
    with (
        call_at_step(11, lambda: signal.raise_signal(signal_number)),
        pytest.raises(expected_exception),
    ):
        train_in_directory(tmp_path)
    assert signal.getsignal(signal_number) == original_handler
    assert_runs_equal(train_in_directory(tmp_path), expected_result, tmp_path)
    stderr = capsys.readouterr().err
    assert "stopped at step 11" in stderr
    assert "resuming at step 11" in stderr
