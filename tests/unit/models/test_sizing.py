"""Tests of `tcnjax.match_size`."""

import functools

import jax
import pytest

import tcnjax
from tests.helpers import make_normal_array

X = make_normal_array(0, 2, 11, 3)
PARAMETER_COUNT = 5000
MAX_PARAMETER_COUNT_ERROR = 300


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name == "rnn" else pytest.mark.slow) for name in tcnjax.MODELS],
)
def test_match_size_selects_nearest_width(name):
    add_head = functools.partial(tcnjax.ClassHead, outputs=10)
    model = tcnjax.match_size(name, PARAMETER_COUNT, X, head=add_head, layers=1)
    width = model.channels[0] if name == "tcn" else model.features

    def compute_size_error(width):
        shapes = jax.eval_shape(add_head(tcnjax.create(name, width, 1)).init, jax.random.key(0), X)
        return abs(tcnjax.count_parameters(shapes) - PARAMETER_COUNT)

    neighbor_errors = compute_size_error(width - 1), compute_size_error(width + 1)
    assert compute_size_error(width) <= min(*neighbor_errors, MAX_PARAMETER_COUNT_ERROR)


def test_match_size_rejects_fixed_width():
    with pytest.raises(tcnjax.SettingsError, match="chooses the width"):
        tcnjax.match_size("tcn", PARAMETER_COUNT, X, channels=(4, 4))
