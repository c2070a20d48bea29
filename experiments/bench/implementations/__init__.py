"""The implementations that the benchmark compares.

Each `*_step` module defines `build_step(case, **options)`, which returns a `StepFunction`. The
PyTorch and Keras modules are imported only by the worker process that times them.
"""
