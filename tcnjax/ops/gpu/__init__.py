"""Implementations that are tuned for XLA's GPU backend."""
