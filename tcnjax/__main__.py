"""`python -m tcnjax`, which is equivalent to the `tcnjax` command."""

from tcnjax.cli.main import main

main()
