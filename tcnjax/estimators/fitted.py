"""The fields that all fitted models have."""

from dataclasses import dataclass
from typing import Generic

from tcnjax.estimators.ensemble import Ensemble, HeadT
from tcnjax.io.layout import TableLayout


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel(Generic[HeadT]):
    """Base class of the immutable result of `fit`.

    Attributes:
        ensemble: The trained networks.
        table_layout: The column roles of the training file, or None if the data was not a file.
    """

    ensemble: Ensemble[HeadT]
    table_layout: TableLayout | None = None
