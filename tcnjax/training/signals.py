"""Deferral of SIGINT (Ctrl-C) and SIGTERM, so that a run can save a checkpoint before it exits."""

import signal
import threading
from types import FrameType
from typing import NoReturn, Self

_DEFAULT_HANDLERS = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}


class DeferredSignals:
    """A context manager that records the first SIGINT or SIGTERM instead of handling it.

    A second signal takes effect immediately. Handlers that the application installed are not
    replaced, and nothing is deferred outside the main thread.

    Args:
        is_enabled: Whether to defer signals.

    Attributes:
        received_signal: The number of the deferred signal, or 0 if none has arrived.
    """

    def __init__(self, is_enabled: bool) -> None:
        can_defer = is_enabled and threading.current_thread() is threading.main_thread()
        self._original_handlers = {
            signal_number: handler
            for signal_number, handler in _DEFAULT_HANDLERS.items()
            if can_defer and signal.getsignal(signal_number) == handler
        }
        self.received_signal = 0

    def __enter__(self) -> Self:
        for signal_number in self._original_handlers:
            signal.signal(signal_number, self._record_signal)
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._restore_handlers()

    def _record_signal(self, signal_number: int, frame: FrameType | None) -> None:
        self.received_signal = signal_number
        self._restore_handlers()

    def _restore_handlers(self) -> None:
        for signal_number, handler in self._original_handlers.items():
            signal.signal(signal_number, handler)  # type: ignore[arg-type]


def raise_signal_exception(signal_number: int) -> NoReturn:
    """Terminates with the status of a signal, through an exception, so that `finally` blocks run.

    Raises:
        KeyboardInterrupt: If `signal_number` is SIGINT.
        SystemExit: Otherwise, with the status `128 + signal_number`.
    """
    if signal_number == signal.SIGINT:
        raise KeyboardInterrupt
    raise SystemExit(128 + signal_number)
