"""Tests for `datasets.tfds`, with the real tensorflow-datasets and without TensorFlow."""

import sys

import numpy as np
import pytest
import tensorflow_datasets as tfds
from tensorflow_datasets.core.utils import lazy_imports_utils

from tcnjax import DataError, datasets
from tests.unit.datasets.tfds_builders import MNIST_IMAGES, TinyRamps, serve_tiny_mnist

RGB_IMAGE = MNIST_IMAGES[:3].T


def test_tfds_reads_variable_length_sequences_without_tensorflow(tmp_path):
    (train, valid, test), class_count = datasets.tfds("tiny_ramps", data_dir=tmp_path)
    assert (len(train), len(valid), test.x.shape, class_count) == (72, 8, (10, 7, 2), 2)
    assert sorted(test.lengths) == sorted([3, 4, 5, 6, 7] * 2)
    is_rising = test.x[:, 1, 0] > test.x[:, 0, 0]
    assert (is_rising == test.y).all()
    assert "tensorflow" not in sys.modules


def test_tfds_reads_one_pixel_per_step_with_nested_regression_label(tmp_path):
    splits, class_count = datasets.tfds(
        "tiny_ramps", input="image", label="metadata/slope", data_dir=tmp_path, features=1
    )
    assert splits.test.x.shape == (10, 12, 1)
    assert class_count is None
    assert set(splits.test.y) == {-0.5, 0.5}


@pytest.mark.parametrize("input_key", ["unknown", "metadata/text", "metadata"])
def test_tfds_rejects_missing_or_non_numeric_feature(input_key, tmp_path):
    with pytest.raises(DataError, match=f"got '{input_key}'; tiny_ramps has"):
        datasets.tfds("tiny_ramps", input_key, data_dir=tmp_path)


def test_tfds_reports_http_status_of_failed_download(server, tmp_path, monkeypatch):
    serve_tiny_mnist(server, monkeypatch)
    (server.directory / "t10k-labels-idx1-ubyte.gz").unlink()
    with pytest.raises(DataError, match="HTTP code: 404"):
        datasets.tfds("mnist", data_dir=tmp_path)


@pytest.mark.parametrize(
    "call_tensorflow",
    [
        lambda: lazy_imports_utils.tensorflow.constant(0),
        lambda: lazy_imports_utils.tensorflow.io.decode_raw(b"", "uint8"),
        lambda: tfds.features.Image(encoding_format="jpeg").encode_example(RGB_IMAGE),
        lambda: tfds.features.Image(dtype=np.uint16).encode_example(np.uint16(RGB_IMAGE)),
    ],
    ids=["operation", "io-operation", "jpeg", "16-bit-png"],
)
def test_tfds_reports_builder_that_needs_tensorflow(call_tensorflow, tmp_path, monkeypatch):
    monkeypatch.setattr(TinyRamps, "_split_generators", lambda *_: call_tensorflow())
    with pytest.raises(DataError, match=r"tiny_ramps.*builder needs TensorFlow"):
        datasets.tfds("tiny_ramps", data_dir=tmp_path)
