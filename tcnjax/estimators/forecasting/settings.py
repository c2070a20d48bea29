"""The validated settings that are specific to `Forecaster`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tcnjax.errors import SettingsError
from tcnjax.validation import check_count

MAX_WINDOW_STEPS = 4096
"""The limit on the horizon and on the lookback."""


@dataclass(frozen=True, kw_only=True)
class ForecastSettings:
    """The settings that `Forecaster` documents."""

    horizon: int
    lookback: int | None
    quantiles: Sequence[float] | None
    validation: float
    refit: bool

    def __post_init__(self) -> None:
        _check_step_count("horizon", self.horizon, minimum=1)
        if self.lookback is not None:
            _check_step_count("lookback", self.lookback, minimum=2)
        levels = np.asarray(() if self.quantiles is None else self.quantiles)
        is_float_list = levels.ndim == 1 and levels.dtype.kind == "f"
        if not (is_float_list and ((levels > 0) & (levels < 1)).all()):
            raise SettingsError(
                f"quantiles must be a list of fractions between 0 and 1, got {self.quantiles}"
            )
        if not (isinstance(self.validation, float) and 0 < self.validation < 1):
            check_count("validation, unless it is a fraction between 0 and 1,", self.validation)

    @property
    def quantile_levels(self) -> tuple[float, ...]:
        """The distinct `quantiles`, in ascending order."""
        return () if self.quantiles is None else tuple(sorted(set(map(float, self.quantiles))))


def _check_step_count(name: str, value: int, minimum: int) -> None:
    check_count(name, value, minimum)
    if value > MAX_WINDOW_STEPS:
        raise SettingsError(
            f"{name} must be at most {MAX_WINDOW_STEPS}, got {value}; resample to longer steps"
        )
