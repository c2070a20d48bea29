"""Tests of reading and writing the result files of sweeps."""

from experiments.result_files import RESULTS_DIRECTORY, read_result, write_result


def test_recorded_results_round_trip_unchanged(tmp_path):
    paths = list(RESULTS_DIRECTORY.glob("*.json"))
    assert paths
    for path in paths:
        write_result(tmp_path / path.name, read_result(path))
        assert (tmp_path / path.name).read_text() == path.read_text()
