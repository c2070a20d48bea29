"""Training and evaluation examples for language models, gathered from a token array."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Int

from tcnjax.data.batching import Batch, compute_checksum
from tcnjax.data.token_cache import TokenIds
from tcnjax.errors import SettingsError
from tcnjax.validation import check_count


@dataclass(frozen=True, eq=False)
class TokenWindows:
    """A `Source` of overlapping windows of a text, which are copied one batch at a time.

    Attributes:
        tokens: The token IDs of the text.
        length: The number of time steps in a window.
        context: The number of leading steps with weight 0, by which consecutive windows overlap.
        lengths: Always None, because all windows have the same length.
    """

    tokens: TokenIds
    length: int
    context: int
    lengths: None = None

    def __post_init__(self) -> None:
        check_count("length", self.length)
        check_count("context", self.context, minimum=0)
        if self.context >= self.length:
            raise SettingsError(f"context must be below length {self.length}, got {self.context}")

    @property
    def stride(self) -> int:
        """The number of scored tokens per window."""
        return self.length - self.context

    def __len__(self) -> int:
        return (len(self.tokens) + self.stride - 1) // self.stride

    def gather(self, rows: Int[np.ndarray, "*rows"]) -> Batch:
        """Returns the windows at the indices `rows`, where -1 marks a padding example."""
        target_starts = np.maximum(rows, 0)[..., None] * self.stride - self.context
        # The inputs start one token before the targets.
        positions = target_starts + np.arange(-1, self.length)
        tokens = np.where(positions < 0, 0, self.tokens.take(positions, mode="clip"))
        weights = (positions[..., 1:] < len(self.tokens)).astype(np.float32)
        weights[..., : self.context] = 0
        return _make_next_token_batch(tokens, rows, weights)

    def fingerprint(self) -> str:
        """Returns a string that identifies the data. See `Source.fingerprint`."""
        return (
            f"windows of {self.length} in {len(self.tokens)} "
            f"with {compute_checksum([self.tokens])}; "
            f"context {self.context}"
        )


@dataclass(frozen=True, eq=False)
class LastTokens:
    """A `Source` with one example per line of a text, in which only the last token is scored.

    Attributes:
        lines: The token IDs of each line, padded on the left with token 0.
        lengths: Always None, because the model reads the padding as context.
    """

    lines: Int[np.ndarray, "lines time"]
    lengths: None = None

    @classmethod
    def from_tokens(cls, tokens: TokenIds, context: int) -> Self:
        """Splits `tokens` into lines, padded so that `context` steps precede the scored step."""
        line_ends = np.flatnonzero(tokens == 0)
        line_starts = np.append(0, line_ends[:-1] + 1)
        # A line needs `context` unscored inputs, one scored input, and that input's target.
        padded_length = max((line_ends - line_starts).max(), context + 2)
        positions = line_ends[:, None] + np.arange(-padded_length, 0)
        is_padding = positions < line_starts[:, None]
        return cls(np.where(is_padding, 0, tokens.take(positions, mode="clip")))

    @property
    def context(self) -> int:
        """The number of input steps before the scored step."""
        return self.lines.shape[1] - 2

    def __len__(self) -> int:
        return len(self.lines)

    def gather(self, rows: Int[np.ndarray, "*rows"]) -> Batch:
        """Returns the lines at the indices `rows`, where -1 marks a padding example."""
        lines = self.lines[np.maximum(rows, 0)]
        weights = np.zeros(lines[..., 1:].shape, np.float32)
        weights[..., -1] = 1
        return _make_next_token_batch(lines, rows, weights)

    def fingerprint(self) -> str:
        """Returns a string that identifies the data. See `Source.fingerprint`."""
        return f"last tokens of {len(self)} lines with {compute_checksum([self.lines])}"


def _make_next_token_batch(tokens: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> Batch:
    x, y = tokens[..., :-1], tokens[..., 1:]
    return Batch(x, y, lengths=None, example_mask=rows >= 0, weights=weights)
