"""The language model run that is stored in tests/fixtures/run-1-corpus."""

import numpy as np

import tcnjax

TOKENS = np.arange(60, dtype=np.int32) % 3
CORPUS = tcnjax.Corpus(("\n", "a", "b"), " ", TOKENS, TOKENS[:20], TOKENS[:30])
WINDOWS = CORPUS.windows(8, 2)


def train_on_corpus(directory, data=WINDOWS, learning_rate=2e-3):
    """Starts or resumes the run in `directory`. The defaults are those of the fixture."""
    return tcnjax.train(
        tcnjax.LanguageHead(tcnjax.TCN((3,)), 3, context=2),
        data,
        tcnjax.TrainSettings(epochs=2, batch_size=5, learning_rate=learning_rate),
        folder=directory,
        labels={"context": 2},  # Format 1 stored only the head's field of this name.
    )
