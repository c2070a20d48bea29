"""Tests that exported artifacts reproduce the predictions of their estimators."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from jax import export

import tcnjax
from tests.integration.command_data import BUSINESS_DAYS, RECORDINGS, SALES_TABLE, run_command_line

pytestmark = pytest.mark.xdist_group("cli")

STANDALONE_SCRIPT = """
import sys, numpy as np
from jax import export
model = export.deserialize(bytearray(open("artifact", "rb").read()))
print(np.asarray(model.call(np.load("x.npy"), np.int32([24, 9, 24]))).tolist())
assert "tcnjax" not in sys.modules and "flax" not in sys.modules
"""


def export_streaming_step(estimator, path):
    """Exports the streaming step of `estimator` to `path`, and returns the loaded function."""
    estimator.export(path, streaming=True)
    return export.deserialize(bytearray(path.read_bytes())).call


def test_exported_classifier_runs_without_tcnjax(classifier_directory, tmp_path):
    run_command_line(f"export {classifier_directory} {tmp_path}/artifact")
    np.save(tmp_path / "x.npy", np.float32(RECORDINGS[:3]))
    process = subprocess.run(
        [sys.executable, "-c", STANDALONE_SCRIPT], cwd=tmp_path, capture_output=True, check=True
    )
    classifier = tcnjax.load(classifier_directory)
    expected = classifier.predict_proba([RECORDINGS[0], RECORDINGS[1, :9], RECORDINGS[2]])
    np.testing.assert_allclose(json.loads(process.stdout), expected, atol=1e-5)
    assert json.loads((tmp_path / "artifact.json").read_text())["classes"] == ["-1", "=1+1"]


def test_exported_classifier_step_equals_stream(classifier_directory, tmp_path):
    classifier = tcnjax.load(classifier_directory)
    run_step = export_streaming_step(classifier, tmp_path / "artifact")
    stream = classifier.stream()
    state = np.zeros((1, 24, 2), np.float32), np.zeros(1, np.int32)
    for sample in np.float32(RECORDINGS[:2].reshape(-1, 2)):
        probabilities, *state = run_step(*state, sample[None])
        stream.update(sample)
        np.testing.assert_allclose(probabilities[0], stream.outputs, atol=1e-5)


@pytest.mark.slow
def test_exported_forecaster_step_equals_predict(forecaster_directory, tmp_path):
    forecaster = tcnjax.load(forecaster_directory)
    history = SALES_TABLE[100:110].copy()
    history.iloc[4, 0] = np.nan
    values = np.float32(history[["@sold"]])[None]
    past = np.float32(history["weather"].map("abc".index)).reshape(1, 10, 1)
    days_since_epoch = (BUSINESS_DAYS[110:113] - pd.Timestamp(0)).days
    weekly_phases = np.float32(days_since_epoch / 7 % 1).reshape(1, 3, 1)

    run_step = export_streaming_step(forecaster, tmp_path / "artifact")
    # The step drops the first row of the window and appends the sample, which restores `values`.
    window, sample = np.roll(values, 1, axis=1), values[:, -1]
    forecast, _ = run_step(window, sample, past, weekly_phases)
    expected = np.column_stack([forecaster.predict(history), forecaster.predict_quantiles(history)])
    np.testing.assert_allclose(forecast[0, :, 0], expected, rtol=1e-5)
