"""The benchmark. docs/speed.md describes its method and reports its results."""
