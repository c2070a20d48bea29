"""End-to-end test of `python -m experiments.bench`."""

import pytest

from experiments.bench.__main__ import main


@pytest.mark.slow
def test_peers_table_reports_fastest_peer_and_speedup(capsys):
    pytest.importorskip("pytorch_tcn")
    flags = "--model tcn_jsb --features 4 --length 9 --rounds 1 --quick"
    main(flags.split())
    header, _, row = (line.split(" | ") for line in capsys.readouterr().out.splitlines()[-3:])
    cells = dict(zip(header, row, strict=True))
    assert cells["Fastest peer"] == "pytorch-tcn"
    assert float(cells["Speedup (quartiles)"].partition("x")[0]) > 0
