"""Tests that `experiments.run` trains on datasets of tensorflow-datasets, without TensorFlow."""

import json
import shlex
import sys

import numpy as np
import pytest
import tensorflow_datasets as tfds
from tensorflow_datasets.core.utils import lazy_imports_utils

from experiments import run
from tests.helpers import REPOSITORY_ROOT
from tests.unit.datasets.http_server import serve_directory
from tests.unit.datasets.tfds_builders import MNIST_IMAGES, TinyRamps, serve_tiny_mnist


def run_experiment(arguments, directory):
    """Runs an experiment with its data and outputs in `directory`, and returns its result."""
    run.main([*arguments, "--data-dir", str(directory), "--out", str(directory / "run")])
    return json.loads((directory / "run/result.json").read_text())


def test_run_learns_custom_dataset(tmp_path):
    task = f"tfds:{TinyRamps.name}"
    options = "--input ramp --label is_rising --model tcn --features 8 --layers 2"
    result = run_experiment(["--task", task, *options.split(), "--learning-rate", "0.03"], tmp_path)
    assert (result["task"], result["test"]) == ("tfds:tiny_ramps", 1)


@pytest.mark.slow
def test_documented_mnist_command_runs_without_tensorflow(tmp_path, monkeypatch):
    manual_lines = (REPOSITORY_ROOT / "docs/tasks.md").read_text().splitlines()
    (command,) = (line for line in manual_lines if "--task tfds:" in line)
    arguments = shlex.split(command.removeprefix("python -m experiments.run"))
    with serve_directory(tmp_path / "served") as server:
        serve_tiny_mnist(server, monkeypatch)
        result = run_experiment([*arguments, "--epochs", "1"], tmp_path)
        records = list(tfds.builder("mnist", data_dir=tmp_path / "tfds").as_data_source("test"))

    assert result["task"] == "tfds:mnist"
    assert "tensorflow" not in sys.modules
    # The TensorFlow substitutes are removed once the dataset is prepared.
    assert "io" not in vars(lazy_imports_utils.tensorflow)
    image_by_label = {record["label"]: record["image"][..., 0] for record in records}
    images = [image_by_label[label] for label in range(10)]
    np.testing.assert_array_equal(images, MNIST_IMAGES[:10])
