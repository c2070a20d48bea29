"""The `tcnjax` command."""
