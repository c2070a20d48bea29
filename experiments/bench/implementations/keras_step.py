"""A benchmark step in keras-tcn, on the backend that `KERAS_BACKEND` selects.

Unlike the other implementations, keras-tcn has no weight normalization.
"""

from functools import partial

import keras
import numpy as np
import tcn as keras_tcn

import tcnjax
from experiments.bench.cases import BenchmarkCase, StepFunction

LOSS_FUNCTIONS = {
    "softmax": keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    "squared": "mse",
    "sigmoid": keras.losses.BinaryCrossentropy(from_logits=True),
    "none": lambda _, outputs: keras.ops.mean(outputs**2),
}


def build_step(case: BenchmarkCase) -> StepFunction:
    """Returns a function that runs one step of `case`, whose model must be a TCN."""
    model = case.model
    assert isinstance(model, tcnjax.TCN)
    x, targets = case.make_batch()
    backbone = keras_tcn.TCN(
        list(model.channels),
        model.kernel_size,
        dilations=[dilation for _, dilation in model.levels],
        use_skip_connections=False,
        dropout_rate=model.dropout,
        return_sequences=case.is_per_step,
    )
    inputs = keras.Input(batch_shape=x.shape, dtype=x.dtype.name)
    if case.readout == "tokens":
        embedding = keras.layers.ReversibleEmbedding(case.output_features, model.output_features)
        outputs = embedding(backbone(embedding(inputs))[:, case.context :], reverse=True)
    elif case.readout == "none":
        outputs = backbone(inputs)
    else:
        outputs = keras.layers.Dense(case.output_features)(backbone(inputs))
    network = keras.Model(inputs, outputs)
    network.compile(keras.optimizers.Adam(1e-3), LOSS_FUNCTIONS[case.loss])
    if case.mode == "infer":
        return lambda: np.asarray(network.predict_on_batch(x))
    return partial(network.train_on_batch, x, targets)
