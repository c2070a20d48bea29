"""The task for any dataset of tensorflow-datasets."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import tcnjax
from experiments.tasks.base import LoadedTask, Task
from experiments.tasks.heads import make_class_head_factory
from tcnjax import datasets


@dataclass(frozen=True)
class TFDSTask(Task):
    """Classification or regression on a dataset of tensorflow-datasets.

    Attributes:
        name: The name of the dataset.
        input: The name of the input feature. `None` uses the dataset's supervised keys.
        label: The name of the target feature. `None` uses the dataset's supervised keys.
        step_size: The number of input values per step. `None` treats the first axis as time.
    """

    description = "a dataset of tensorflow-datasets; --input and --label name its features"

    name: str = ""
    input: str | None = None
    label: str | None = None
    step_size: int | None = None

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Loads the dataset, with a `ClassHead` for class labels and a `ValueHead` otherwise."""
        splits, class_count = datasets.tfds(
            self.name, self.input, self.label, data_directory, self.step_size
        )
        if class_count:
            return LoadedTask(splits, make_class_head_factory(class_count))
        assert isinstance(splits.train, tcnjax.Examples)
        return LoadedTask(splits, partial(tcnjax.ValueHead, outputs=splits.train.y[0].size))
