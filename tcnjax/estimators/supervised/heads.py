"""The networks of `Classifier` and `Regressor`. Inputs are encoded columns, with NaN if missing."""

from typing import ClassVar

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from tcnjax.estimators.features import (
    Sequences,
    compress_outliers,
    encode_one_hot,
    make_patches,
    select_numeric_columns,
)
from tcnjax.estimators.supervised.augmentation import crop_randomly, rescale_randomly
from tcnjax.models.heads import Head
from tcnjax.ops.masks import make_step_mask, mask_padding, take_last_step
from tcnjax.serialization.schema.modules import (
    POOLED_HEAD_SCHEMA,
    SEGMENTATION_HEAD_SCHEMA,
    ModuleSchema,
)

MAX_LENGTH_RATIO = 32
"""The length feature is clipped at this factor above and below `reference_length`."""
VARIANCE_EPSILON = 1e-6


class RecordingHead(Head):
    """Base class of the heads that derive the model's input features from a recording.

    The features are the columns and the first differences of the numeric columns. A head that
    predicts once per recording adds the numeric columns standardized within the recording.

    Attributes:
        category_counts: The number of categories in each column, which is 0 if it is numeric.
        difference_scales: Per numeric column, the factor that scales its differences to about 1.
        reference_length: If set, the logarithm of `length / reference_length` is a feature.
        patch_size: The number of input steps per model step.
        augment: Whether training randomly crops and rescales half of the recordings.
    """

    category_counts: tuple[int, ...] = ()
    difference_scales: tuple[float, ...] = ()
    reference_length: int | None = None
    patch_size: int = 1
    augment: bool = False

    def make_model_inputs(
        self, x: Sequences, lengths: Int[Array, " batch"] | None, train: bool = False
    ) -> tuple[Sequences, Int[Array, " batch"]]:
        """Returns the model's input and its lengths, and stores both as an intermediate value.

        `compute_amplitudes` reads that value under the name "model_inputs".
        """
        chex.assert_shape(x, (None, None, len(self.category_counts)))
        if lengths is None:
            lengths = jnp.full(len(x), x.shape[1], jnp.int32)
        is_augmented = train and self.augment
        if is_augmented and not self.per_step:
            x, lengths = crop_randomly(self.make_rng("dropout"), x, lengths)
        values = select_numeric_columns(x, self.category_counts)
        if is_augmented:
            values = rescale_randomly(self.make_rng("dropout"), values)
        differences = jnp.diff(values, axis=1, prepend=values[:, :1])
        differences *= np.array(self.difference_scales, np.float32)[None, None]
        features = [
            compress_outliers(values),
            compress_outliers(differences),
            *encode_one_hot(x, self.category_counts),
        ]
        if not self.per_step:
            features.append(compress_outliers(_standardize_per_recording(values, lengths)))
        if self.reference_length:
            ratios = lengths / self.reference_length
            log_ratios = jnp.log(jnp.clip(ratios, 1 / MAX_LENGTH_RATIO, MAX_LENGTH_RATIO))
            features.append(jnp.broadcast_to(log_ratios[:, None, None], (*x.shape[:2], 1)))
        model_inputs = make_patches(jnp.concatenate(features, axis=2), lengths, self.patch_size)
        if not self.is_initializing():
            self.sow("intermediates", "model_inputs", model_inputs)
        return model_inputs


class PooledHead(RecordingHead):
    """Predicts once per recording, from the mean, the maximum and the last of the outputs."""

    stored_schema: ClassVar[ModuleSchema] = POOLED_HEAD_SCHEMA

    def __call__(  # type: ignore[override]
        self, x: Sequences, lengths: Int[Array, " batch"] | None = None, train: bool = False
    ) -> Float[Array, "batch outputs"]:
        x, lengths = self.make_model_inputs(x, lengths, train)
        y = self.model(x, lengths, train=train).astype(jnp.float32)
        mean = y.sum(1) / jnp.maximum(lengths, 1)[:, None]
        step_mask = make_step_mask(lengths, y.shape[1])[..., None]
        maximum = mask_padding(jnp.where(step_mask, y, -jnp.inf).max(1), lengths > 0)
        return self.decode(jnp.concatenate([mean, maximum, take_last_step(y, lengths)], axis=1))


class SegmentationHead(RecordingHead):
    """Predicts at every step."""

    per_step: ClassVar[bool] = True
    stored_schema: ClassVar[ModuleSchema] = SEGMENTATION_HEAD_SCHEMA

    def __call__(  # type: ignore[override]
        self, x: Sequences, lengths: Int[Array, " batch"] | None = None, train: bool = False
    ) -> Float[Array, "batch time outputs"]:
        return self.decode(self.model(*self.make_model_inputs(x, lengths, train), train=train))


def _standardize_per_recording(x: Sequences, lengths: Int[Array, " batch"]) -> Sequences:
    def compute_mean(values: Sequences) -> Float[Array, "batch 1 features"]:
        total = mask_padding(values, make_step_mask(lengths, x.shape[1])).sum(1, keepdims=True)
        return total / jnp.maximum(lengths, 1)[:, None, None]

    centered = x - compute_mean(x)
    return centered * jax.lax.rsqrt(compute_mean(centered**2) + VARIANCE_EPSILON)
