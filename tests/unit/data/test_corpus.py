"""Tests of corpus tokenization and its cache, through the Penn Treebank loaders."""

import warnings

import numpy as np
import pytest

import tcnjax
from tcnjax import datasets


def write_and_load_ptb(directory, train_text, encode_text=str.encode):
    """Writes a tiny corpus in the Penn Treebank's file layout, and loads it as words."""
    (directory / "ptb").mkdir(exist_ok=True)
    for split, text in {"train": train_text, "valid": " b a \n", "test": " a new \n"}.items():
        (directory / f"ptb/ptb.{split}.txt").write_bytes(encode_text(text))
    with warnings.catch_warnings(action="ignore"):
        return datasets.ptb_word(directory)


def encode_with_crlf_and_bom(text):
    """Encodes `text` as UTF-8 with Windows line endings and a byte order mark."""
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def test_tokens_are_cached_until_text_changes(tmp_path, monkeypatch):
    corpus = write_and_load_ptb(tmp_path, " a b \n")
    assert corpus.vocabulary == ("\n", "a", "b", "<unk>")
    assert corpus.test.tolist() == [1, 3, 0]
    assert isinstance(corpus.train, np.memmap)
    with monkeypatch.context() as patch, pytest.warns(tcnjax.DataWarning):
        patch.delattr("tcnjax.data.corpus.write_tokens")  # A cache miss would fail.
        assert datasets.ptb_word(tmp_path).train.tolist() == [1, 2, 0]
    changed_corpus = write_and_load_ptb(tmp_path, " b b a \n", encode_with_crlf_and_bom)
    assert changed_corpus.decode(changed_corpus.train) == "b b a\n"
    with pytest.raises(tcnjax.DataError, match="train text of ptb_word is empty"):
        write_and_load_ptb(tmp_path, "")


@pytest.mark.slow
def test_penn_treebank_has_published_sizes(data_dir):
    words, characters = datasets.ptb_word(data_dir), datasets.ptb_char(data_dir)
    sizes = [
        [len(corpus.vocabulary), len(corpus.train), len(corpus.valid), len(corpus.test)]
        for corpus in (words, characters)
    ]
    assert sizes == [[10_000, 929_589, 73_760, 82_430], [50, 5_017_482, 393_042, 442_423]]
    assert not words.is_partial
    assert not characters.is_partial
