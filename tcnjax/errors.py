"""Exceptions and warnings for causes that the user can correct.

The commands print each as one line, without a traceback. A message names an option in backticks,
as `name` or `name=value`, and a command that has a flag of that name prints it as `--name value`.
"""

import warnings


class TcnjaxError(Exception):
    """Base class of the library's errors. The message names the cause."""


class SettingsError(TcnjaxError, ValueError):
    """A setting is out of range or conflicts with another setting."""


class DataError(TcnjaxError, ValueError):
    """Data or weights are missing, corrupt or of the wrong shape."""


class RunFolderError(TcnjaxError):
    """A training run cannot use its run directory."""


class ModelFolderError(TcnjaxError):
    """A model cannot be saved to, or loaded from, a model directory."""


class DivergedError(TcnjaxError):
    """Training produced a non-finite loss or parameter."""


class HostLostError(TcnjaxError):
    """Another process of a multi-host run has exited or is unreachable."""


class DataWarning(UserWarning):
    """Data was modified, ignored or imputed, or a corrupt checkpoint was skipped."""


def warn_about_data(message: str) -> None:
    """Issues `message` as a `DataWarning`, attributed to the caller's caller."""
    warnings.warn(message, DataWarning, stacklevel=3)
