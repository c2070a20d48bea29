"""Pins the class and field names under which modules are stored, which existing files rely on."""

import pytest

import tcnjax
from tcnjax.estimators.forecasting.head import ForecastHead
from tcnjax.estimators.supervised.heads import PooledHead, SegmentationHead
from tcnjax.serialization.schema.values import decode_value, encode_value

MODEL_FIELDS = {"norm", "dropout", "dtype", "axis_name"}
TCN_FIELDS = MODEL_FIELDS | {
    "channels",
    "kernel_size",
    "dilations",
    "stacks",
    "activation",
    "gated",
    "residual",
    "sum_skips",
    "dropout_mode",
    "causal",
    "added_levels",
}
RECURRENT_FIELDS = MODEL_FIELDS | {"features", "layers", "residual"}
INDRNN_FIELDS = RECURRENT_FIELDS | {"recurrent_bound", "memory", "scan"}
LTRNN_SFM_FIELDS = INDRNN_FIELDS | {"frequencies", "grid", "periods", "learn_frequencies"}

HEAD_FIELDS = {"model", "outputs", "loss"}
RECORDING_HEAD_FIELDS = HEAD_FIELDS | {"sizes", "change_gains", "usual_length", "patch", "augment"}
FORECAST_HEAD_FIELDS = HEAD_FIELDS | {
    "quantiles",
    "seasons",
    "patch",
    "columns",
    "past_sizes",
    "future_sizes",
    "static_sizes",
}


@pytest.mark.parametrize(
    ("name", "stored_name", "stored_fields"),
    [
        ("tcn", "TCN", TCN_FIELDS),
        ("ltrnn_sfm", "LTRNNSFM", LTRNN_SFM_FIELDS),
        ("sfm", "SFM", RECURRENT_FIELDS | {"frequencies", "adaptive"}),
        ("indrnn", "IndRNN", INDRNN_FIELDS),
        ("lstm", "LSTM", RECURRENT_FIELDS | {"forget_bias"}),
        ("peephole_lstm", "PeepholeLSTM", RECURRENT_FIELDS | {"forget_bias"}),
        ("gru", "GRU", RECURRENT_FIELDS | {"forget_bias"}),
        ("rnn", "RNN", RECURRENT_FIELDS),
        ("clockwork", "Clockwork", RECURRENT_FIELDS | {"modules"}),
        ("eurnn", "EURNN", RECURRENT_FIELDS | {"capacity"}),
    ],
)
def test_stored_names_of_model_are_unchanged(name, stored_name, stored_fields):
    encoded_model = encode_value(tcnjax.create(name), tcnjax.MODELS.values())
    assert encoded_model.pop("module") == stored_name
    assert set(encoded_model) == stored_fields


@pytest.mark.parametrize(
    ("head_class", "stored_name", "stored_fields"),
    [
        (PooledHead, "PooledHead", RECORDING_HEAD_FIELDS),
        (SegmentationHead, "SegmentHead", RECORDING_HEAD_FIELDS),
        (ForecastHead, "ForecastHead", FORECAST_HEAD_FIELDS),
    ],
)
def test_stored_names_of_head_are_unchanged(head_class, stored_name, stored_fields):
    head = head_class(tcnjax.GRU(4), outputs=2, loss="squared", patch_size=3)
    module_classes = [head_class, tcnjax.GRU]
    encoded_head = encode_value(head, module_classes)
    assert decode_value(encoded_head, module_classes) == head
    assert encoded_head.pop("module") == stored_name
    assert set(encoded_head) == stored_fields
