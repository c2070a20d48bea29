"""The forecaster's seasons, lookbacks, network and training plan, derived from the data."""

import math
from collections.abc import Sequence

import numpy as np

from tcnjax.data.frequency import Frequency
from tcnjax.estimators.ensemble_training import (
    FLOPS_PER_PARAMETER,
    TrainingPlan,
    estimate_step_flops,
    limit_plan_to_budget,
)
from tcnjax.estimators.fit_context import EnsembleSettings
from tcnjax.estimators.forecasting.examples import ResidualExamples
from tcnjax.estimators.forecasting.head import DECODER_FEATURES, ForecastHead
from tcnjax.estimators.forecasting.origins import OriginIndex
from tcnjax.estimators.forecasting.ridge import RidgeSettings
from tcnjax.estimators.forecasting.scaling import ExampleScaler
from tcnjax.estimators.forecasting.schema import PanelSchema
from tcnjax.estimators.forecasting.seasons import (
    detect_seasons,
    impute_missing_values,
    repeat_last_season,
)
from tcnjax.estimators.forecasting.settings import ForecastSettings
from tcnjax.training.settings import TrainSettings

MAX_SEASON = 2100
MAX_SEASON_COUNT = 3
MAX_DETECTION_COLUMNS = 32
MAX_RANKING_EXAMPLES = 2048
MIN_PROMINENCE = 0.08
"""The smallest prominence of an autocorrelation peak that counts as a season."""
MIN_PROMINENCE_WITH_CALENDAR = 0.3
"""Replaces `MIN_PROMINENCE` if the calendar already provides a season."""
SEASON_TOLERANCE = 0.1
"""A detected season within this relative distance of a calendar season is a duplicate."""
BASE_LOOKBACKS = (8, 16, 32, 64, 128, 256, 512)
MAX_MODEL_STEPS = 64
"""A longer window is divided into patches: groups of input steps that form one model step."""
MAX_FINITE_PERIODS = 7
"""The number of LTRNN-SFM state periods, excluding the infinite period of frequency zero."""
PERIOD_GRID_SIZE = 9
MIN_PERIOD_LOG_RATIO = 0.2
"""A period is a duplicate unless the logarithm of its ratio to every other one exceeds this."""
DEFAULT_FEATURES = 24
DEFAULT_BATCH_SIZE = 64
MAX_MEMBERS = 3
FLOP_BUDGET = 3e12
"""The limit on the floating-point operations of default training, summed over the members."""
DEFAULT_PASS_COUNT = 16
DEFAULT_STEP_BOUNDS = (256, 2048)
MAX_SINGLE_PASS_STEPS = 8192
"""A large dataset may exceed `DEFAULT_STEP_BOUNDS` up to this count, to complete one pass."""


def select_seasons(
    scaler: ExampleScaler, origins: OriginIndex, frequency: Frequency
) -> tuple[int, ...]:
    """Ranks the calendar's and the detected seasons by their seasonal naive error on `origins`.

    Returns:
        The best `MAX_SEASON_COUNT` seasons, or `(1,)` if there are none.
    """
    seasons = _find_candidate_seasons(origins, frequency)
    if not seasons:
        return (1,)
    example_indices = origins.sample_examples(MAX_RANKING_EXAMPLES)
    x, y, weights = scaler.gather_examples(origins, example_indices, max(seasons))
    # Down-weight windows with missing values, by the fourth power of their observed fraction.
    weights = weights * (~np.isnan(x)).mean(1, keepdims=True) ** 4

    def compute_error(season: int) -> float:
        forecast = repeat_last_season(impute_missing_values(x, season), season, y.shape[1])
        return np.nansum(abs(forecast - y) * weights)

    return tuple(sorted(seasons, key=compute_error)[:MAX_SEASON_COUNT])


def _find_candidate_seasons(origins: OriginIndex, frequency: Frequency) -> list[int]:
    panel = origins.panel
    lengths = origins.stop_rows - panel.starts
    max_season = min(int(lengths.max()) // 2, MAX_SEASON)
    longest_series = np.argsort(-lengths, kind="stable")[:MAX_DETECTION_COLUMNS]
    columns = [
        column
        for index in longest_series
        for column in panel.values[panel.starts[index] : origins.stop_rows[index]].T
    ]
    seasons = [season for season in frequency.calendar_seasons if season <= max_season]
    min_prominence = MIN_PROMINENCE_WITH_CALENDAR if seasons else MIN_PROMINENCE
    new_seasons = [
        detected
        for detected in detect_seasons(columns[:MAX_DETECTION_COLUMNS], max_season, min_prominence)
        if all(abs(detected / season - 1) > SEASON_TOLERANCE for season in seasons)
    ]
    return seasons + new_seasons


def make_ridge_candidates(
    settings: ForecastSettings, seasons: Sequence[int], training_length: int
) -> list[RidgeSettings]:
    """Returns the ridge settings for each lookback to try, in ascending order."""
    horizon = int(settings.horizon)
    lookbacks = (
        [int(settings.lookback)]
        if settings.lookback
        else _list_lookbacks(horizon, seasons, training_length)
    )
    return [
        RidgeSettings(
            lookback,
            horizon,
            imputation_season=next((season for season in seasons if season <= lookback), 1),
        )
        for lookback in lookbacks
    ]


def _list_lookbacks(horizon: int, seasons: Sequence[int], training_length: int) -> list[int]:
    """Returns multiples of a season that roughly double, up to a third of `training_length`."""

    def round_up_to_season(length: int) -> int:
        """Rounds up to a multiple of the longest season that is at most 1.5 times `length`."""
        multiple = max((season for season in seasons if season <= 1.5 * length), default=1)
        return math.ceil(length / multiple) * multiple

    candidates = {*map(round_up_to_season, BASE_LOOKBACKS), seasons[0], min(horizon, MAX_SEASON)}
    minimum, maximum = max(horizon / 2, 4), max(training_length / 3, seasons[0])
    lookbacks = [length for length in sorted(candidates) if minimum <= length <= maximum]
    return lookbacks or [max(min(training_length // 3, MAX_SEASON), 2)]


def make_default_head(
    settings: EnsembleSettings,
    schema: PanelSchema,
    lookback: int,
    seasons: Sequence[int],
    quantiles: tuple[float, ...],
) -> ForecastHead:
    """Constructs the network for windows of `lookback` steps."""
    patch_size = math.ceil(lookback / MAX_MODEL_STEPS)
    head_seasons = tuple(sorted(season for season in seasons if 1 < season <= lookback))
    model = settings.make_model(
        "last_step",
        math.ceil(lookback / patch_size),
        DEFAULT_FEATURES,
        periods=_choose_periods(head_seasons, lookback, patch_size),
    )
    return ForecastHead(
        model,
        1 + len(quantiles),
        quantiles=quantiles,
        seasons=head_seasons,
        patch_size=patch_size,
        target_count=len(schema.target_names),
        past_category_counts=schema.past.category_counts,
        future_category_counts=schema.future.category_counts,
        static_category_counts=schema.static.category_counts,
    )


def _choose_periods(seasons: Sequence[int], lookback: int, patch_size: int) -> tuple[float, ...]:
    """Returns periods in patches: the seasons, their halves, a geometric grid, and infinity."""
    grid = np.geomspace(2 * patch_size, 2 * lookback, PERIOD_GRID_SIZE)
    periods: list[float] = []
    for candidate in (*seasons, *np.divide(seasons, 2), *grid):
        is_distinct = all(
            abs(math.log(candidate / period)) > MIN_PERIOD_LOG_RATIO for period in periods
        )
        if candidate >= 2 * patch_size and is_distinct:
            periods.append(float(candidate))
    return (*sorted(period / patch_size for period in periods[:MAX_FINITE_PERIODS]), math.inf)


def make_default_plan(settings: EnsembleSettings, examples: ResidualExamples) -> TrainingPlan:
    """Chooses the batch size, the step count and the member count for `examples`."""
    batch_size = settings.batch_size or DEFAULT_BATCH_SIZE
    train_settings = TrainSettings(
        batch_size=batch_size,
        learning_rate=1.5e-3,
        warmup=0.05,
        clip=1.0,
        weight_decay=0.5,
        select="loss",
    )
    steps_per_pass = 2 ** round(math.log2(len(examples) / batch_size))
    bounded_step_count = np.clip(DEFAULT_PASS_COUNT * steps_per_pass, *DEFAULT_STEP_BOUNDS)
    step_count = int(max(bounded_step_count, min(steps_per_pass, MAX_SINGLE_PASS_STEPS)))
    model = examples.model
    step_flops = estimate_step_flops(
        model.ensemble.head, examples, batch_size, MAX_MODEL_STEPS // 2
    )
    # The decoder's two hidden layers run once per step of the horizon.
    step_flops += FLOPS_PER_PARAMETER * batch_size * model.horizon * 2 * DECODER_FEATURES**2
    default_plan = TrainingPlan(train_settings, step_count, MAX_MEMBERS)
    return limit_plan_to_budget(default_plan, FLOP_BUDGET / step_flops, settings)
