"""The entry point of the `tcnjax` command."""

from collections.abc import Sequence

from tcnjax.cli.arguments import OPTION_NAMES, make_parser
from tcnjax.cli.error_handling import run_with_error_handling
from tcnjax.compilation import cache_compilations


def run_command(argv: Sequence[str] | None = None) -> None:
    """Parses `argv`, or the process's arguments, and runs the subcommand. Errors propagate."""
    arguments = make_parser().parse_args(argv)
    from tcnjax.cli.commands import COMMANDS  # Slow to import, and not needed for --help.

    COMMANDS[arguments.command](arguments)


def run_cli(argv: Sequence[str] | None = None) -> None:
    """Like `run_command`, but prints an error as one line and exits."""
    run_with_error_handling(lambda: run_command(argv), OPTION_NAMES)


def main() -> None:
    """Runs the command with the persistent compilation cache."""
    cache_compilations()
    run_cli()
