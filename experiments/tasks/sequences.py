"""The synthetic, MNIST and polyphonic music tasks of the TCN paper."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import tcnjax
from experiments.tasks.base import LoadedTask, Task
from experiments.tasks.heads import CopyHead, make_class_head_factory, make_music_head
from tcnjax import datasets
from tcnjax.validation import check_count


@dataclass(frozen=True)
class AddingTask(Task):
    """The adding problem.

    Attributes:
        length: The number of steps per sequence.
        examples: The number of training examples.
    """

    description = "predict the sum of two marked values; needs no download"

    length: int = 600
    examples: int = 50_000

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Generates the data, which is the same for every seed."""
        splits = datasets.adding(self.length, self.examples)
        return LoadedTask(splits, tcnjax.ValueHead, augment=datasets.move_marks)


@dataclass(frozen=True)
class CopyTask(Task):
    """The copy memory task.

    Attributes:
        length: The delay T between the digits and their recall. Sequences have T + 20 steps.
        examples: The number of training examples.
    """

    description = "repeat ten digits after a long delay; needs no download"

    length: int = 1000
    examples: int = 10_000

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Generates the data, which is the same for every seed."""
        return LoadedTask(datasets.copy(self.length, self.examples), CopyHead)


class SequentialMNISTTask(Task):
    """MNIST classification from a sequence of 784 pixels."""

    description = "classify MNIST images, one pixel per step"
    is_permuted = False

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Loads MNIST. The augmentation distorts each image before any permutation."""
        return LoadedTask(
            datasets.mnist(data_directory, self.is_permuted),
            make_class_head_factory(class_count=10),
            augment=partial(datasets.distort_mnist, permuted=self.is_permuted),
        )


class PermutedMNISTTask(SequentialMNISTTask):
    """Sequential MNIST with the same random permutation applied to every image's pixels."""

    description = "classify MNIST images, one pixel per step in a fixed random order"
    is_permuted = True


@dataclass(frozen=True)
class JSBTask(Task):
    """Next-frame prediction on the piano rolls of the JSB Chorales.

    Attributes:
        semitones: The largest transposition that `--augment` applies.
    """

    description = "predict the next frame of Bach chorales"
    is_generative = True
    load_splits = staticmethod(datasets.jsb)

    semitones: int = 6

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Loads the piano rolls. The augmentation transposes each piece."""
        check_count("semitones", self.semitones, minimum=0)
        return LoadedTask(
            self.load_splits(data_directory),
            make_music_head,
            augment=partial(datasets.transpose, semitones=self.semitones),
        )


class NottinghamTask(JSBTask):
    """Next-frame prediction on the piano rolls of the Nottingham folk tunes."""

    description = "predict the next frame of folk tunes"
    load_splits = staticmethod(datasets.nottingham)
