"""Tests that docs/papers.md is up to date with the result files."""

from experiments.report.__main__ import PAGE_PATH, main


def test_regenerated_page_equals_committed_page(tmp_path):
    main(["--out", str(tmp_path)])
    assert (tmp_path / "papers.md").read_text() == PAGE_PATH.read_text()
    assert len(list(tmp_path.glob("figures/*.png"))) == 2
