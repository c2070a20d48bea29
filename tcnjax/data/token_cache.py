"""The on-disk cache of a corpus' token IDs, which later runs memory-map."""

import json
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import platformdirs
from jaxtyping import Int

from tcnjax.errors import DataError

UNKNOWN_TOKEN = "<unk>"

SPLIT_NAMES = ("train", "valid", "test")

TokenIds: TypeAlias = Int[np.ndarray, " tokens"]

TokenChunks: TypeAlias = Iterable[Sequence[str]]
"""A text in chunks of any size. A chunk is a string of characters or a list of words."""


def get_cache_directory(name: str, paths: Sequence[Path]) -> Path:
    """Returns the cache directory of the corpus `name`, keyed by its files' sizes and times."""
    file_stats = [
        (str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths
    ]
    cache_key = zlib.crc32(repr(file_stats).encode())
    return platformdirs.user_cache_path("tcnjax") / "tokens" / f"{name}-{cache_key:08x}"


def write_tokens(
    directory: Path,
    corpus_name: str,
    texts: Sequence[TokenChunks],
    initial_vocabulary: Sequence[str],
    is_vocabulary_closed: bool,
) -> None:
    """Writes a file of int32 token IDs per split, and an index with the vocabulary and sizes.

    Args:
        directory: The directory to create.
        corpus_name: The name of the corpus in error messages.
        texts: The training, validation and test texts.
        initial_vocabulary: The tokens that get the lowest IDs.
        is_vocabulary_closed: If False, the tokens of the training text are added to the vocabulary.

    Raises:
        DataError: A text is empty.
    """
    id_by_token = {token: index for index, token in enumerate(dict.fromkeys(initial_vocabulary))}

    def get_or_add_id(token: str) -> int:
        return id_by_token.setdefault(token, len(id_by_token))

    def get_id_or_unknown(token: str) -> int:
        return id_by_token[token] if token in id_by_token else get_or_add_id(UNKNOWN_TOKEN)

    directory.mkdir()
    token_counts = {}
    for split_name, chunks in zip(SPLIT_NAMES, texts, strict=True):
        can_add_tokens = split_name == "train" and not is_vocabulary_closed
        encode_token = get_or_add_id if can_add_tokens else get_id_or_unknown
        with (directory / split_name).open("wb") as file:
            for chunk in chunks:
                file.write(np.fromiter(map(encode_token, chunk), np.int32).data)
            token_counts[split_name] = file.tell() // np.dtype(np.int32).itemsize
        if not token_counts[split_name]:
            raise DataError(
                f"the {split_name} text of {corpus_name} is empty; "
                "replace its file with a valid copy"
            )
    index = {"vocabulary": list(id_by_token), **token_counts}
    (directory / "index.json").write_text(json.dumps(index))


def read_tokens(directory: Path) -> tuple[tuple[str, ...], list[TokenIds]]:
    """Returns the vocabulary and the memory-mapped splits that `write_tokens` wrote."""
    try:
        index = json.loads((directory / "index.json").read_bytes())
        return tuple(index["vocabulary"]), [
            np.memmap(directory / name, np.int32, "r", shape=index[name]) for name in SPLIT_NAMES
        ]
    except (OSError, ValueError, KeyError) as error:
        raise DataError(
            f"the token cache {directory} is corrupt ({error}); delete it to rebuild it"
        ) from None
