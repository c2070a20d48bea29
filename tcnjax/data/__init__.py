"""Examples, batches, corpora and tables as NumPy arrays. This package does not import JAX."""
