"""Stateful streaming inference, for calling a model from Python as samples arrive."""

import jax
import numpy as np
from jaxtyping import ArrayLike, Bool, PyTree

from tcnjax.models.base import SequenceModel, reset
from tcnjax.models.heads import Head, TokenHead
from tcnjax.models.input_validation import convert_lengths
from tcnjax.models.typing import LengthsLike, ModelState
from tcnjax.typing import Params


class Stream:
    """Calls `module.apply(variables, x, state, method="stream")` with minimal overhead per call.

    The variables are compiled in as constants, so computations that depend only on them run once.
    The state is updated in place. Each new chunk shape is compiled on its first use.

    Attributes:
        module: A causal model or head.
        variables: The module's variables.
        state: The streaming state, or None before the first update. Each update invalidates the
            arrays of the previous state, so copy them to keep them. The constructor copies its
            `state` argument.

    Example:
        >>> import jax, numpy as np, tcnjax
        >>> model, sample = tcnjax.RNN(8), np.ones((1, 1, 3))
        >>> stream = tcnjax.Stream(model, model.init(jax.random.key(0), sample))
        >>> stream.update(sample).shape
        (1, 1, 8)
    """

    def __init__(
        self, module: SequenceModel | Head, variables: Params, state: ModelState = None
    ) -> None:
        self.module = module
        self.variables = jax.tree.map(np.array, variables)
        self.state = jax.tree.map(np.array, state)
        self._apply_compiled = jax.jit(self._apply_module, donate_argnums=1)

    def update(self, x: ArrayLike, lengths: LengthsLike = None) -> np.ndarray:
        """Processes the next chunk and advances the state.

        Args:
            x: A chunk of inputs whose leading axes are `[batch, time]`.
            lengths: The number of steps by which each row advances. None means all of `x`.

        Returns:
            The outputs, of shape `[batch, time, outputs]`.

        Raises:
            DataError: If `x` or `lengths` is invalid. The state is then unchanged.
        """
        x = x if isinstance(x, jax.Array) else np.asarray(x)
        # Values are validated here because they are unavailable once they are traced.
        if lengths is not None and x.ndim > 1:
            lengths = convert_lengths(lengths, *x.shape[:2])
        if isinstance(self.module, TokenHead):
            self.module.validate_tokens(x, lengths)
        y, self.state = self._apply_compiled(x, self.state, lengths)
        return np.asarray(y)

    def reset(self, rows: Bool[ArrayLike, " batch"] | None = None) -> None:
        """Resets rows of the stream to the initial state.

        Args:
            rows: A boolean mask of shape `[batch]`. None resets all rows.

        Raises:
            DataError: If `rows` has the wrong shape or dtype.
        """
        self.state = None if rows is None or self.state is None else reset(self.state, rows)

    def _apply_module(self, x: ArrayLike, state: ModelState, lengths: LengthsLike) -> PyTree:
        return self.module.apply(self.variables, x, state, lengths, method="stream")
