"""End-to-end tests of the outputs and error messages of the `tcnjax` command."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.helpers import FIXTURES_DIRECTORY
from tests.integration.command_data import (
    BUSINESS_DAYS,
    RECORDINGS_TABLE,
    SALES_TABLE,
    run_command_line,
)

pytestmark = pytest.mark.xdist_group("cli")


def read_command_output(command_line, capsys):
    """Runs the command, and returns the table that it prints."""
    capsys.readouterr()
    run_command_line(command_line)
    return pd.read_csv(io.StringIO(capsys.readouterr().out))


def read_command_error(command_line, capsys):
    """Asserts that the command fails with only an error message, and returns standard error."""
    capsys.readouterr()
    with pytest.raises(SystemExit) as exit_info:
        run_command_line(command_line)
    stdout, stderr = capsys.readouterr()
    assert exit_info.value.code
    assert not stdout
    assert stderr.splitlines()[-1].startswith("error: ")
    return stderr


def test_predict_accepts_unlabeled_file_in_other_format(classifier_directory, tmp_path, capsys):
    table = RECORDINGS_TABLE[["b", "unit", "a"]].rename(columns=str.upper)
    table.to_csv(tmp_path / "unlabeled.csv", sep=";", decimal=",", index=False)
    predictions = read_command_output(
        f"predict {classifier_directory} {tmp_path}/unlabeled.csv --probabilities", capsys
    )
    assert list(predictions) == ["unit", "label", "p_-1", "p_=1+1"]
    assert predictions["label"].tolist() == ["'=1+1", "-1"] * 20


def test_evaluate_prints_accuracy_and_writes_plot(
    cli_directory, classifier_directory, tmp_path, capsys
):
    plot_path = tmp_path / "confusion.png"
    scores = read_command_output(
        f"evaluate {classifier_directory} {cli_directory}/recordings.csv --plot {plot_path}", capsys
    )
    assert scores["accuracy"].item() == 1
    assert plot_path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_predict_forecasts_next_business_days(cli_directory, forecaster_directory, capsys):
    command_line = f"predict {forecaster_directory}"
    forecast = read_command_output(f"{command_line} {cli_directory}/sales.csv", capsys)
    assert list(forecast) == ["Day", "'@sold", "'@sold_q0.1", "'@sold_q0.9"]
    assert forecast["Day"].tolist() == BUSINESS_DAYS[300:].strftime("%Y-%m-%d").tolist()
    np.testing.assert_allclose(forecast["'@sold"], SALES_TABLE["@sold"][300:], atol=1)
    pd.testing.assert_frame_equal(read_command_output(command_line, capsys), forecast)


@pytest.mark.slow
def test_evaluate_compares_forecaster_with_baselines(forecaster_directory, tmp_path, capsys):
    SALES_TABLE.to_csv(tmp_path / "sales.csv")
    scores = read_command_output(f"evaluate {forecaster_directory} {tmp_path}/sales.csv", capsys)
    assert scores["method"].tolist() == ["model", "linear", "seasonal_naive", "naive"]
    assert scores["mae"].round().tolist() == [0, 0, 0, 30]


@pytest.mark.slow
def test_fit_writes_plots_to_model_directory(forecaster_directory):
    plot_names = {path.name for path in forecaster_directory.glob("*.png")}
    assert plot_names == {"curves.png", "forecast.png", "spectrum.png"}


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("", "required"),
        ("fit missing.csv --task classify --out new", "missing.csv does not exist"),
        ("fit sales.csv --task forecast --out new", "requires --horizon"),
        (
            "fit sales.csv --task forecast --horizon 2 --target bought --out new",
            "no column 'bought'; it has 'Day'",
        ),
        (
            "fit sales.csv --task forecast --horizon 2 --target weather --out new",
            "column 'weather', row 2",
        ),
        ("fit recordings.csv --task classify --horizon 2 --out new", "--horizon is not valid with"),
        ("fit recordings.csv --task classify --id unit --out .", "not a model directory"),
        (
            "fit recordings.csv --task classify --id unit --out recordings.csv/new",
            "recordings.csv is not a directory",
        ),
        ("fit sales.csv --task forecast --horizon 1 --seed -1 --quiet --out new", "-1 as the seed"),
        ("predict classifier", "file argument is required"),
        ("predict classifier sales.csv", "sales.csv has no column"),
        ("predict classifier recordings.csv --id units", "no column 'units'"),
        ("predict missing recordings.csv", "missing is not a model directory"),
        ("export classifier recordings.csv", "is not an export"),
    ],
)
@pytest.mark.usefixtures("classifier_directory")
def test_invalid_command_prints_error_and_creates_no_model(
    command_line, expected_message, cli_directory, monkeypatch, capsys
):
    monkeypatch.chdir(cli_directory)
    assert expected_message in read_command_error(command_line, capsys)
    assert not (cli_directory / "new").exists()


def test_reader_error_shows_rows_and_id_as_flags(cli_directory, tmp_path, capsys):
    stderr = read_command_error(
        f"fit {cli_directory}/recordings.csv --task classify --out {tmp_path}/model", capsys
    )
    assert "set --rows 'recordings' or --rows 'steps', or set --id to the column" in stderr


def test_reader_error_shows_id_flag_with_column_name(tmp_path, capsys):
    table = pd.concat([SALES_TABLE[["@sold"]].assign(store=store) for store in ("east", "west")])
    table.to_csv(tmp_path / "stores.csv")
    stderr = read_command_error(
        f"fit {tmp_path}/stores.csv --task forecast --horizon 2 --out {tmp_path}/model", capsys
    )
    assert "set --id 'store'" in stderr


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        ("v;w\n1,234;1\n2,345;1\n", "--decimal"),
        ("t,v\n01/01/2020,1\n01/02/2020,2\n01/03/2020,3\n", "--date-order"),
    ],
    ids=["decimal", "date-order"],
)
def test_ambiguous_format_error_shows_flag(content, flag, tmp_path, capsys):
    (tmp_path / "data.csv").write_text(content)
    stderr = read_command_error(
        f"fit {tmp_path}/data.csv --task forecast --horizon 1 --out {tmp_path}/model", capsys
    )
    assert f"{flag} '" in stderr


def test_evaluate_rejects_per_step_targets_for_per_recording_regressor(tmp_path, capsys):
    table = pd.DataFrame({"a": np.arange(24.0), "b": 1.0, "target": np.arange(24) // 12 + 0.5})
    table.rename_axis("time").to_csv(tmp_path / "recordings.csv")
    stderr = read_command_error(
        f"evaluate {FIXTURES_DIRECTORY}/model-1-instance {tmp_path}/recordings.csv", capsys
    )
    assert "24 target values for" in stderr
    assert "--id" in stderr
