"""Validation of scalar settings. Each function raises a `SettingsError` that includes `name`."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from tcnjax.errors import SettingsError


def check_count(name: str, value: object, minimum: int = 1) -> None:
    """Requires an integer, other than a boolean, of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise SettingsError(f"{name} must be an integer of at least {minimum}, got {value!r}")


def check_finite(name: str, value: object) -> None:
    """Requires a finite real number."""
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise SettingsError(f"{name} must be a finite number, got {value!r}")


def check_positive(name: str, value: float, *, allow_zero: bool = False) -> None:
    """Requires a finite number above 0, or at least 0 if `allow_zero` is set."""
    check_finite(name, value)
    if value < 0 or (value == 0 and not allow_zero):
        relation = "at least" if allow_zero else "above"
        raise SettingsError(f"{name} must be {relation} 0, got {value!r}")


def check_fraction(name: str, value: object) -> None:
    """Requires a number in the interval [0, 1)."""
    if not (isinstance(value, Real) and 0 <= float(value) < 1):
        raise SettingsError(f"{name} must be at least 0 and below 1, got {value!r}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Requires one of `choices`."""
    if value not in tuple(choices):
        raise SettingsError(f"{name} must be one of {', '.join(map(str, choices))}; got {value!r}")
