"""`Forecaster`: direct multi-step forecasts of one or several series."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from tcnjax.estimators.base import Estimator
from tcnjax.estimators.forecasting.backtest import BacktestStart, plan_backtest, score_backtest
from tcnjax.estimators.forecasting.export import make_forecast_export_spec
from tcnjax.estimators.forecasting.fitted import FittedForecastModel
from tcnjax.estimators.forecasting.fitting import fit_forecast_model
from tcnjax.estimators.forecasting.forecast import ForecastOutput
from tcnjax.estimators.forecasting.inputs import CovariateLike, Covariates, SeriesLike
from tcnjax.estimators.forecasting.prediction import (
    compute_series_amplitudes,
    forecast_after_history,
)
from tcnjax.estimators.forecasting.preprocessing import prepare_series
from tcnjax.estimators.forecasting.settings import ForecastSettings
from tcnjax.estimators.forecasting.storage import encode_forecast_model
from tcnjax.estimators.forecasting.stream import ForecastStream
from tcnjax.estimators.storage import StoredModel
from tcnjax.serialization.stablehlo import ExportSpec
from tcnjax.validation import check_count


@dataclass(eq=False, repr=False)
class Forecaster(Estimator):
    """Forecasts with a ridge regression on the last window, plus networks for its residuals.

    Each column of each series is forecast from its own history and the covariates. All columns and
    series share one set of weights. The origin of a forecast is the time of its first step.
    `Estimator` documents the other settings.

    Attributes:
        horizon: The number of steps to forecast.
        lookback: The number of past steps that a forecast reads. None selects the value with the
            lowest validation error for the ridge regression.
        quantiles: The levels, between 0 and 1, that `predict_quantiles` returns.
        validation: The fraction, or the number, of final rows on which settings and weights are
            selected.
        refit: Whether to continue training on all rows after that selection.

    Example:
        >>> import numpy as np
        >>> import pandas as pd
        >>> import tcnjax
        >>> days = pd.date_range("2026-01-01", periods=200)
        >>> sales = pd.Series(np.where(days.day_of_week >= 5, 30.0, 10.0), days)
        >>> forecaster = tcnjax.Forecaster(horizon=7, steps=12, ensemble=1).fit(sales)
        >>> forecaster.predict().round().tolist()
        [10.0, 10.0, 10.0, 10.0, 10.0, 30.0, 30.0]
    """

    horizon: int = 1
    lookback: int | None = None
    quantiles: Sequence[float] | None = None
    validation: float = 0.2
    refit: bool = True

    def fit(
        self,
        series: SeriesLike,
        past: CovariateLike = None,
        future: CovariateLike = None,
        static: CovariateLike = None,
        *,
        folder: str | Path | None = None,
    ) -> Self:
        """Trains on one or several series.

        Each covariate is data in the form of `series`, or the names of columns in `series`.

        Args:
            series: An array `[time]` or `[time, columns]`, a Series or a DataFrame. Several are a
                list, a dict or an array `[series, time, columns]`. NaN marks a missing value.
            past: Covariates that are known only up to the forecast origin.
            future: Covariates that are also known for the horizon. Rows after the end of `series`
                are used by `predict()` without a history.
            static: Covariates with one row per series.
            folder: A directory for checkpoints. The same call on the same directory resumes.

        Returns:
            The fitted estimator.

        Raises:
            DataError: The data is malformed or too short for the horizon.
            SettingsError: A setting is out of range.
            RunFolderError: `folder` holds another run or other files, or is in use.
            DivergedError: The loss became non-finite.
        """
        settings, context = self._get_forecast_settings(), self._make_fit_context(folder)
        covariates = Covariates(past, future, static)
        all_series, series_format = prepare_series(series, covariates, settings.horizon)
        self.fitted_ = fit_forecast_model(all_series, series_format, settings, context)
        return self

    def predict(
        self,
        history: SeriesLike | None = None,
        *,
        past: CovariateLike = None,
        future: CovariateLike = None,
        static: CovariateLike = None,
    ) -> ForecastOutput:
        """Forecasts the `horizon` steps after a history.

        A covariate that is not passed is taken from the columns of `history`.

        Args:
            history: Series in any of the forms that `fit` accepts. None uses the training series.
            past: The past covariates of `history`.
            future: The future covariates of the horizon, optionally preceded by those of `history`.
            static: The static covariates of `history`.

        Returns:
            The forecasts, in the type and the units of `history`.

        Raises:
            NotFittedError: The estimator is not fitted.
            DataError: The data does not match the training data, or a covariate is missing.
        """
        covariates = Covariates(past, future, static)
        return forecast_after_history(self._get_fitted(), history, covariates).format_points()

    def predict_quantiles(
        self,
        history: SeriesLike | None = None,
        *,
        past: CovariateLike = None,
        future: CovariateLike = None,
        static: CovariateLike = None,
    ) -> ForecastOutput:
        """Forecasts the quantiles of the `horizon` steps after a history.

        Args:
            history: As in `predict`.
            past: As in `predict`.
            future: As in `predict`.
            static: As in `predict`.

        Returns:
            The shape of `predict`'s result, with a last axis or a column level for the quantiles.

        Raises:
            NotFittedError: The estimator is not fitted.
            SettingsError: The estimator was fitted without `quantiles`.
            DataError: The data does not match the training data, or a covariate is missing.
        """
        covariates = Covariates(past, future, static)
        return forecast_after_history(self._get_fitted(), history, covariates).format_quantiles()

    def backtest(
        self,
        series: SeriesLike,
        past: CovariateLike = None,
        future: CovariateLike = None,
        static: CovariateLike = None,
        *,
        start: BacktestStart | None = None,
        stride: int = 1,
    ) -> pd.DataFrame:
        """Computes the errors of rolling-origin forecasts, and those of three baselines.

        No row on which the model was trained is scored. If `series` is not known to continue the
        training data, a copy of this forecaster is trained on its rows before `start`.

        Args:
            series: As in `fit`.
            past: As in `fit`.
            future: As in `fit`.
            static: As in `fit`.
            start: The first origin, as a fraction of the rows, a row number or a time. None is the
                end of the training data if `series` continues it, and otherwise 0.8.
            stride: The number of steps between origins.

        Returns:
            A table with the rows "model", "linear", "seasonal_naive" and "naive". Its columns are
            "mae", "mse", "scaled_mae", "scaled_mse", "coverage_q" for each quantile q, and
            "windows", the number of origins. "linear" is the ridge regression alone, and scaled
            errors are in units of each column's training standard deviation.

        Raises:
            DataError: The data is malformed, or has less than one horizon after `start`.
            SettingsError: `start` or `stride` is invalid.
        """
        check_count("stride", stride)
        model = self.fitted_ if self.__sklearn_is_fitted__() else None
        horizon = model.horizon if model else self._get_forecast_settings().horizon
        all_series, series_format = prepare_series(
            series, Covariates(past, future, static), horizon, model.schema if model else None
        )
        plan = plan_backtest(model, all_series, series_format, start, horizon)
        if plan.training_series is not None:
            settings, context = self._get_forecast_settings(), self._make_fit_context(None)
            # A copy, so that a generator that was passed as `random_state` does not advance.
            context = replace(context, rng=deepcopy(context.rng))
            model = fit_forecast_model(plan.training_series, series_format, settings, context)
        assert model is not None
        return score_backtest(model, plan, stride)

    def stream(self) -> ForecastStream:
        """Starts a stream that forecasts as samples arrive.

        Returns:
            A stream that is positioned at the end of the training series.

        Raises:
            NotFittedError: The estimator is not fitted.
        """
        return ForecastStream(self._get_fitted())

    def amplitudes(
        self,
        series: SeriesLike,
        past: CovariateLike = None,
        future: CovariateLike = None,
        static: CovariateLike = None,
    ) -> pd.DataFrame:
        """Computes the mean amplitude of each LTRNN-SFM state at each period, for `plot_spectrum`.

        Args:
            series: As in `fit`.
            past: As in `fit`.
            future: As in `fit`.
            static: As in `fit`.

        Returns:
            A table with one row per layer and state, and one column per period in steps.

        Raises:
            NotFittedError: The estimator is not fitted.
            SettingsError: The model is not an LTRNN-SFM.
            DataError: The data does not match the training data, or a covariate is missing.
        """
        covariates = Covariates(past, future, static)
        return compute_series_amplitudes(self._get_fitted(), series, covariates)

    @property
    def lookback_(self) -> int:
        """The number of past steps that a forecast reads."""
        return self._get_fitted().lookback

    @property
    def validation_(self) -> pd.DataFrame:
        """The errors on the validation rows. They are optimistic, since they guided selection."""
        return self._get_fitted().validation_metrics.copy()

    def _get_fitted(self) -> FittedForecastModel:
        check_is_fitted(self)
        return self.fitted_

    def _get_forecast_settings(self) -> ForecastSettings:
        return ForecastSettings(
            horizon=self.horizon,
            lookback=self.lookback,
            quantiles=self.quantiles,
            validation=self.validation,
            refit=self.refit,
        )

    def _encode_model(self) -> StoredModel:
        return encode_forecast_model(self._get_fitted(), self.get_params(deep=False))

    def _make_export_spec(self, streaming: bool) -> ExportSpec:
        return make_forecast_export_spec(self._get_fitted(), streaming)
