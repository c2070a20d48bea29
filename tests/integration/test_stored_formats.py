"""Tests that model and run directories from earlier commits load, predict the same and resume."""

import json
import shutil

import chex
import jax
import numpy as np
import optax
import pytest

import tcnjax
from tests.fixtures import cases
from tests.helpers import FIXTURES_DIRECTORY, assert_close, read_metrics

MODEL_NAMES = sorted(path.name for path in FIXTURES_DIRECTORY.glob("model-*"))
FAST_FIXTURE_NAMES = {
    "model-1-classifier",
    "model-1-data-frames",
    "model-1-segmenting-ensemble",
    "model-1-opening-hours",
    "run-1-ltrnn_sfm",
    "run-1-rmsprop-plateau",
    "run-2-adam",
}
"""The fixtures for which `parametrize_fixtures` does not add the `slow` mark."""


def parametrize_fixtures(names):
    """Parametrizes a test's `name` over `names`, marked slow except for `FAST_FIXTURE_NAMES`."""
    parameters = [
        name if name in FAST_FIXTURE_NAMES else pytest.param(name, marks=pytest.mark.slow)
        for name in names
    ]
    return pytest.mark.parametrize("name", parameters)


def read_expected_json(name):
    return json.loads((FIXTURES_DIRECTORY / name / "expected.json").read_text())


def copy_fixture(name, tmp_path):
    return shutil.copytree(FIXTURES_DIRECTORY / name, tmp_path / name)


def assert_json_close(actual, expected, tolerance=1e-4):
    """Asserts that floats agree to `tolerance`, and that all else is equal in type and value."""
    chex.assert_trees_all_equal_structs(actual, expected)
    leaf_pairs = zip(jax.tree.leaves(actual), jax.tree.leaves_with_path(expected), strict=True)
    for actual_leaf, (path, expected_leaf) in leaf_pairs:
        assert type(actual_leaf) is type(expected_leaf), jax.tree_util.keystr(path)
        if isinstance(expected_leaf, float):
            expected_leaf = pytest.approx(expected_leaf, rel=tolerance, abs=tolerance)
        assert actual_leaf == expected_leaf, jax.tree_util.keystr(path)


def read_model_files(directory):
    """Returns the entries of `model.json` other than its two hashes, and the stored arrays."""
    manifest = json.loads((directory / "model.json").read_text())
    del manifest["sha256"]
    return manifest, tcnjax.load_weights(directory / manifest.pop("weights"))


RECORDING = np.sin(np.arange(48.0)).reshape(1, 24, 2)
PREDICTION_FUNCTIONS = {
    "model-1-classifier": lambda estimator: estimator.predict_proba(RECORDING),
    "model-1-regressor": lambda estimator: estimator.predict(RECORDING),
    "model-1-forecaster": lambda estimator: np.column_stack(
        [estimator.predict(), estimator.predict_quantiles()]
    ),
}


@parametrize_fixtures(PREDICTION_FUNCTIONS)
def test_loaded_model_reproduces_stored_prediction_array(name):
    predictions = PREDICTION_FUNCTIONS[name](tcnjax.load(FIXTURES_DIRECTORY / name))
    np.testing.assert_allclose(predictions, read_expected_json(name), rtol=1e-4, atol=1e-5)


@parametrize_fixtures(cases.MODEL_CASES)
def test_loaded_model_reproduces_stored_outputs(name):
    case = cases.MODEL_CASES[name]
    outputs = cases.to_json_value(case.compute_outputs(tcnjax.load(FIXTURES_DIRECTORY / name)))
    assert_json_close(outputs, read_expected_json(name)["outputs"], case.tolerance)


@parametrize_fixtures(cases.COMMAND_CASES)
def test_predict_command_reproduces_stored_table(name, tmp_path):
    case = cases.COMMAND_CASES[name]
    table = case.compute_outputs(FIXTURES_DIRECTORY / name, case.write_table(tmp_path))["predict"]
    expected = read_expected_json(name)["outputs"]["predict"]
    assert list(table) == list(expected)
    assert_json_close(table, expected)


@pytest.mark.parametrize("name", [*cases.MODEL_CASES, *cases.COMMAND_CASES])
def test_load_restores_parameters_and_fitted_attributes(name):
    attributes = cases.get_attributes(tcnjax.load(FIXTURES_DIRECTORY / name))
    assert_json_close(attributes, read_expected_json(name)["attributes"], tolerance=0)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_saving_loaded_model_writes_equal_files(name, tmp_path):
    tcnjax.load(FIXTURES_DIRECTORY / name).save(tmp_path)
    manifest, arrays = read_model_files(tmp_path)
    expected_manifest, expected_arrays = read_model_files(FIXTURES_DIRECTORY / name)
    assert manifest == expected_manifest
    chex.assert_trees_all_equal(arrays, expected_arrays, strict=True)


def test_fixtures_cover_every_model_class():
    models = [tcnjax.load(FIXTURES_DIRECTORY / name).head_.model for name in MODEL_NAMES]
    assert {type(model) for model in models} == set(tcnjax.MODELS.values())


X = (np.arange(16 * 6 * 2, dtype=np.float32) % 7 / 4).reshape(16, 6, 2)
EXAMPLES = tcnjax.Examples(X, X[:, -2, 0])
TRUNCATED_RUN_MODELS = {
    "run-1-tcn": tcnjax.TCN((3, 3)),
    "run-1-ltrnn_sfm": tcnjax.LTRNNSFM(3, 2, frequencies=2),
}


@parametrize_fixtures(TRUNCATED_RUN_MODELS)
def test_run_without_last_checkpoint_resumes_to_stored_weights(name, tmp_path, capsys):
    # The fixture is a finished run whose last checkpoint and `result.json` were deleted.
    directory = copy_fixture(name, tmp_path)
    expected_variables = tcnjax.load_weights(directory / "weights.safetensors")
    last_epoch = read_metrics(directory)[-1]
    head = tcnjax.ValueHead(TRUNCATED_RUN_MODELS[name])
    settings = tcnjax.TrainSettings(epochs=2, batch_size=8)
    result = tcnjax.train(head, (EXAMPLES, EXAMPLES), settings, folder=directory)
    assert "resuming at step 3" in capsys.readouterr().err
    assert_close(result.variables, expected_variables)
    assert result.summary["valid"] == pytest.approx(last_epoch["valid_mse"], rel=1e-4)


def load_expected_variables(name):
    return tcnjax.load_weights(FIXTURES_DIRECTORY / name / "expected.safetensors")


@parametrize_fixtures(cases.RUN_CASES)
def test_interrupted_run_resumes_to_uninterrupted_outcome(name, tmp_path, capsys):
    case = cases.RUN_CASES[name]
    outcome = case.train(copy_fixture(name, tmp_path))
    assert f"resuming at step {case.stop_step}\n" in capsys.readouterr().err
    assert_close(outcome.variables, load_expected_variables(name))
    assert_json_close(outcome.outputs, read_expected_json(name))


@parametrize_fixtures(["run-1-average"])
def test_interrupted_run_resumes_its_moving_average(name, tmp_path, capsys):
    outcome = cases.AVERAGE_CASE.train(copy_fixture(name, tmp_path))
    assert f"resuming at step {cases.AVERAGE_CASE.stop_step}\n" in capsys.readouterr().err
    assert_json_close(outcome.outputs, read_expected_json(name))

    # The stored average lacks the weights after the last update, which the result includes.
    step_count = outcome.outputs["history"][-1]["step"]
    # The second term is the warm-up of the average, which gives early updates a larger weight.
    step_size = max(1 - cases.AVERAGE_DECAY, 9 / (9 + step_count))
    expected_variables = optax.incremental_update(
        tcnjax.load_weights(FIXTURES_DIRECTORY / name / "unaveraged.safetensors"),
        load_expected_variables(name),
        step_size,
    )
    assert_close(outcome.variables, expected_variables)


@parametrize_fixtures(["run-1-experiment"])
def test_interrupted_experiment_resumes_to_uninterrupted_outcome(name, tmp_path, capfd):
    directory = copy_fixture(name, tmp_path)
    cases.run_module("experiments.run", *cases.make_experiment_arguments(directory))
    assert f"resuming at step {cases.EXPERIMENT_STOP_STEP}\n" in capfd.readouterr().err
    outcome = cases.read_experiment_outcome(directory)
    assert_close(outcome.variables, load_expected_variables(name))
    assert_json_close(outcome.outputs, read_expected_json(name))
