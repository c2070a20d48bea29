"""The immutable result of fitting a classifier or a regressor."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from tcnjax.data.encoding import TableEncoder
from tcnjax.estimators.fitted import FittedModel
from tcnjax.estimators.supervised.heads import RecordingHead
from tcnjax.typing import AnyArray, ArrayNamespace


@dataclass(frozen=True)
class SupervisedTransforms:
    """The mappings from the user's data to the network's inputs, and from its outputs back.

    Attributes:
        encoder: The encoder of the input columns.
        window_length: The length of the longest training example.
        output_offsets: Per output, the `offset` in `offset + scale * network_output`.
        output_scales: Per output, the `scale` in that expression, including calibration.
        has_scalar_targets: Whether the training targets had no output axis.
        step_column_names: If `X` was a DataFrame with one recording per row, its column names.
    """

    encoder: TableEncoder
    window_length: int
    output_offsets: tuple[float, ...]
    output_scales: tuple[float, ...]
    has_scalar_targets: bool
    step_column_names: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedSupervisedModel(FittedModel[RecordingHead]):
    """A fitted classifier or regressor.

    Attributes:
        transforms: The input encoding and the output scaling.
        classes: The label of each output, or None for a regressor.
        validation_score: The accuracy or standardized MSE on the held-out examples, if any.
    """

    transforms: SupervisedTransforms
    classes: np.ndarray | None
    validation_score: float | None

    @property
    def per_step(self) -> bool:
        """Whether the model predicts at every step."""
        return self.ensemble.head.per_step

    def compute_outputs(
        self,
        x: Float[AnyArray, "batch time columns"],
        lengths: Int[AnyArray, " batch"],
        xp: ArrayNamespace = np,
    ) -> Float[AnyArray, "batch ... outputs"]:
        """Returns the members' mean class probabilities or values for an encoded batch."""
        outputs = self.ensemble.apply(xp, x, lengths)
        shape = (1,) * (outputs.ndim - 1) + (-1,)
        offsets = np.reshape(self.transforms.output_offsets, shape)
        scales = np.reshape(self.transforms.output_scales, shape)
        outputs = offsets + scales * outputs
        if self.classes is not None:
            exponentials = xp.exp(outputs - outputs.max(-1, keepdims=True))
            outputs = exponentials / exponentials.sum(-1, keepdims=True)
        return outputs.mean(0)

    def decode_outputs(self, outputs: Float[np.ndarray, "rows outputs"]) -> np.ndarray:
        """Converts probabilities to labels, or values to the shape of the training targets."""
        if self.classes is not None:
            return self.classes[outputs.argmax(-1)]
        return outputs[..., 0] if self.transforms.has_scalar_targets else outputs
