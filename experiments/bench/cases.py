"""The benchmark's workloads: the papers' models at the papers' sizes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

import tcnjax
from experiments.presets import find_preset
from tcnjax.models.registry import get_model_spec

StepFunction = Callable[[], ArrayLike]
"""Runs a workload once, blocks until it finishes, and returns an array that depends on it."""


@dataclass(frozen=True)
class BenchmarkCase:
    """One workload, which is one row of a table.

    Attributes:
        model: The tcnjax model.
        batch_size: The number of sequences per batch.
        length: The number of time steps per sequence.
        input_features: The number of input features per time step.
        readout: The output layer and its loss. "class" and "value" predict at the last step, and
            "softmax" and "sigmoid" at every step. "tokens" is a language model with tied weights.
            "none" has no output layer, and its loss is the mean square of the model's output.
        output_features: The number of classes, values or tokens.
        context: The number of leading time steps that are not scored.
        mode: "train" is the forward pass, the backward pass and an Adam update. "infer" is the
            forward pass, and "stream" is one streaming step.
        peer_model: The model that the PyTorch implementation runs, if it is not `model`.
    """

    model: tcnjax.SequenceModel
    batch_size: int
    length: int
    input_features: int = 1
    readout: Literal["class", "value", "softmax", "sigmoid", "tokens", "none"] = "class"
    output_features: int = 10
    context: int = 0
    mode: Literal["train", "infer", "stream"] = "train"
    peer_model: tcnjax.SequenceModel | None = None

    @property
    def is_per_step(self) -> bool:
        """Whether there is a prediction at every time step, instead of one per sequence."""
        return self.readout not in ("class", "value")

    @property
    def loss(self) -> str:
        """The name of the loss function: "softmax", "squared", "sigmoid" or "none"."""
        losses = {"class": "softmax", "tokens": "softmax", "value": "squared"}
        return losses.get(self.readout, self.readout)

    def make_batch(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns seeded random inputs, and targets for the scored time steps."""
        rng = np.random.default_rng(0)
        shape = (self.batch_size, self.length)
        x: np.ndarray = rng.standard_normal((*shape, self.input_features), np.float32)
        if self.readout == "tokens":
            x = rng.integers(self.output_features, size=shape, dtype=np.int32)
        scored_length = self.length - self.context
        target_shape = (self.batch_size, scored_length) if self.is_per_step else (self.batch_size,)
        if self.loss == "softmax":
            return x, rng.integers(self.output_features, size=target_shape, dtype=np.int32)
        return x, rng.random((*target_shape, self.output_features), np.float32).round()

    def replace_sizes(
        self, batch_size: int | None, length: int | None, features: int | None
    ) -> Self:
        """Returns a copy with the sizes that are not `None`, and `context` scaled with `length`."""
        model, length = self.model, length or self.length
        if features:
            spec = get_model_spec(model)
            model = model.clone(**spec.get_size_settings(features, spec.count_layers(model)))
        return replace(
            self,
            model=model,
            batch_size=batch_size or self.batch_size,
            length=length,
            context=self.context * length // self.length,
        )


def make_adding_case(model_name: str) -> BenchmarkCase:
    """Returns the training step of the `paper` preset of `model_name` on the adding problem."""
    preset = find_preset("paper", "adding", model_name)
    return BenchmarkCase(
        preset.model,
        batch_size=preset.train_settings.batch_size,
        length=600,
        input_features=2,
        readout="value",
        output_features=1,
    )


def _make_mnist_case(model_name: str) -> BenchmarkCase:
    return BenchmarkCase(
        find_preset("paper", "smnist", model_name).model, batch_size=64, length=784
    )


def _get_paper_tcn(task: str) -> tcnjax.SequenceModel:
    return find_preset("paper", task, "tcn").model


_MNIST_CASE = _make_mnist_case("tcn")
_ADDING_CASE = make_adding_case("tcn")
_WORD_CASE = BenchmarkCase(
    _get_paper_tcn("ptb_word"),
    batch_size=16,
    length=80,
    input_features=600,
    readout="tokens",
    output_features=10_000,
    context=40,
)
_CHARACTER_CASE = BenchmarkCase(
    _get_paper_tcn("ptb_char"),
    batch_size=32,
    length=400,
    input_features=100,
    readout="tokens",
    output_features=50,
    context=80,
)
_LTRNN_SFM = tcnjax.LTRNNSFM(features=64, frequencies=8, layers=2)
_INDRNN = tcnjax.IndRNN(features=256)
_LSTM = tcnjax.LSTM(features=256)

ACCELERATOR_CASES = {
    "ltrnn_sfm_4096": BenchmarkCase(_LTRNN_SFM, batch_size=16, length=4096),
    "indrnn_4096": BenchmarkCase(_INDRNN, batch_size=16, length=4096),
    "indrnn_against_lstm": BenchmarkCase(_INDRNN, batch_size=64, length=1024, peer_model=_LSTM),
    # The 32 x 8 complex states match the LSTM's 256 cell states and 256 hidden states in size.
    "ltrnn_sfm_against_lstm": BenchmarkCase(
        tcnjax.LTRNNSFM(features=32, frequencies=8), batch_size=64, length=1024, peer_model=_LSTM
    ),
}
"""The cases that the tables "peers" and "extras" skip on a CPU."""

CASES = {
    "tcn_mnist": _MNIST_CASE,
    "tcn_adding": _ADDING_CASE,
    "tcn_mnist_infer": replace(_MNIST_CASE, mode="infer"),
    "tcn_adding_infer": replace(_ADDING_CASE, mode="infer"),
    # A sequence of the copy task has a delay of 1,000 steps, plus 20 steps.
    "tcn_copy": BenchmarkCase(
        _get_paper_tcn("copy"), batch_size=32, length=1020, readout="softmax"
    ),
    "tcn_jsb": BenchmarkCase(
        _get_paper_tcn("jsb"),
        batch_size=1,
        length=60,
        input_features=88,
        readout="sigmoid",
        output_features=88,
    ),
    "tcn_words": _WORD_CASE,
    "tcn_characters": _CHARACTER_CASE,
    # A "bare" case has no embedding and no output layer.
    "tcn_words_bare": replace(_WORD_CASE, readout="none", output_features=1, context=0),
    "tcn_characters_bare": replace(_CHARACTER_CASE, readout="none", output_features=1, context=0),
    "tcn_stream": replace(_MNIST_CASE, batch_size=1, length=1, mode="stream"),
    "ltrnn_sfm_128": BenchmarkCase(
        _LTRNN_SFM, batch_size=64, length=128, input_features=9, output_features=6
    ),
    "ltrnn_sfm_784": BenchmarkCase(_LTRNN_SFM, batch_size=64, length=784),
    **{name: _make_mnist_case(name) for name in tcnjax.MODELS if name not in ("tcn", "ltrnn_sfm")},
    **ACCELERATOR_CASES,
}
