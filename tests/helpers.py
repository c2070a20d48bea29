"""Constants, data generators and assertions that several test packages share."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np

REPOSITORY_ROOT = Path(__file__).parents[1]
FIXTURES_DIRECTORY = REPOSITORY_ROOT / "tests/fixtures"

FAST_COMPILE_ENVIRONMENT = {"JAX_PLATFORMS": "cpu", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
"""Environment variables that shorten compilation in a subprocess."""

SMALL_ESTIMATOR_SETTINGS = {
    "features": 8,
    "layers": 2,
    "steps": 60,
    "batch_size": 16,
    "ensemble": 1,
}
"""Constructor arguments with which an estimator fits in a few seconds."""


def get_devices(count):
    """Returns `count` accelerator devices if there are enough, and otherwise simulated CPUs."""
    backend = None if len(jax.devices()) >= count else "cpu"
    return jax.devices(backend)[:count]


def make_normal_array(seed, *shape):
    """Returns a float32 array of standard normal samples."""
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def to_float64(tree):
    """Converts every leaf of `tree` to a float64 NumPy array."""
    return jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), tree)


def assert_close(actual, expected, tolerance=2e-5):
    """Asserts that two pytrees have equal structures and shapes, and close values without NaN.

    The absolute tolerance of a leaf is `tolerance * max(1, abs(expected_leaf).max())`.
    """
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for (path, expected_leaf), actual_leaf in zip(
        jax.tree.leaves_with_path(expected), jax.tree.leaves(actual), strict=True
    ):
        assert np.shape(actual_leaf) == np.shape(expected_leaf)
        np.testing.assert_allclose(
            np.asarray(actual_leaf).astype(np.complex128),
            expected_leaf,
            rtol=0,
            atol=tolerance * np.abs(expected_leaf).max(initial=1),
            equal_nan=False,
            err_msg=jax.tree_util.keystr(path),
        )


@functools.cache
def make_random_variables(model, input_features):
    """Returns variables for `model` in which every value is random.

    The zeros and ones of `model.init` could hide a missing term. The recurrent weights `u` have
    both signs, and lie within their bound.
    """
    rng = np.random.default_rng(0)

    def sample_leaf(path, leaf):
        name = path[-1].key
        if name in ("var", "scale", "gain"):
            return rng.uniform(0.5, 1.5, leaf.shape)
        if name == "u":
            return rng.uniform(-0.9, 0.9, leaf.shape)
        # A positive mean for the bias "b" keeps more ReLU units active.
        return rng.normal(0.1 if name == "b" else 0, 0.35, leaf.shape)

    x = make_normal_array(0, 1, 1, input_features)
    shapes = jax.eval_shape(model.init, jax.random.key(0), x)
    variables = jax.tree.map_with_path(sample_leaf, shapes)
    return jax.tree.map(lambda leaf: leaf.astype(np.float32), variables)


def make_tone_recordings(count, seed=0):
    """Returns noisy recordings of shape `[count, 24, 2]`, and their alternating labels.

    The first feature is a sine wave with period 12 for label 0, and with period 4 for label 1.
    """
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    x = 0.2 * rng.normal(size=(count, 24, 2))
    periods = np.where(labels, 4, 12)[:, None]
    phases = rng.uniform(0, 7, (count, 1))  # In radians; the range covers a full cycle.
    x[..., 0] += np.sin(2 * np.pi * np.arange(24) / periods + phases)
    return x, labels


def iterate_equations(jaxpr):
    """Yields every equation of `jaxpr`, including those of nested jaxprs."""
    for equation in jaxpr.eqns:
        yield equation
        for value in jax.tree.leaves(list(equation.params.values())):
            nested_jaxpr = getattr(value, "jaxpr", value)
            if hasattr(nested_jaxpr, "eqns"):
                yield from iterate_equations(nested_jaxpr)


def drop_timings(history):
    """Returns the rows of `history` without the entry "seconds", which is not reproducible."""
    return [{name: value for name, value in row.items() if name != "seconds"} for row in history]


def read_metrics(run_directory):
    """Returns the rows of `metrics.jsonl` in `run_directory`."""
    lines = (run_directory / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def start_process(command_line, device_count=1):
    """Starts `python -m command_line` in the repository root, with `device_count` CPUs.

    Standard error is merged into the pipe of standard output.
    """
    return subprocess.Popen(
        [sys.executable, "-m", *command_line.split()],
        cwd=REPOSITORY_ROOT,
        env=os.environ | FAST_COMPILE_ENVIRONMENT | {"JAX_NUM_CPU_DEVICES": str(device_count)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
