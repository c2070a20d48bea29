"""Conversion of errors and warnings to single lines on standard error, and to exit statuses."""

import os
import re
import sys
import warnings
from collections.abc import Callable, Collection

from tcnjax.errors import DataWarning, HostLostError, SettingsError, TcnjaxError

USAGE_ERROR_STATUS = 2
INTERRUPTED_STATUS = 130

_QUOTED_TEXT = r"""(?<!\w)(?:'[^']*'|"[^"]*")"""
_OPTION_OR_QUOTED_TEXT = re.compile(rf"`(?P<name>\w+)(?:=(?P<value>[^`]+))?`|{_QUOTED_TEXT}")


def run_with_error_handling(command: Callable[[], None], flag_names: Collection[str] = ()) -> None:
    """Runs `command`. An error that the user can correct prints one line and exits the process.

    Args:
        command: The function to run.
        flag_names: The library options that messages show as command-line flags.
    """

    def print_message(prefix: str, message: object) -> None:
        text = replace_options_with_flags(str(message), flag_names)
        print(f"{prefix}: {text}", file=sys.stderr, flush=True)

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", DataWarning)
            warnings.showwarning = lambda message, *_, **__: print_message("note", message)
            command()
            sys.stdout.flush()
    except TcnjaxError as error:
        print_message("error", error)
        if isinstance(error, HostLostError):
            os._exit(1)  # In a normal exit, JAX would wait for the lost host and then abort.
        sys.exit(USAGE_ERROR_STATUS if isinstance(error, SettingsError) else 1)
    except MemoryError:
        sys.exit("error: out of memory; use fewer rows or columns, or a smaller model")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(INTERRUPTED_STATUS)
    except BrokenPipeError:  # The reader, such as `head`, closed the pipe. Discard the rest.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def replace_options_with_flags(message: str, flag_names: Collection[str]) -> str:
    """Rewrites each backticked `name=value` or `name` in `flag_names` as `--name value`.

    Quoted text, such as a column name from the user's file, stays unchanged.
    """

    def format_flag(match: re.Match[str]) -> str:
        if match["name"] not in flag_names:
            return match[0]
        flag = f"--{match['name'].replace('_', '-')}"
        return f"{flag} {match['value']}" if match["value"] else flag

    return _OPTION_OR_QUOTED_TEXT.sub(format_flag, message)
