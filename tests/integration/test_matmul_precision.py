"""Tests that the matrix-product precision of lowered programs is the requested one."""

import re

import jax
import numpy as np
import pytest

import tcnjax
from tests.helpers import SMALL_ESTIMATOR_SETTINGS, make_normal_array, make_tone_recordings


def assert_products_use_highest_precision(stablehlo):
    """Asserts that `stablehlo` has matrix products or convolutions, all at HIGHEST precision."""
    products = re.findall(r"stablehlo\.(?:dot|conv)(?!ert).*", stablehlo)
    assert products
    assert all("HIGHEST" in product for product in products)


@pytest.mark.parametrize("model_name", ["tcn", "lstm"])
def test_precision_scope_inside_jit_applies_to_gpu_backward_pass(model_name):
    model, x = tcnjax.create(model_name, 4, 1), make_normal_array(0, 2, 5, 1)

    @jax.jit
    def compute_gradient(variables):
        with jax.default_matmul_precision("highest"):
            return jax.grad(lambda variables: model.apply(variables, x).sum())(variables)

    with jax.default_matmul_precision("default"):
        traced = compute_gradient.trace(jax.eval_shape(model.init, jax.random.key(0), x))
        stablehlo = traced.lower(lowering_platforms=("cuda",)).as_text()
    assert_products_use_highest_precision(stablehlo)


@pytest.mark.slow
@pytest.mark.parametrize("estimator_type", ["classifier", "forecaster"])
def test_estimators_and_exports_predict_at_highest_precision(estimator_type, tmp_path):
    settings = SMALL_ESTIMATOR_SETTINGS | {"steps": 2, "model": "gru"}
    export_path, dump_directory = tmp_path / "export", tmp_path / "programs"
    with jax.default_matmul_precision("default"):
        if estimator_type == "classifier":
            inputs, labels = make_tone_recordings(20)
            estimator = tcnjax.Classifier(**settings).fit(inputs, labels)
        else:
            inputs = np.sin(np.arange(200) / 3)
            estimator = tcnjax.Forecaster(horizon=3, **settings).fit(inputs)
        estimator.export(export_path)

        jax.clear_caches()  # JAX dumps a program only when it compiles it.
        previous_dump_directory = jax.config.read("jax_dump_ir_to")
        jax.config.update("jax_dump_ir_to", str(dump_directory))
        try:
            estimator.predict(inputs)
        finally:
            jax.config.update("jax_dump_ir_to", previous_dump_directory)

    exported = jax.export.deserialize(bytearray(export_path.read_bytes()))
    assert_products_use_highest_precision(exported.mlir_module())
    dumped_programs = "".join(path.read_text() for path in dump_directory.glob("*.mlir"))
    assert_products_use_highest_precision(dumped_programs)
