"""The exported functions of a classifier or a regressor, from raw values to predictions."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from tcnjax.estimators.export import describe_columns, standardize_columns
from tcnjax.estimators.supervised.fitted import FittedSupervisedModel
from tcnjax.serialization.stablehlo import ExportSpec
from tcnjax.typing import AnyArray

Window = Float[Array, "time columns"]


def make_supervised_export_spec(fitted: FittedSupervisedModel, streaming: bool) -> ExportSpec:
    """Returns the function of one window, or with `streaming` the step that appends one sample."""
    encoder, window_length = fitted.transforms.encoder, fitted.transforms.window_length

    def predict_window(x: Window, length: Int[Array, ""]) -> AnyArray:
        return fitted.compute_outputs(standardize_columns(encoder, x)[None], length[None], jnp)[0]

    def update_stream(
        x: Window, length: Int[Array, ""], sample: Float[Array, " columns"]
    ) -> tuple[AnyArray, Window, Int[Array, ""]]:
        x = jnp.where(length < window_length, x, jnp.roll(x, -1, axis=0))
        length = jnp.minimum(length + 1, window_length)
        x = x.at[length - 1].set(sample)
        outputs = predict_window(x, length)
        return outputs[length - 1] if fitted.per_step else outputs, x, length

    arguments = {
        "x": jax.ShapeDtypeStruct((window_length, len(encoder)), np.float32),
        "lengths": jax.ShapeDtypeStruct((), np.int32),
    }
    result_names = ["values" if fitted.classes is None else "probabilities"]
    if streaming:
        arguments["sample"] = jax.ShapeDtypeStruct((len(encoder),), np.float32)
        result_names += ["x", "lengths"]
    metadata = {"columns": describe_columns(encoder), "results": result_names}
    if fitted.classes is not None:
        metadata["classes"] = fitted.classes.tolist()
    return ExportSpec(update_stream if streaming else predict_window, arguments, metadata)
