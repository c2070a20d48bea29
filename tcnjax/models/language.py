"""A language-modeling head whose loss has bounded memory for any vocabulary size."""

import math

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PyTree

from tcnjax.models.heads import TokenHead
from tcnjax.models.losses import Scores
from tcnjax.models.typing import LengthsLike
from tcnjax.ops.softmax import compute_log_partition
from tcnjax.validation import check_choice, check_fraction

_MAX_LOG_PERPLEXITY = 700
"""The upper limit of the argument of `math.exp`, which overflows above about 709."""

_METRICS_FROM_NATS = {
    "perplexity": lambda nats: math.exp(min(nats, _MAX_LOG_PERPLEXITY)),
    "bits": lambda nats: nats / math.log(2),
}
"""For each value of `judged_by`, the function that converts a mean cross-entropy in nats."""


class LanguageHead(TokenHead):
    """A `TokenHead` that computes its loss over one block of the vocabulary at a time.

    Attributes:
        model: The sequence model, which receives the token embeddings.
        outputs: The vocabulary size.
        loss: Must be "softmax".
        embedding: The embedding size. None uses `model.output_features`.
        tied: Whether the output layer reuses the embedding matrix.
        judged_by: The metric: "perplexity", or "bits" for bits per token.
        embedding_dropout: The fraction of the input embeddings' elements dropped in training.
        context: The number of leading steps that are read but not predicted.
    """

    judged_by: str = "perplexity"
    embedding_dropout: float = 0.0

    def __post_init__(self) -> None:
        check_choice("judged_by", self.judged_by, _METRICS_FROM_NATS)
        check_choice("loss", self.loss, ["softmax"])
        check_fraction("embedding_dropout", self.embedding_dropout)
        super().__post_init__()

    def encode(self, x: ArrayLike, lengths: LengthsLike, train: bool = False) -> Array:
        """Returns the embeddings of the tokens `x`, with dropout if `train` is set."""
        embeddings = super().encode(x, lengths)
        if not (train and self.embedding_dropout):
            return embeddings
        keep_rate = 1 - self.embedding_dropout
        keep_mask = jax.random.bernoulli(self.make_rng("dropout"), keep_rate, embeddings.shape)
        return embeddings * keep_mask / keep_rate

    def score(
        self,
        x: ArrayLike,
        targets: Array,
        lengths: LengthsLike,
        train: bool,
        smoothing: float,
        **extra_inputs: PyTree,
    ) -> Scores:
        """Computes the cross-entropy of each target token without storing all logits.

        Args:
            x: Tokens of shape `[batch, time]`.
            targets: Target tokens of shape `[batch, time - context]`.
            lengths: The number of unpadded steps in each row, or None.
            train: Whether to run the model in training mode.
            smoothing: The label smoothing fraction.
            **extra_inputs: Ignored.

        Returns:
            The "loss" in nats, with the shape of `targets`.
        """
        y = self.model(self.encode(x, lengths, train), lengths, train=train, context=self.context)
        chex.assert_equal_shape_prefix([y, targets], 2)
        weights, bias = self._get_output_weights()
        flat_y = y.reshape(-1, y.shape[-1]).astype(self.model.dtype or jnp.float32)
        target_weights, target_bias = weights[targets], bias[targets]
        if smoothing:  # Logits are linear in the weights, so the mean weights give the mean logit.
            target_weights += smoothing * (weights.mean(0)[None, None] - target_weights)
            target_bias += smoothing * (bias.mean() - target_bias)
        log_partition = compute_log_partition(flat_y, weights, bias).reshape(targets.shape)
        return {"loss": log_partition - (y * target_weights).sum(-1) - target_bias}

    @property
    def metric(self) -> str:
        """The value of `judged_by`."""
        return self.judged_by

    @property
    def score_names(self) -> tuple[str, ...]:
        """Only "loss", because the metric is derived from the mean loss."""
        return ("loss",)

    @nn.nowrap
    def summarize_scores(self, means: dict[str, float]) -> dict[str, float]:
        """Returns `means` with the perplexity or the bits per token added."""
        return means | {self.judged_by: _METRICS_FROM_NATS[self.judged_by](means["loss"])}

    def _get_output_weights(
        self,
    ) -> tuple[Float[Array, "outputs features"], Float[Array, " outputs"]]:
        if self.tied:
            return self.embed.embedding, self.bias
        readout = self.variables["params"]["readout"]
        return readout["kernel"].T, readout["bias"]
