"""Small datasets that tensorflow-datasets can prepare without internet access."""

import gzip

import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.image_classification import mnist

MNIST_IMAGES = np.random.default_rng(0).integers(0, 256, (20, 28, 28), np.uint8)
MNIST_LABELS = np.arange(20, dtype=np.uint8) % 10


class TinyRamps(tfds.core.GeneratorBasedBuilder):
    """Rising and falling ramps of 3 to 7 steps. Importing the class registers its `name`."""

    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = {
            "ramp": tfds.features.Tensor(shape=(None, 2), dtype=np.float32),
            "image": tfds.features.Image(shape=(4, 3, 1)),
            "metadata": {"slope": np.float32, "text": tfds.features.Text()},
            "is_rising": tfds.features.ClassLabel(num_classes=2),
        }
        return self.dataset_info_from_configs(
            features=tfds.features.FeaturesDict(features), supervised_keys=("ramp", "is_rising")
        )

    def _split_generators(self, download_manager):
        return {"train": self._generate_examples(80), "test": self._generate_examples(10)}

    def _generate_examples(self, example_count):
        for index in range(example_count):
            slope = index % 2 - 0.5
            record = {
                "ramp": np.outer(np.arange(3 + index % 5), [slope, 0]).astype(np.float32),
                "image": np.full((4, 3, 1), index, np.uint8),
                "metadata": {"slope": slope, "text": "up"},
                "is_rising": index % 2,
            }
            yield index, record


def serve_tiny_mnist(server, monkeypatch):
    """Points the library's MNIST builder at `server`, with 20 training and 10 test images."""
    monkeypatch.setattr(mnist.MNIST, "URL", server.url)
    for split_name, file_prefix, example_count in (("TRAIN", "train", 20), ("TEST", "t10k", 10)):
        monkeypatch.setattr(mnist, f"_{split_name}_EXAMPLES", example_count)
        for array_name, header_size, array in (
            ("images-idx3", 16, MNIST_IMAGES),
            ("labels-idx1", 8, MNIST_LABELS),
        ):
            content = gzip.compress(bytes(header_size) + array[:example_count].tobytes())
            (server.directory / f"{file_prefix}-{array_name}-ubyte.gz").write_bytes(content)
