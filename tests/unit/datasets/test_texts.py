"""Tests for the text corpora, on miniature copies of their published archives."""

import pytest

from tcnjax import DataWarning, datasets
from tcnjax.datasets import texts
from tests.unit.datasets.archive_builders import make_tar, make_zip


def test_corpora_load_from_published_archive_layouts(server, tmp_path, monkeypatch):
    wikitext_members = {
        f"wikitext-103/wiki.{split}.tokens": b" a b \n" for split in ("train", "valid", "test")
    }
    lambada_members = {
        "train-novels.tar": make_tar({"train-novels/Teen/1.txt": b"a b\nb c\n"}),
        "lambada-vocab-2.txt": b"a\t9\nb\t8\n",
        "lambada_development_plain_text.txt": b"a b\n",
        "lambada_test_plain_text.txt": b"b a\n",
    }
    archives = {
        "WIKITEXT_ARCHIVE": server.add_archive("wikitext.zip", make_zip(wikitext_members)),
        "TEXT8_ARCHIVE": server.add_archive("text8.zip", make_zip({"text8": b"ab " * 6 + b"ba"})),
        "LAMBADA_ARCHIVE": server.add_archive(
            "lambada.tar.gz", make_tar(lambada_members, "w:gz"), "train-novels.tar"
        ),
    }
    for constant_name, archive in archives.items():
        monkeypatch.setattr(texts, constant_name, archive)

    loaders = (datasets.wikitext103, datasets.text8, datasets.lambada)
    with pytest.warns(DataWarning, match="not comparable"):
        corpora = [load_corpus(tmp_path) for load_corpus in loaders]
    assert all(corpus.is_partial for corpus in corpora)
    assert [(corpus.decode(corpus.train), corpus.decode(corpus.test)) for corpus in corpora] == [
        ("a b\n", "a b\n"),
        ("ab " * 6, "a"),
        ("a b b <unk>\n", "b a\n"),
    ]
