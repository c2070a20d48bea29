"""The benchmark's tables. Each generator yields a header, then each row once it is measured."""
