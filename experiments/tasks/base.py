"""The interface of a task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import tcnjax
from experiments.tasks.heads import HeadFactory
from tcnjax.training.data_loader import AugmentFunction


@dataclass(frozen=True)
class LoadedTask:
    """The data of a task, and what is needed to train a model on it.

    Attributes:
        splits: The training, validation and test sets.
        make_head: A function that wraps a model in the task's head.
        augment: The data augmentation that `--augment` enables, if the task has one.
        labels: Additional entries for the run's `result.json`.
        corpus: The tokenized text of a language task.
    """

    splits: tcnjax.Splits
    make_head: HeadFactory
    augment: AugmentFunction | None = None
    labels: Mapping[str, object] = field(default_factory=dict)
    corpus: tcnjax.Corpus | None = None


@dataclass(frozen=True)
class Task(ABC):
    """The base class of tasks.

    Each dataclass field of a subclass is a command-line flag, and is stored in run directories.

    Attributes:
        description: The task's line in the output of `--list`.
        is_generative: Whether the head predicts its next input, which `--generate` requires.
    """

    description: ClassVar[str]
    is_generative: ClassVar[bool] = False

    @abstractmethod
    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Loads or generates the task's data.

        Args:
            data_directory: The dataset directory, or `None` for the default.
            seed: The seed of the split, for datasets without a fixed validation set.
        """
