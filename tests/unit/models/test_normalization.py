"""Tests of the running statistics of batch normalization."""

import jax
import numpy as np

import tcnjax
from tests.helpers import assert_close, make_normal_array


def test_running_statistics_exclude_padding():
    model = tcnjax.RNN(4, norm="batch")
    x, lengths = make_normal_array(0, 2, 11, 3), np.array([11, 4])
    variables = model.init(jax.random.key(0), x, train=True)
    assert not variables["batch_stats"]["layer_0"]["mean"].any()
    _, updates = model.apply(variables, x, lengths, train=True, mutable=["batch_stats"])

    layer_params = variables["params"]["layer_0"]
    cell_params = {name: value for name, value in layer_params.items() if name != "norm"}
    unnormalized_y = tcnjax.RNN(4).apply({"params": {"layer_0": cell_params}}, x)
    unpadded_y = np.concatenate([unnormalized_y[0], unnormalized_y[1, :4]])
    # One update with momentum 0.9, from an initial mean of 0 and variance of 1.
    expected = {"mean": 0.1 * unpadded_y.mean(0), "var": 0.9 + 0.1 * unpadded_y.var(0)}
    assert_close(updates["batch_stats"]["layer_0"], expected)
