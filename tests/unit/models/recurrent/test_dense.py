"""Tests of the cells with a dense recurrent matrix: agreement with Flax, and `forget_bias`."""

import functools

import flax.linen as nn
import jax
import numpy as np
import pytest

import tcnjax
from tests.helpers import assert_close, make_normal_array, make_random_variables

X = make_normal_array(0, 2, 11, 3)
FEATURES = 5


def split_by_gate(params, gate_names):
    """Returns `(gate_name, kernel, recurrent_kernel, bias)` for each gate of one layer."""
    arrays = (
        np.split(params[name], len(gate_names), axis=-1)
        for name in ("kernel", "recurrent_kernel", "bias")
    )
    return zip(gate_names, *arrays, strict=True)


def convert_lstm_to_flax(params):
    """Returns Flax's LSTM cell, and one layer's `params` in its layout."""
    flax_params = {}
    for gate, kernel, recurrent_kernel, bias in split_by_gate(params, "ifgo"):
        flax_params[f"i{gate}"] = {"kernel": kernel}
        flax_params[f"h{gate}"] = {"kernel": recurrent_kernel, "bias": bias}
    return nn.LSTMCell(FEATURES), flax_params


def convert_gru_to_flax(params):
    """Returns Flax's GRU cell, and one layer's `params` in its layout."""
    flax_params = {}
    for gate, kernel, recurrent_kernel, bias in split_by_gate(params, "rzn"):
        flax_params[f"i{gate}"] = {"kernel": kernel, "bias": bias}
        flax_params[f"h{gate}"] = {"kernel": recurrent_kernel}
    flax_params["hn"]["bias"] = params["candidate_bias"]
    return nn.GRUCell(FEATURES), flax_params


def convert_rnn_to_flax(params):
    """Returns Flax's tanh cell, and one layer's `params` in its layout."""
    flax_params = {
        "i": {"kernel": params["kernel"], "bias": params["bias"]},
        "h": {"kernel": params["recurrent_kernel"]},
    }
    return nn.SimpleCell(FEATURES), flax_params


@pytest.mark.parametrize(
    ("name", "convert_to_flax"),
    [
        pytest.param("lstm", convert_lstm_to_flax, marks=pytest.mark.slow),
        ("gru", convert_gru_to_flax),
        pytest.param("rnn", convert_rnn_to_flax, marks=pytest.mark.slow),
    ],
)
def test_outputs_and_gradients_match_flax(name, convert_to_flax):
    model = tcnjax.create(name, FEATURES, 1)
    variables = make_random_variables(model, 3)
    flax_cell, flax_params = convert_to_flax(variables["params"]["layer_0"])
    apply_flax_model = functools.partial(nn.RNN(flax_cell).apply, {"params": {"cell": flax_params}})
    y, apply_vjp = jax.vjp(functools.partial(model.apply, variables), X)
    flax_y, apply_flax_vjp = jax.vjp(apply_flax_model, X)
    assert_close((y, apply_vjp(y)), (flax_y, apply_flax_vjp(y)))


@pytest.mark.parametrize("name", ["lstm", pytest.param("gru", marks=pytest.mark.slow)])
def test_forget_bias_is_added_to_forget_gate_only(name):
    variables = tcnjax.create(name, FEATURES, 1, forget_bias=10.0).init(jax.random.key(0), X)
    bias = variables["params"]["layer_0"]["bias"]
    # The forget gate (the update gate of a GRU) is the second block of `FEATURES` entries.
    assert np.flatnonzero(bias > 9).tolist() == [5, 6, 7, 8, 9]
