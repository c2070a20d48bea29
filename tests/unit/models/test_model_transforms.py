"""Tests of every registered model under JAX transformations, in bfloat16, and for other targets."""

import re

import chex
import jax
import jax.export
import pytest

from tests import reference_equations
from tests.helpers import assert_close, to_float64
from tests.unit.models import checks
from tests.unit.models.cases import (
    ALL_MODELS,
    LENGTHS,
    REGISTERED_MODELS,
    X,
    compute_vjp,
    get_variables,
    is_causal,
    parametrize_models,
    stream_chunk,
)


@parametrize_models(ALL_MODELS, fast=["rnn"])
def test_vmap_and_pmap_match_batch(model):
    checks.assert_vmap_and_pmap_match_batch(model)


@parametrize_models({name: REGISTERED_MODELS[name] for name in ("tcn", "ltrnn_sfm", "lstm")})
def test_explicit_mesh_shard_map_and_remat_preserve_gradients(model):
    checks.assert_sharding_and_remat_preserve_gradients(model)


@pytest.mark.slow
class TestChexVariants(chex.TestCase):
    """Runs each model with and without `jax.jit`, and with device and host arrays."""

    @chex.variants(with_jit=True, without_jit=True, with_device=True, without_device=True)
    def test_outputs_match_reference(self):
        for name, model in REGISTERED_MODELS.items():
            with self.subTest(name):
                variables = get_variables(model)
                apply_model = self.variant(lambda *args, model=model: model.apply(*args))
                expected = reference_equations.compute_outputs(
                    model, to_float64(variables), X, LENGTHS
                )
                assert_close(apply_model(variables, X, LENGTHS), expected, 5e-5)


@parametrize_models(ALL_MODELS, fast=["gru"])
def test_bfloat16_keeps_float32_state_and_gradients(model):
    checks.assert_bfloat16_keeps_full_precision_state(model)


@parametrize_models(ALL_MODELS, fast=["tcn"])
def test_tpu_and_cuda_lowering_contains_no_float64(model):
    def run_all_methods(x, lengths):
        results = [compute_vjp(model, method, x, lengths) for method in ("__call__", "last")]
        if is_causal(model):
            results.append(jax.tree.leaves(stream_chunk(model, x, None, lengths)))
        return results

    # TPUs reject float64. Without x64 mode, JAX would silently convert it to float32.
    with jax.enable_x64():
        export = jax.export.export(jax.jit(run_all_methods), platforms=["tpu", "cuda"])
        mlir_text = export(X, LENGTHS).mlir_module()
    assert not re.search(r"\dx(complex<)?f64>", mlir_text)
