"""`Corpus`: a tokenized text with its vocabulary, in memory-mapped files."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tcnjax.data.splits import Splits
from tcnjax.data.token_cache import (
    TokenChunks,
    TokenIds,
    get_cache_directory,
    read_tokens,
    write_tokens,
)
from tcnjax.data.token_examples import LastTokens, TokenWindows
from tcnjax.errors import DataError

END_OF_LINE = "\n"


@dataclass(frozen=True, eq=False)
class Corpus:
    """The training, validation and test texts of a language modeling dataset, as token IDs.

    Token 0 marks the end of a line. It also pads the context before the start of a text.

    Attributes:
        vocabulary: The token for each ID.
        separator: The string between tokens: " " for words, or "" for characters.
        train: The token IDs of the training text.
        valid: The token IDs of the validation text.
        test: The token IDs of the test text.
        is_partial: Whether the text is incomplete, or otherwise differs from the published corpus.

    Example:
        >>> import numpy as np, tcnjax
        >>> tokens = np.tile([1, 2, 0], 100)
        >>> corpus = tcnjax.Corpus(("\\n", "one", "two"), " ", tokens, tokens[:30], tokens[:30])
        >>> corpus.decode(corpus.encode("two one"))
        'two one'
        >>> len(corpus.windows(length=20, context=10).train)
        30
    """

    vocabulary: tuple[str, ...]
    separator: str
    train: TokenIds
    valid: TokenIds
    test: TokenIds
    is_partial: bool = False

    @classmethod
    def from_files(
        cls,
        name: str,
        paths: Sequence[Path],
        read_splits: Callable[[], Sequence[TokenChunks]],
        separator: str,
        initial_vocabulary: Sequence[str] = (END_OF_LINE,),
        is_vocabulary_closed: bool = False,
    ) -> Self:
        """Tokenizes a corpus into the user's cache directory, and memory-maps the token IDs.

        Args:
            name: The name of the corpus, for the cache entry and for error messages.
            paths: The source files, whose paths, sizes and modification times form the cache key.
            read_splits: Returns the training, validation and test texts. It is called only if the
                cache has no entry for `paths`.
            separator: The string between tokens.
            initial_vocabulary: The tokens that get the lowest IDs.
            is_vocabulary_closed: If False, the tokens of the training text are added to the
                vocabulary. Any token outside the vocabulary becomes `<unk>`.

        Returns:
            The corpus.

        Raises:
            DataError: A text is empty, or the cache is unwritable or corrupt.
        """
        directory = get_cache_directory(name, paths)
        try:
            if not directory.exists():
                directory.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory:
                    staging_directory = Path(temporary_directory, "tokens")
                    texts = read_splits()
                    write_tokens(
                        staging_directory, name, texts, initial_vocabulary, is_vocabulary_closed
                    )
                    with suppress(OSError):  # Another process may have created the entry first.
                        staging_directory.rename(directory)
        except OSError as error:
            raise DataError(
                f"cannot write the token cache in {directory.parent}: {error.strerror}"
            ) from None
        vocabulary, (train, valid, test) = read_tokens(directory)
        return cls(vocabulary, separator, train, valid, test)

    def windows(self, length: int, context: int) -> Splits:
        """Divides each text into overlapping windows, so that every token is scored exactly once.

        Args:
            length: The number of time steps in a window.
            context: The number of leading steps that are not scored, by which consecutive windows
                overlap. It should equal the `context` of the head.

        Returns:
            The windows of the three texts. In a batch, `x` and `y` have shape `[batch, length]`,
            and `y` is one token ahead of `x`.

        Raises:
            SettingsError: The arguments are not integers with `0 <= context < length`.
        """
        texts = (self.train, self.valid, self.test)
        return Splits(*(TokenWindows(tokens, length, context) for tokens in texts))

    def last_words(self, length: int, context: int) -> Splits:
        """Returns splits that evaluate only the last token of each line, as LAMBADA requires.

        Args:
            length: The number of time steps in a training window.
            context: The number of leading steps of a training window that are not scored.

        Returns:
            The training windows as in `windows`, and one example per line of the validation and
            test texts.

        Raises:
            SettingsError: The arguments are not integers with `0 <= context < length`.
        """
        valid, test = (
            LastTokens.from_tokens(tokens, context) for tokens in (self.valid, self.test)
        )
        return Splits(TokenWindows(self.train, length, context), valid, test)

    def encode(self, text: str) -> TokenIds:
        """Converts text to token IDs.

        Args:
            text: Words separated by spaces, or characters if `separator` is empty.

        Returns:
            The int32 token IDs.

        Raises:
            DataError: A token is not in the vocabulary.
        """
        id_by_token = {token: token_id for token_id, token in enumerate(self.vocabulary)}
        if self.separator:
            words = text.replace(END_OF_LINE, f" {END_OF_LINE} ").split(" ")
            tokens = [word for word in words if word]
        else:
            tokens = list(text)
        for token in tokens:
            if token not in id_by_token:
                raise DataError(f"{token!r} is not in the vocabulary")
        return np.array([id_by_token[token] for token in tokens], np.int32)

    def decode(self, tokens: Iterable[int]) -> str:
        """Converts token IDs to text.

        Args:
            tokens: Indices into `vocabulary`.

        Returns:
            The tokens joined by `separator`, which is omitted around line ends.
        """
        text = self.separator.join(self.vocabulary[token_id] for token_id in tokens)
        return END_OF_LINE.join(line.strip(self.separator) for line in text.split(END_OF_LINE))
