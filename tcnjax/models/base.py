"""The interface of all sequence models, and the compiled forward pass that implements it."""

import dataclasses
from functools import partial
from typing import Any, Literal, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.core import unfreeze
from jax.typing import DTypeLike
from jaxtyping import Array, ArrayLike, Bool, PRNGKeyArray, PyTree

from tcnjax.errors import DataError, SettingsError
from tcnjax.models.input_validation import check_tree_shapes, convert_inputs, convert_lengths
from tcnjax.models.normalization import init_batch_stats
from tcnjax.models.regularizers import Regularizers
from tcnjax.models.typing import Inputs, LastOutputs, Lengths, LengthsLike, ModelState, Outputs
from tcnjax.ops.masks import make_step_mask, mask_padding
from tcnjax.ops.sharding import wrap_in_auto_sharding
from tcnjax.typing import Params
from tcnjax.validation import check_count, check_fraction

ForwardMode = Literal["sequence", "last", "stream"]
"""The method that a forward pass implements: `__call__`, `last` or `stream`, respectively."""


class SequenceModel(nn.Module, kw_only=True):
    """Base class of the models, which map `[batch, time, features]` to `[batch, time, outputs]`.

    Rows are padded on the right, and `lengths` gives the number of unpadded steps in each row.
    `__call__`, `last` and `stream` compute the same outputs when `train=False`.

    This class validates inputs, masks padding and stores the Flax variables. A subclass implements
    `init_params` and the `compute_*` methods as pure functions of their arguments.

    Attributes:
        norm: "none", "layer" or "batch". In training, batch normalization computes statistics over
            time, so outputs depend on later steps. Use it only with last-step heads.
        dropout: The fraction of activations dropped when `train=True`, which then requires a
            "dropout" random key.
        dtype: "float32" or "bfloat16", for matrix products and outputs. None uses the dtype of the
            input. Parameters and state are always float32 or complex64.
        axis_name: The `pmap` axis over which batch normalization computes its statistics.

    Example:
        >>> import jax, numpy as np, tcnjax
        >>> model, x = tcnjax.TCN(channels=(8,)), np.ones((2, 10, 3))
        >>> variables = model.init(jax.random.key(0), x)
        >>> model.apply(variables, x, lengths=[10, 4], method="last").shape
        (2, 8)
    """

    norm: str = "none"
    dropout: float = 0.0
    dtype: DTypeLike | None = None
    axis_name: str | None = None

    def __post_init__(self) -> None:
        # The model is a static argument of `jax.jit`, so its settings must be hashable.
        for name, value in self.settings.items():
            if isinstance(value, list | range | np.ndarray):
                object.__setattr__(self, name, tuple(np.asarray(value).tolist()))
        self.check_settings()
        super().__post_init__()

    def __call__(
        self, x: ArrayLike, lengths: LengthsLike = None, train: bool = False, context: int = 0
    ) -> Outputs:
        """Computes the output at every step.

        Args:
            x: Floating-point inputs of shape `[batch, time, features]`.
            lengths: The number of unpadded steps in each row. None means that no row is padded.
            train: Whether to apply dropout and to normalize with the statistics of the batch.
            context: The number of leading steps whose outputs are omitted.

        Returns:
            An array of shape `[batch, time - context, output_features]`, zero at padded steps.

        Raises:
            DataError: If `x`, `lengths` or the variables are invalid for this model.
            SettingsError: If `context` is not a non-negative integer.
        """
        check_count("context", context, minimum=0)
        return self._run_forward("sequence", x, lengths, train, context=context)[0]

    def last(self, x: ArrayLike, lengths: LengthsLike = None, train: bool = False) -> LastOutputs:
        """Computes the output at each row's last step, skipping work that does not affect it.

        Args:
            x: Floating-point inputs of shape `[batch, time, features]`.
            lengths: The number of unpadded steps in each row. None means that no row is padded.
            train: Whether to apply dropout and to normalize with the statistics of the batch.

        Returns:
            An array of shape `[batch, output_features]`, zero for rows of length 0.

        Raises:
            DataError: If `x`, `lengths` or the variables are invalid for this model.
        """
        return self._run_forward("last", x, lengths, train)[0]

    def initial_state(self, x: ArrayLike) -> ModelState:
        """Returns the state of a new stream.

        Args:
            x: An array of shape `[batch, time, features]`. Only its shape is used.

        Returns:
            A pytree of zeros to pass to `stream`.

        Raises:
            DataError: If `x` has the wrong rank or dtype.
            SettingsError: If the model is not causal.
        """
        batch_size, _, input_features = convert_inputs(x).shape
        return self.make_zero_state(batch_size, input_features)

    def stream(
        self,
        x: ArrayLike,
        state: ModelState = None,
        lengths: LengthsLike = None,
        train: bool = False,
    ) -> tuple[Outputs, ModelState]:
        """Processes the next chunk of a stream.

        Args:
            x: A chunk of shape `[batch, time, features]`, with any number of steps.
            state: The state after the previous chunk. None starts a new stream.
            lengths: The number of steps by which each row advances. None means all of `x`.
            train: Whether to apply dropout and to normalize with the statistics of the batch.

        Returns:
            The outputs, of shape `[batch, time, output_features]`, and the next state.

        Raises:
            DataError: If `x`, `state`, `lengths` or the variables are invalid for this model.
            SettingsError: If the model is not causal.
        """
        return self._run_forward("stream", x, lengths, train, state)

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor arguments, by name."""
        return get_module_settings(self)

    @property
    def output_features(self) -> int:
        """The size of the last axis of the outputs."""
        raise NotImplementedError

    @property
    def receptive_field(self) -> int | None:
        """The number of steps on which one output can depend, or None if it is unbounded."""
        return None

    @property
    def lookback(self) -> int | None:
        """The number of steps in `receptive_field` that are not in the future (all if causal)."""
        return self.receptive_field

    @nn.nowrap
    def constrain(self, params: Params) -> Params:
        """Projects parameters onto their allowed range. The forward pass does not require this.

        Args:
            params: The model's "params" collection.

        Returns:
            The collection with each bounded parameter clipped.
        """
        return params

    @nn.nowrap
    def check_settings(self) -> None:
        """Raises a `SettingsError` if a constructor argument is invalid."""
        check_fraction("dropout", self.dropout)
        if self.dtype not in (None, "float32", "bfloat16", jnp.float32, jnp.bfloat16):
            raise SettingsError(f"dtype must be float32, bfloat16 or None, got {self.dtype!r}")

    def init_params(self, key: PRNGKeyArray, input_features: int) -> Params:
        """Returns initial parameters, by layer name, for inputs of width `input_features`."""
        raise NotImplementedError

    def get_input_features(self, params: Params) -> int:
        """Returns the number of input features for which `params` were initialized."""
        raise NotImplementedError

    def make_zero_state(self, batch_size: int, input_features: int) -> ModelState:
        """Returns the initial streaming state for `batch_size` rows of `input_features` inputs."""
        raise NotImplementedError

    def compute_outputs(
        self, params: Params, regularizers: Regularizers, x: Inputs, lengths: Lengths
    ) -> Outputs:
        """Implements `__call__`. The other `compute_*` methods take the same arguments.

        Args:
            params: The model's "params" collection, in float32.
            regularizers: Dropout and normalization for this pass.
            x: At least one step of inputs in the computation dtype, zero at padded steps.
            lengths: The number of unpadded steps in each row.

        Returns:
            The output at every step. The caller masks the padded steps.
        """
        raise NotImplementedError

    def compute_outputs_after_context(
        self, params: Params, regularizers: Regularizers, x: Inputs, lengths: Lengths, context: int
    ) -> Outputs:
        """Returns the result of `compute_outputs` without its first `context` steps."""
        return self.compute_outputs(params, regularizers, x, lengths)[:, context:]

    def compute_last_outputs(
        self, params: Params, regularizers: Regularizers, x: Inputs, lengths: Lengths
    ) -> LastOutputs:
        """Implements `last`: returns the result of `compute_outputs` at each row's last step."""
        raise NotImplementedError

    def compute_stream_outputs(
        self,
        params: Params,
        regularizers: Regularizers,
        x: Inputs,
        lengths: Lengths,
        state: ModelState,
    ) -> tuple[Outputs, ModelState]:
        """Implements `stream`: continues from `state`, and returns the outputs and next state."""
        raise NotImplementedError

    @nn.nowrap
    def _run_forward(
        self,
        mode: ForwardMode,
        x: ArrayLike,
        lengths: LengthsLike,
        train: bool,
        state: ModelState = None,
        context: int = 0,
    ) -> tuple[Array, ModelState]:
        """Passes the Flax variables to the compiled forward pass, and stores their updates."""
        x = convert_inputs(x)
        batch_size, step_count, input_features = x.shape
        lengths = convert_lengths(lengths, batch_size, step_count)
        if not self.variables.get("params") and self.is_mutable_collection("params"):
            params = self.init_params(self.make_rng("params"), input_features)
            self._store_collection("params", params)
            if self.norm == "batch":
                self._store_collection("batch_stats", init_batch_stats(params))
        variables = {
            collection: unfreeze(dict(self.variables.get(collection, {})))
            for collection in ("params", "batch_stats")
        }
        train = bool(train) and not self.is_initializing()
        dropout_key = self.make_rng("dropout") if train and self.dropout else None
        (y, state), batch_stats = _run_compiled_forward(
            self._clone_unbound(), mode, train, context, x, lengths, state, variables, dropout_key
        )
        if train:
            self._store_collection("batch_stats", batch_stats)
        return y, state

    @nn.nowrap
    def _clone_unbound(self) -> Self:
        """Returns a copy without variables, which can be hashed and closed over in `lax.scan`."""
        return self.clone(parent=None, name=None)

    @nn.nowrap
    def _store_collection(self, collection: str, layers: Params) -> None:
        for name, layer in layers.items():
            self.put_variable(collection, name, layer)


def reset(state: ModelState, rows: Bool[ArrayLike, " batch"]) -> ModelState:
    """Resets selected rows of a streaming state, and leaves the other rows unchanged.

    Args:
        state: A state that `stream` or `initial_state` returned.
        rows: A boolean mask of shape `[batch]` that is True for the rows to reset.

    Returns:
        The state with the selected rows set to their initial values.

    Raises:
        DataError: If `rows` is not a boolean array of shape `[batch]`.
    """
    rows = jnp.asarray(rows)
    batch_size = len(jax.tree.leaves(state)[0])
    if rows.shape != (batch_size,) or rows.dtype != bool:
        raise DataError(
            f"rows must be booleans of shape [batch] = [{batch_size}], "
            f"got {rows.dtype} of shape {rows.shape}"
        )
    return jax.tree.map(
        lambda leaf: jnp.where(rows.reshape(batch_size, *[1] * (leaf.ndim - 1)), 0, leaf), state
    )


def get_module_settings(module: nn.Module) -> dict[str, Any]:
    """Returns the constructor arguments of `module`, except Flax's `parent` and `name`."""
    names = (field.name for field in dataclasses.fields(module))
    return {name: getattr(module, name) for name in names if name not in ("parent", "name")}


# The forward pass is always compiled, so that `apply` is also fast outside a caller's `jax.jit`.
@partial(jax.jit, static_argnames=("model", "mode", "train", "context"))
def _run_compiled_forward(
    model: SequenceModel, mode: ForwardMode, train: bool, context: int, x: Inputs, *args: PyTree
) -> tuple[tuple[Array, ModelState], Params]:
    compute_forward = partial(_compute_forward, model, mode, train, context)
    return wrap_in_auto_sharding(x, compute_forward)(x, *args)


def _compute_forward(
    model: SequenceModel,
    mode: ForwardMode,
    train: bool,
    context: int,
    x: Inputs,
    lengths: Lengths,
    state: ModelState,
    variables: Params,
    dropout_key: PRNGKeyArray | None,
) -> tuple[tuple[Array, ModelState], Params]:
    """Returns `((outputs, state), batch_stats)`, with the padded outputs set to zero."""
    batch_size, step_count, input_features = x.shape
    _check_variables(model, variables, input_features)
    variables = jax.tree.map(lambda leaf: leaf.astype(jnp.float32), variables)
    params, batch_stats = variables["params"], variables["batch_stats"]
    regularizers = Regularizers(
        model.norm, model.dropout, train, dropout_key, batch_stats, model.axis_name
    )
    if step_count == 0:  # Subclasses require at least one step, so run one step of padding.
        x = jnp.zeros((batch_size, 1, input_features), x.dtype)
        lengths = jnp.zeros(batch_size, jnp.int32)
    step_mask = None if lengths is None else make_step_mask(lengths, x.shape[1])
    x = mask_padding(x, step_mask).astype(model.dtype or x.dtype)

    if mode == "last":
        y = model.compute_last_outputs(params, regularizers, x, lengths)
        row_mask = None if lengths is None else lengths > 0
        return (mask_padding(y, row_mask), None), batch_stats
    if 0 < context < step_count:
        y = model.compute_outputs_after_context(params, regularizers, x, lengths, context)
        output_mask = None if step_mask is None else step_mask[:, context:]
        return (mask_padding(y, output_mask), None), batch_stats
    if mode == "sequence":
        y = model.compute_outputs(params, regularizers, x, lengths)
    else:
        zero_state = model.make_zero_state(batch_size, input_features)
        state = zero_state if state is None else state
        check_tree_shapes(
            "state does not match this model and x [batch, time, features]", state, zero_state
        )
        y, state = model.compute_stream_outputs(params, regularizers, x, lengths, state)
    return (mask_padding(y, step_mask)[:, context:step_count], state), batch_stats


def _check_variables(model: SequenceModel, variables: Params, input_features: int) -> None:
    """Raises a `DataError` unless `variables` match `model` and the width of its input."""
    try:
        expected_features = model.get_input_features(variables["params"])
    except KeyError:  # The variables belong to another model; the shape check reports that.
        expected_features = input_features

    def init_variables(key: PRNGKeyArray) -> Params:
        params = model.init_params(key, expected_features)
        batch_stats = init_batch_stats(params) if model.norm == "batch" else {}
        return {"params": params, "batch_stats": batch_stats}

    expected_variables = jax.eval_shape(init_variables, jax.random.key(0))
    check_tree_shapes(
        f"the variables do not match this {type(model).__name__}", variables, expected_variables
    )
    if expected_features != input_features:
        raise DataError(
            f"x must have shape [batch, time, features] with features = {expected_features}, "
            f"as when the model was initialized; got {input_features}"
        )
