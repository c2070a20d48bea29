"""Tests for sequential MNIST, its file format and its augmentation."""

import gzip
import struct

import numpy as np
import pytest

from tcnjax import DataError, datasets
from tcnjax.datasets.mnist import read_idx

IDX_CONTENT = struct.pack(">3I", 0x0802, 2, 3) + bytes(range(6))
"""An uncompressed IDX file with an array of shape (2, 3)."""
PIXEL_PERMUTATION = np.random.RandomState(0).permutation(784)


def test_read_idx_returns_array(tmp_path):
    path = tmp_path / "array.gz"
    path.write_bytes(gzip.compress(IDX_CONTENT))
    assert read_idx(path, (2, 3)).tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"", id="empty"),
        pytest.param(b"<html>", id="not-gzip"),
        pytest.param(gzip.compress(IDX_CONTENT, mtime=0)[:-9], id="truncated-gzip"),
        pytest.param(gzip.compress(IDX_CONTENT[:-1], mtime=0), id="truncated-array"),
        pytest.param(gzip.compress(IDX_CONTENT[::-1], mtime=0), id="wrong-header"),
    ],
)
def test_read_idx_reports_corrupt_file(tmp_path, content):
    path = tmp_path / "array.gz"
    path.write_bytes(content)
    with pytest.raises(DataError, match=r"array\.gz.*delete it"):
        read_idx(path, (2, 3))


def test_mnist_is_standardized_and_has_fixed_permutation(data_dir):
    splits = datasets.mnist(data_dir)
    assert [split.x.shape for split in splits] == [
        (example_count, 784, 1) for example_count in (55_000, 5000, 10_000)
    ]
    assert (splits.train.x.mean(), splits.train.x.std()) == pytest.approx((0, 1), abs=0.01)
    assert splits.test.y[:5].tolist() == [7, 2, 1, 0, 4]

    permuted_splits = datasets.mnist(data_dir, permuted=True)
    for split, permuted_split in zip(splits, permuted_splits, strict=True):
        np.testing.assert_array_equal(split.x[:9, PIXEL_PERMUTATION], permuted_split.x[:9])


@pytest.mark.parametrize("permuted", [False, True])
def test_distort_mnist_shifts_centroid_by_about_one_pixel(permuted):
    pixel_order = PIXEL_PERMUTATION if permuted else np.arange(784)
    background = -0.1307 / 0.3081
    image = np.zeros((28, 28))
    image[8:13, 16:21] = 3  # A square centered at row 10, column 18.
    x = np.tile((image + background).ravel()[pixel_order][None, :, None], (200, 1, 1))

    distorted_x, _ = datasets.distort_mnist(x, None, np.random.default_rng(0), permuted)

    intensities = distorted_x[:, pixel_order.argsort(), 0] - background
    pixel_coordinates = np.indices((28, 28)).reshape(2, -1).T
    centroids = intensities @ pixel_coordinates / intensities.sum(1, keepdims=True)
    assert centroids.mean(0) == pytest.approx([10, 18], abs=0.3)
    assert (abs(centroids.std(0) - 1) < 0.3).all()
