"""The papers' experiments and the benchmark. They run from a checkout and are not in the wheel."""
