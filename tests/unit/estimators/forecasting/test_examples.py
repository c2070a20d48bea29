"""Tests of `ResidualExamples`."""

from dataclasses import replace

import chex
import jax
import numpy as np

from tcnjax.estimators.forecasting.examples import ResidualExamples
from tcnjax.estimators.forecasting.inputs import Covariates
from tcnjax.estimators.forecasting.origins import find_origins
from tcnjax.estimators.forecasting.prediction import prepare_panel
from tcnjax.estimators.forecasting.scaling import fit_example_scaler
from tests.helpers import make_normal_array
from tests.unit.estimators.forecasting.helpers import FORECASTER_MARKS, SERIES

pytestmark = FORECASTER_MARKS


def test_batch_is_bitwise_independent_of_batch_count_per_call(fitted_forecaster):
    # The trainer chooses the batch count from measured time, so a dependence breaks seeding.
    lookback, horizon = 672, 48
    model = fitted_forecaster.fitted_
    model = replace(
        model,
        ridge=replace(model.ridge, lookback=lookback, horizon=horizon),
        ridge_weights=make_normal_array(0, lookback, horizon),
    )
    panel, _ = prepare_panel(model, SERIES, Covariates())
    scaler = fit_example_scaler(panel, panel.ends, model.schema.target_names)
    origins = find_origins(panel, panel.starts + lookback, panel.ends, horizon)
    examples = ResidualExamples(model, scaler, origins)
    indices = np.arange(16 * 64).reshape(16, 64)
    all_batches = examples.gather(indices)
    for batch_count in (1, 2, 5, 7):
        expected = jax.tree.map(lambda array, stop=batch_count: array[:stop], all_batches)
        chex.assert_trees_all_equal(examples.gather(indices[:batch_count]), expected)
