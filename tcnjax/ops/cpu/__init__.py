"""Implementations that are tuned for XLA's CPU backend."""
