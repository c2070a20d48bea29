"""Causal sequence models in JAX and Flax.

`__init__.pyi` lists the public names. Each is resolved on first use, so that a program that uses
only the models does not wait for pandas and scikit-learn to import.
"""

import lazy_loader

# Eager, because these modules import JAX, Flax and optax, which fails if two threads that resolve
# lazy names do it at the same time.
from tcnjax.training import trainer as _trainer  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
