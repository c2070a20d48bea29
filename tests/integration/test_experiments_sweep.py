"""End-to-end test of a grid search with `python -m experiments.sweep`."""

import json

import pytest

import tcnjax
from experiments import provenance, sweep
from experiments.result_files import read_result
from tests.unit.experiments.helpers import SMALL_SWEEP_FLAGS

GRID_FLAGS = "--optimizer sgd --grid learning-rate=1e-9,0.1,1e9 --seeds 2"


@pytest.mark.slow
def test_sweep_scores_only_selected_point_on_test_set_and_resumes(tmp_path, monkeypatch, capsys):
    arguments = f"{SMALL_SWEEP_FLAGS} {GRID_FLAGS} --out {tmp_path}".split()
    sweep.main(arguments)
    result_path = tmp_path / "adding-tcn-paper.json"
    result = read_result(result_path)
    assert result.selected_flags == "--learning-rate 0.1"
    assert result.search_results["--learning-rate 1e9"] is None
    assert [run.seed for run in result.runs] == [0, 1]
    assert str(tmp_path) not in result_path.read_text()
    test_scores = [json.loads(path.read_text())["test"] for path in tmp_path.glob("*/result.json")]
    assert len(test_scores) == 3 and set(test_scores) == {None, *result.test_scores}

    # The recorded command rebuilds the file from the finished runs, with their original provenance.
    result_path.unlink()
    capsys.readouterr()
    other_provenance = provenance.Provenance(commit="later", hardware="other")
    monkeypatch.setattr(provenance, "get_current_provenance", lambda: other_provenance)
    sweep.main([*result.command.split()[3:], "--out", str(tmp_path)])
    assert read_result(result_path) == result
    assert "step 14/14" not in capsys.readouterr().err

    with pytest.raises(tcnjax.SettingsError, match="pass a --variant"):
        sweep.main([*arguments, "--clip", "2"])
