"""Heads, which combine a sequence model with an output layer and a loss function."""

from collections.abc import Callable
from dataclasses import field
from typing import ClassVar, TypeVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PyTree

from tcnjax.errors import DataError, SettingsError
from tcnjax.models.base import SequenceModel
from tcnjax.models.input_validation import check_indices, convert_lengths
from tcnjax.models.losses import LOSSES, Scores, check_target_shape, check_target_values
from tcnjax.models.typing import LengthsLike, ModelState, Outputs
from tcnjax.ops import softmax
from tcnjax.ops.linear import matmul_to_float32
from tcnjax.ops.masks import make_step_mask, mask_padding
from tcnjax.typing import AnyArray, Params
from tcnjax.validation import check_choice, check_count

ArrayT = TypeVar("ArrayT", np.ndarray, jax.Array)


class Head(nn.Module):
    """Base class of the heads: a model followed by a dense output layer, and a loss function.

    A head is called with the same arguments as its model.

    Attributes:
        model: The sequence model.
        outputs: The number of classes, values or tokens.
        loss: "softmax" is the cross-entropy with integer labels. "squared" is the squared error,
            averaged over the outputs. "sigmoid" is the binary cross-entropy of independent
            outputs, summed over them.
    """

    model: SequenceModel
    outputs: int
    loss: str

    per_step: ClassVar[bool] = False
    """Whether the head makes one prediction per step instead of one per sequence."""

    def __post_init__(self) -> None:
        check_count("outputs", self.outputs)
        check_choice("loss", self.loss, LOSSES)
        super().__post_init__()

    def setup(self) -> None:
        """Creates the output layer, `readout`."""
        self.readout = nn.Dense(self.outputs, dot_general=_make_readout_dot_general(self.model))

    def __call__(self, x: ArrayLike, lengths: LengthsLike = None, train: bool = False) -> Array:
        """Computes one prediction per sequence, from the model's last output.

        Args:
            x: Inputs of shape `[batch, time, features]`.
            lengths: The number of unpadded steps in each row. None means that no row is padded.
            train: Whether to run the model in training mode.

        Returns:
            Logits or values of shape `[batch, outputs]`.

        Raises:
            DataError: If `x`, `lengths` or the variables are invalid for the model.
        """
        return self.decode(self.model.last(self.encode(x, lengths, train), lengths, train=train))

    def initial_state(self, x: ArrayLike) -> ModelState:
        """Returns the state of a new stream.

        Args:
            x: A sample chunk of inputs, which determines the batch size.

        Returns:
            A pytree of zeros to pass to `stream`.

        Raises:
            DataError: If `x` is invalid for this head.
            SettingsError: If the model is not causal.
        """
        return self.model.initial_state(self.encode(x, None))

    def stream(
        self,
        x: ArrayLike,
        state: ModelState = None,
        lengths: LengthsLike = None,
        train: bool = False,
    ) -> tuple[Outputs, ModelState]:
        """Computes the prediction after each step of the next chunk of a stream.

        Args:
            x: A chunk of inputs, with any number of steps.
            state: The state after the previous chunk. None starts a new stream.
            lengths: The number of steps by which each row advances. None means all of `x`.
            train: Whether to run the model in training mode.

        Returns:
            The predictions, of shape `[batch, time, outputs]`, and the next state.

        Raises:
            DataError: If `x`, `state`, `lengths` or the variables are invalid for the model.
            SettingsError: If the model is not causal.
        """
        y, state = self.model.stream(self.encode(x, lengths, train), state, lengths, train=train)
        return self._decode_steps(y, lengths, y.shape[1]), state

    def score(
        self,
        x: ArrayLike,
        targets: Array,
        lengths: LengthsLike,
        train: bool,
        smoothing: float,
        **extra_inputs: PyTree,
    ) -> Scores:
        """Computes the predictions for a batch and returns their `scores`. The trainer calls this.

        Args:
            x: The inputs of `__call__`.
            targets: One target per prediction.
            lengths: The number of unpadded steps in each row, or None.
            train: Whether to run the model in training mode.
            smoothing: The label smoothing fraction of the softmax loss.
            **extra_inputs: Additional keyword arguments of a subclass's `__call__`.

        Returns:
            An array for each of `score_names`, with one value per prediction.
        """
        outputs = self(x, lengths, train=train, **extra_inputs)
        scores = self.scores(outputs, targets)
        if smoothing:
            uniform_target_loss = -jax.nn.log_softmax(outputs).mean(-1)
            scores["loss"] += smoothing * (uniform_target_loss - scores["loss"])
        return scores

    def encode(self, x: ArrayLike, lengths: LengthsLike, train: bool = False) -> ArrayLike:
        """Maps the arguments of `__call__` to the model's inputs. The default returns `x`."""
        return x

    def decode(self, y: Float[Array, "... features"]) -> Float[Array, "... outputs"]:
        """Maps the model's outputs `y` to float32 predictions."""
        return self.readout(y)

    @property
    def metric(self) -> str:
        """The key of `summarize_scores` that is used for model selection and reporting."""
        return LOSSES[self.loss].metric

    @property
    def score_names(self) -> tuple[str, ...]:
        """The keys of the result of `score`."""
        return "loss", self.metric

    @nn.nowrap
    def summarize_scores(self, means: dict[str, float]) -> dict[str, float]:
        """Returns `means`, the scores averaged over a dataset, and metrics derived from them."""
        return means

    @nn.nowrap
    def scores(self, outputs: Float[Array, "*predictions outputs"], targets: Array) -> Scores:
        """Computes the loss and the metric of each prediction.

        Args:
            outputs: The result of `__call__`.
            targets: One target per prediction.

        Returns:
            The "loss" and `metric`, each with the shape of `outputs` without its last axis.
        """
        return LOSSES[self.loss].compute_scores(outputs, targets)

    @nn.nowrap
    def select_scored_steps(self, steps: ArrayT) -> ArrayT:
        """Returns the slice of a `[batch, time, ...]` array that a per-step head predicts."""
        return steps

    @nn.nowrap
    def constrain(self, params: Params) -> Params:
        """Projects the model's parameters onto their allowed range.

        Args:
            params: The head's "params" collection.

        Returns:
            The collection with `model.constrain` applied to its "model" entry.
        """
        return {**params, "model": self.model.constrain(params["model"])}

    @nn.nowrap
    def check_examples(self, x: np.ndarray, y: np.ndarray, step_mask: np.ndarray) -> None:
        """Validates a dataset for this head.

        Args:
            x: The inputs of all examples.
            y: Their targets.
            step_mask: A boolean array of shape `[example, time]` that is False at padded steps.

        Raises:
            DataError: If `x` or `y` has an invalid shape, dtype or value, or no step is scored.
        """
        self._check_inputs(x, step_mask)
        prediction_shape = x.shape[:2] if self.per_step else x.shape[:1]
        check_target_shape(self.loss, y, prediction_shape, self.outputs)
        if self.per_step:
            y = self.select_scored_steps(y)[self.select_scored_steps(step_mask)]
            if step_mask.any() and not y.size:
                raise DataError(
                    "no sequence is longer than the head's context of "
                    f"{getattr(self, 'context', 0)} steps, so no step would be scored; "
                    "reduce `context`"
                )
        check_target_values(self.loss, y, self.outputs)

    @nn.nowrap
    def _check_inputs(self, x: np.ndarray, step_mask: np.ndarray) -> None:
        if x.ndim != 3 or x.dtype.kind != "f":
            raise DataError(
                f"x must be floating-point with shape [example, time, features], got {x.dtype} of "
                f"shape {x.shape}; x[..., None] adds the feature axis to univariate series"
            )

    def _decode_steps(self, y: Outputs, lengths: LengthsLike, step_count: int) -> Outputs:
        """Decodes `y`, the outputs of the last of `step_count` steps, and masks the padding."""
        lengths = convert_lengths(lengths, len(y), step_count)
        step_mask = None
        if lengths is not None:
            step_mask = make_step_mask(lengths, step_count)[:, step_count - y.shape[1] :]
        return mask_padding(self.decode(y), step_mask)


class ClassHead(Head):
    """Classifies each sequence, with logits of shape `[batch, outputs]`.

    It calls the model's `last` method, which costs less than computing every output.

    Attributes:
        model: The sequence model.
        outputs: The number of classes.
        loss: "softmax" for one label per sequence, or another loss of `Head`.

    Example:
        >>> import jax, numpy as np, tcnjax
        >>> head, x = tcnjax.ClassHead(tcnjax.TCN(channels=(8,)), 5), np.ones((2, 10, 3))
        >>> head.apply(head.init(jax.random.key(0), x), x).shape
        (2, 5)
    """

    loss: str = "softmax"


class ValueHead(Head):
    """Predicts values of shape `[batch, outputs]` for each sequence.

    It calls the model's `last` method, which costs less than computing every output.

    Attributes:
        model: The sequence model.
        outputs: The number of values per sequence.
        loss: "squared" for regression, or another loss of `Head`.
    """

    outputs: int = 1
    loss: str = "squared"


class StepHead(Head):
    """Makes a prediction at every step.

    Attributes:
        model: The sequence model.
        outputs: The number of values or classes per step.
        loss: "squared" for regression, or another loss of `Head`.
        context: The number of leading steps that are read but not predicted, as in overlapping
            windows. Computation that only their outputs require is skipped.
    """

    loss: str = "squared"
    context: int = field(default=0, kw_only=True)

    per_step: ClassVar[bool] = True

    def __call__(self, x: ArrayLike, lengths: LengthsLike = None, train: bool = False) -> Outputs:
        """Computes the prediction at every step after the first `context`.

        Args:
            x: Inputs whose leading axes are `[batch, time]`.
            lengths: The number of unpadded steps in each row. None means that no row is padded.
            train: Whether to run the model in training mode.

        Returns:
            Logits or values of shape `[batch, time - context, outputs]`, zero at padded steps.

        Raises:
            DataError: If `x`, `lengths` or the variables are invalid for the model.
        """
        y = self.model(self.encode(x, lengths, train), lengths, train=train, context=self.context)
        return self._decode_steps(y, lengths, np.shape(x)[1])

    @nn.nowrap
    def select_scored_steps(self, steps: ArrayT) -> ArrayT:
        """Returns a `[batch, time, ...]` array without its first `context` steps."""
        return steps[:, self.context :]


class TokenHead(StepHead):
    """Maps integer tokens of shape `[batch, time]` to logits over the vocabulary at every step.

    Attributes:
        model: The sequence model, which receives the token embeddings.
        outputs: The vocabulary size.
        loss: "softmax" for one target token per step, or another loss of `Head`.
        embedding: The embedding size. None uses `model.output_features`.
        tied: Whether the output layer reuses the embedding matrix. The embedding size must then
            equal `model.output_features`.
        context: The number of leading steps that are read but not predicted.
    """

    loss: str = "softmax"
    embedding: int | None = None
    tied: bool = False

    def setup(self) -> None:
        """Creates the embedding, and the output layer or, if `tied` is set, only its bias."""
        embedding_size = self.embedding or self.model.output_features
        if self.tied and embedding_size != self.model.output_features:
            raise SettingsError(
                f"embedding must equal the model's output width, {self.model.output_features}, "
                f"when `tied` is set; got {embedding_size}"
            )
        self.embed = nn.Embed(self.outputs, embedding_size)
        if self.tied:
            self.bias = self.param("bias", nn.initializers.zeros, (self.outputs,))
        else:
            super().setup()

    def encode(self, x: ArrayLike, lengths: LengthsLike, train: bool = False) -> Array:
        """Returns the embeddings of the tokens `x`."""
        return self.embed(jnp.asarray(self.validate_tokens(x, lengths)))

    @nn.nowrap
    def validate_tokens(self, x: ArrayLike, lengths: LengthsLike) -> AnyArray:
        """Validates the tokens `x`, and returns them with token 0 at the steps past `lengths`.

        Raises:
            DataError: If `x` is not an integer array of shape `[batch, time]`, or if it is concrete
                and an unpadded token is outside the vocabulary.
        """
        tokens = x if isinstance(x, jax.Array) else np.asarray(x)
        if tokens.ndim != 2 or not jnp.issubdtype(tokens.dtype, jnp.integer):
            raise DataError(
                f"tokens must be integers of shape [batch, time], "
                f"got {tokens.dtype} of shape {tokens.shape}"
            )
        lengths = convert_lengths(lengths, *tokens.shape)
        if lengths is not None:
            tokens = jnp.where(make_step_mask(lengths, tokens.shape[1]), tokens, 0)
        if not isinstance(tokens, jax.core.Tracer):
            check_indices("tokens", np.asarray(tokens), self.outputs)
        return tokens

    def decode(self, y: Float[Array, "... features"]) -> Float[Array, "... outputs"]:
        """Maps the model's outputs `y` to float32 logits over the vocabulary."""
        if not self.tied:
            return self.readout(y)
        y = y.astype(self.model.dtype or jnp.float32)
        return softmax.compute_logits(y, self.embed.embedding, self.bias)

    @nn.nowrap
    def _check_inputs(self, x: np.ndarray, step_mask: np.ndarray) -> None:
        if x.ndim != 2:
            raise DataError(f"tokens must have shape [example, time], got {x.shape}")
        check_indices("tokens", x[step_mask], self.outputs)


def _make_readout_dot_general(model: SequenceModel) -> Callable[..., Array]:
    """Returns a `dot_general` for `nn.Dense`, with `model.dtype` operands and a float32 result."""

    def multiply_by_kernel(y: Array, kernel: Array, *_: object, **__: object) -> Array:
        return matmul_to_float32(y.astype(model.dtype or jnp.float32), kernel, axis=0)

    return multiply_by_kernel
