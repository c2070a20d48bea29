"""Tests that the benchmark's PyTorch cells compute the same function as tcnjax's."""

import numpy as np
import pytest

import tcnjax
from tests.helpers import make_random_variables

torch = pytest.importorskip("torch")

from experiments.bench.implementations.torch_cells import LOOP_CLASSES  # noqa: E402


@pytest.mark.parametrize(
    "model_name",
    [
        "ltrnn_sfm",
        "indrnn",
        pytest.param("sfm", marks=pytest.mark.slow),
        pytest.param("peephole_lstm", marks=pytest.mark.slow),
        pytest.param("clockwork", marks=pytest.mark.slow),
        pytest.param("eurnn", marks=pytest.mark.slow),
    ],
)
def test_torch_loop_matches_tcnjax_model(model_name):
    layers = 2 if model_name in ("ltrnn_sfm", "indrnn") else 1
    model = tcnjax.create(model_name, features=8, layers=layers)
    x = np.random.default_rng(0).standard_normal((2, 11, 3), np.float32)
    variables = make_random_variables(model, 3)
    torch_model = LOOP_CLASSES[type(model)](model, input_features=3)
    for layer, params in zip(torch_model.layers, variables["params"].values(), strict=True):
        layer.load_state_dict({name: torch.tensor(array) for name, array in params.items()})
    expected = model.apply(variables, x, method="last")
    actual = torch_model(torch.tensor(x)).detach()
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
