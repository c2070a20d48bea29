"""The word-level and character-level language modeling tasks of the TCN paper."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import tcnjax
from experiments.tasks.base import LoadedTask, Task
from tcnjax import datasets


@dataclass(frozen=True)
class LanguageTask(Task):
    """The base class of next-token prediction tasks. Its defaults are for word-level corpora.

    Attributes:
        load_corpus: A function that loads the corpus from the dataset directory.
        metric: "perplexity" or "bits".
        length: The number of tokens per window.
        context: The number of tokens at the start of a window that are read but not scored.
        embedding: The size of a token's embedding. `None` matches the model's output size.
        tied: Whether the output layer shares its weights with the embedding.
        embedding_dropout: The dropout rate of the embeddings.
    """

    is_generative = True
    load_corpus: ClassVar[Callable[..., tcnjax.Corpus]]
    metric: ClassVar[str] = "perplexity"

    length: int = 80
    context: int = 40
    embedding: int | None = None
    tied: bool = True
    embedding_dropout: float = 0.25

    def make_head(self, model: tcnjax.SequenceModel, vocabulary_size: int) -> tcnjax.Head:
        """Wraps `model` in a `LanguageHead` over `vocabulary_size` tokens."""
        return tcnjax.LanguageHead(
            model,
            vocabulary_size,
            embedding=self.embedding,
            tied=self.tied,
            judged_by=self.metric,
            embedding_dropout=self.embedding_dropout,
            context=self.context,
        )

    def make_splits(self, corpus: tcnjax.Corpus) -> tcnjax.Splits:
        """Returns overlapping windows of `corpus` in which every token is scored once."""
        return corpus.windows(self.length, self.context)

    def load(self, data_directory: Path | None, seed: int) -> LoadedTask:
        """Loads the corpus, and labels the run with whether the corpus is partial."""
        corpus = self.load_corpus(data_directory)
        return LoadedTask(
            self.make_splits(corpus),
            partial(self.make_head, vocabulary_size=len(corpus.vocabulary)),
            labels={"partial": corpus.is_partial},
            corpus=corpus,
        )


class PTBWordTask(LanguageTask):
    """Word-level language modeling on the Penn Treebank."""

    description = "predict the next word of the Penn Treebank"
    load_corpus = staticmethod(datasets.ptb_word)


class WikiText103Task(LanguageTask):
    """Word-level language modeling on WikiText-103."""

    description = "predict the next word of WikiText-103"
    load_corpus = staticmethod(datasets.wikitext103)


class LambadaTask(LanguageTask):
    """Prediction of the last word of LAMBADA's passages."""

    description = "predict the last word of a passage, after training on novels"
    load_corpus = staticmethod(datasets.lambada)

    def make_splits(self, corpus: tcnjax.Corpus) -> tcnjax.Splits:
        """Returns splits whose validation and test sets score only each passage's last word."""
        return corpus.last_words(self.length, self.context)


@dataclass(frozen=True)
class CharacterTask(LanguageTask):
    """The base class of character-level tasks, whose metric is bits per character."""

    metric = "bits"

    length: int = 400
    context: int = 80
    embedding: int | None = 100
    embedding_dropout: float = 0.1


class PTBCharacterTask(CharacterTask):
    """Character-level language modeling on the Penn Treebank."""

    description = "predict the next character of the Penn Treebank"
    load_corpus = staticmethod(datasets.ptb_char)


class Text8Task(CharacterTask):
    """Character-level language modeling on text8."""

    description = "predict the next character of text8"
    load_corpus = staticmethod(datasets.text8)
