"""Tests of the JSON encoding of settings, labels and modules."""

import json
import math

import jax.numpy as jnp
import numpy as np
import pytest

import tcnjax
from tcnjax import MODELS, ModelFolderError
from tcnjax.serialization.schema.values import decode_value, encode_value


def encode_as_strict_json(value, module_classes=()):
    """Encodes `value`, and passes the result through JSON text that may not contain NaN."""
    return json.loads(json.dumps(encode_value(value, module_classes), allow_nan=False))


@pytest.mark.parametrize(
    ("value", "stored_value"),
    [
        (None, None),
        (True, True),
        (2**60, 2**60),
        (2.0, 2.0),
        ("inf", "inf"),
        (math.inf, {"float": "inf"}),
        (-math.inf, {"float": "-inf"}),
        (math.nan, {"float": "nan"}),
        (b"a\xff", {"bytes": "61ff"}),
        ((1, ("a", b"b")), [1, ["a", {"bytes": "62"}]]),
        ({True: 9, ("a", 1): 0.5}, {"pairs": [[True, 9], [["a", 1], 0.5]]}),
        ({"float": "inf"}, {"pairs": [["float", "inf"]]}),
    ],
    ids=repr,
)
def test_value_round_trips_through_stored_form(value, stored_value):
    assert encode_as_strict_json(value) == stored_value
    assert repr(decode_value(stored_value)) == repr(value)  # Also compares types, and NaN.


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.int64(3), 3),
        (np.True_, True),
        (np.float32("inf"), math.inf),
        (np.str_("a"), "a"),
        (np.array([0.1, 0.9]), (0.1, 0.9)),
        ([1, [2]], (1, (2,))),
    ],
    ids=repr,
)
def test_numpy_values_and_lists_decode_as_builtin_scalars_and_tuples(value, expected):
    assert repr(decode_value(encode_as_strict_json(value))) == repr(expected)


@pytest.mark.parametrize("name", MODELS)
def test_registered_model_round_trips(name):
    model = tcnjax.create(name, dropout=0.25)
    assert decode_value(encode_as_strict_json(model, MODELS.values()), MODELS.values()) == model


def test_model_dtype_is_stored_by_name():
    encoded_model = encode_as_strict_json(tcnjax.GRU(4, dtype=jnp.bfloat16), [tcnjax.GRU])
    assert encoded_model["dtype"] == "bfloat16"
    assert np.dtype(decode_value(encoded_model, [tcnjax.GRU]).dtype) == jnp.bfloat16


def test_encode_rejects_subclass_of_listed_model():
    class UserGRU(tcnjax.GRU):
        pass

    with pytest.raises(ModelFolderError, match="cannot save UserGRU as a model"):
        encode_value(UserGRU(4), MODELS.values())


def test_encode_rejects_arbitrary_object():
    with pytest.raises(ModelFolderError, match="cannot save object as a label"):
        encode_value([object()])


def test_decode_rejects_unlisted_module():
    with pytest.raises(KeyError, match="GRU"):
        decode_value(encode_value(tcnjax.GRU(4), [tcnjax.GRU]), [tcnjax.TCN])
