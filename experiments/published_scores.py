"""The test scores in table 1 of the TCN paper (Bai, Kolter and Koltun, 2018), and our targets."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class ReferenceScores:
    """The scores that our results on one task are compared with. Accuracies are fractions.

    Attributes:
        title: The task's label in docs/papers.md.
        published: The paper's test score for each model name.
        target: This project's goal for its own presets, which the tables call the aim.
    """

    title: str
    published: Mapping[str, float]
    target: float | None = None


SEQUENCE_TASK_SCORES = {
    "smnist": ReferenceScores(
        "Sequential MNIST, %",
        {"tcn": 0.990, "lstm": 0.872, "gru": 0.962, "rnn": 0.215},
        target=0.995,
    ),
    "pmnist": ReferenceScores(
        "Permuted MNIST, %",
        {"tcn": 0.972, "lstm": 0.857, "gru": 0.873, "rnn": 0.253},
        target=0.985,
    ),
    "adding": ReferenceScores(
        "Adding, T=600, MSE",
        {"tcn": 5.8e-5, "lstm": 0.164, "gru": 5.3e-5, "rnn": 0.177},
        target=1e-5,
    ),
    "copy": ReferenceScores(
        "Copy, T=1,000, loss",
        {"tcn": 3.5e-5, "lstm": 0.0204, "gru": 0.0197, "rnn": 0.0202, "eurnn": 0.011},
        target=1e-5,
    ),
    "jsb": ReferenceScores(
        "JSB Chorales, NLL", {"tcn": 8.10, "lstm": 8.45, "gru": 8.43, "rnn": 8.91}, target=8.00
    ),
    "nottingham": ReferenceScores(
        "Nottingham, NLL", {"tcn": 3.07, "lstm": 3.29, "gru": 3.46, "rnn": 4.05}, target=2.95
    ),
}
LANGUAGE_TASK_SCORES = {
    "ptb_word": ReferenceScores("Word PTB, perplexity", {"tcn": 88.68, "lstm": 78.93}, target=125),
    "ptb_char": ReferenceScores(
        "Character PTB, bits per character", {"tcn": 1.31, "lstm": 1.36}, target=1.55
    ),
    "wikitext103": ReferenceScores("WikiText-103, perplexity", {"tcn": 45.19, "lstm": 48.4}),
    "lambada": ReferenceScores("LAMBADA, perplexity", {"tcn": 1279, "lstm": 4186}),
    "text8": ReferenceScores("text8, bits per character", {"tcn": 1.45, "lstm": 1.50}),
}
LTRNN_SFM_TARGET_ACCURACIES = {"digits": 0.99, "har": 0.95}
