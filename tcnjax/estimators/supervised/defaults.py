"""The default network and training plan of `Classifier` and `Regressor`, derived from the data."""

import math

import numpy as np

from tcnjax.estimators.ensemble_training import (
    TrainingPlan,
    estimate_step_flops,
    limit_plan_to_budget,
)
from tcnjax.estimators.fit_context import EnsembleSettings
from tcnjax.estimators.supervised.heads import PooledHead, RecordingHead, SegmentationHead
from tcnjax.estimators.supervised.segments import SegmentExamples
from tcnjax.models.registry import get_model_spec
from tcnjax.training.settings import TrainSettings

FLOP_BUDGET = 7e12
"""The limit on default training: about two minutes on two CPU cores."""
DEFAULT_FEATURES = 32
MAX_MEMBERS = 5
SMALL_DATASET_SIZE = 500
"""With fewer examples, validation is too noisy to select an epoch, and dropout is increased."""
EXAMPLES_PER_LABELED_WINDOW = 5
"""A window with a target at every step counts as this many examples."""
DIFFERENCE_WINDOW_LENGTH = 256
MAX_DIFFERENCE_WINDOWS = 1024
MAX_DIFFERENCE_SCALE_EXPONENT = 10
TYPICAL_LENGTH_QUANTILE = 0.9
LENGTH_FEATURE_RATIO = 1.5
"""The length is an input feature if the longest recording exceeds the shortest by this factor."""
DEFAULT_BATCH_SIZE_BOUNDS = (16, 64)
BASE_STEP_COUNT = 300
DEFAULT_PASS_COUNT = 12
"""Default training takes `BASE_STEP_COUNT` steps, plus this many passes over the windows."""


def make_default_head(
    settings: EnsembleSettings,
    examples: SegmentExamples,
    category_counts: tuple[int, ...],
    output_count: int,
    *,
    is_classification: bool,
    augment: bool,
) -> RecordingHead:
    """Constructs the network for `examples`, which has one segment per recording."""
    lengths = examples.lengths
    patch_size, reference_length = 1, None
    if examples.per_step:
        # A TCN's receptive field is below twice the requested length, so requesting 3/8 of the
        # window keeps it below 3/4 of the window.
        length = max(3 * examples.window_length // 8, 1)
        model = settings.make_model("per_step", length, DEFAULT_FEATURES, dropout=0.1)
    else:
        typical_length = np.quantile(lengths, TYPICAL_LENGTH_QUANTILE)
        patch_size = math.ceil(typical_length / get_model_spec(settings.model).max_pooled_length)
        length = math.ceil(typical_length / patch_size)
        # Dropout shifts the batch norm statistics, which hurts regression more than it helps.
        dropout = 0.2 if is_classification and len(lengths) < SMALL_DATASET_SIZE else 0.0
        model = settings.make_model("pooled", length, DEFAULT_FEATURES, dropout=dropout)
        if lengths.max() > LENGTH_FEATURE_RATIO * lengths.min():
            reference_length = 2 ** round(math.log2(np.median(lengths)))
    head_class = SegmentationHead if examples.per_step else PooledHead
    return head_class(
        model,
        output_count,
        "softmax" if is_classification else "squared",
        category_counts=category_counts,
        difference_scales=_compute_difference_scales(examples, category_counts),
        reference_length=reference_length,
        patch_size=patch_size,
        augment=augment,
    )


def make_default_plan(
    settings: EnsembleSettings, head: RecordingHead, examples: SegmentExamples
) -> TrainingPlan:
    """Chooses the batch size, the step count and the member count for `examples`."""
    window_count = _count_windows(examples)
    # The default is the power of two that is nearest to the square root of `window_count`.
    default_batch_size = int(
        np.clip(2 ** round(math.log2(window_count) / 2), *DEFAULT_BATCH_SIZE_BOUNDS)
    )
    batch_size = settings.batch_size or default_batch_size
    unrounded_step_count = BASE_STEP_COUNT + DEFAULT_PASS_COUNT * window_count / batch_size
    # Rounded to a power of sqrt(2), so that cross-validation folds share one compiled program.
    step_count = round(2 ** (round(2 * math.log2(unrounded_step_count)) / 2))
    train_settings = TrainSettings(
        batch_size=batch_size, learning_rate=5e-3, warmup=0.1, clip=1.0, weight_decay=0.05
    )
    model_length = math.ceil(examples.window_length / head.patch_size)
    step_flops = estimate_step_flops(head, examples, batch_size, model_length)
    default_plan = TrainingPlan(train_settings, step_count, MAX_MEMBERS)
    return limit_plan_to_budget(default_plan, FLOP_BUDGET / step_flops, settings)


def is_small_dataset(examples: SegmentExamples) -> bool:
    """Returns whether a validation split of `examples` is too small to select an epoch."""
    examples_per_window = EXAMPLES_PER_LABELED_WINDOW if examples.per_step else 1
    return _count_windows(examples) * examples_per_window < SMALL_DATASET_SIZE


def _count_windows(examples: SegmentExamples) -> int:
    return int(np.ceil(examples.lengths / examples.window_length).sum())


def _compute_difference_scales(
    examples: SegmentExamples, category_counts: tuple[int, ...]
) -> tuple[float, ...]:
    """Returns, per numeric column, the factor that scales its first differences to about 1."""
    length = DIFFERENCE_WINDOW_LENGTH
    windows = examples.segments.make_windows(length, length).subsample(MAX_DIFFERENCE_WINDOWS)
    differences = np.diff(examples.steps[windows.make_row_indices(length)], axis=1)
    differences = differences[np.arange(1, length) < windows.lengths[:, None]]
    return tuple(
        _compute_difference_scale(abs(differences[:, index]))
        for index, category_count in enumerate(category_counts)
        if not category_count
    )


def _compute_difference_scale(magnitudes: np.ndarray) -> float:
    """Returns the inverse of the median nonzero magnitude, or 0 for a constant column.

    The median keeps high-amplitude recordings from dominating. Rounding to a power of two lets
    most folds of a dataset share one compiled program.
    """
    nonzero_magnitudes = magnitudes[magnitudes > 0]
    if not len(nonzero_magnitudes):
        return 0.0
    exponent = -round(math.log2(np.median(nonzero_magnitudes)))
    return 2.0 ** min(exponent, MAX_DIFFERENCE_SCALE_EXPONENT)
