"""The validated settings and the state that the stages of one `fit` call share."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from tcnjax.errors import SettingsError
from tcnjax.models.base import SequenceModel
from tcnjax.models.registry import MODELS, create, get_model_spec
from tcnjax.models.spec import Readout
from tcnjax.validation import check_choice, check_count, check_positive


@dataclass(frozen=True, kw_only=True)
class EnsembleSettings:
    """The settings of `Estimator` that determine the network and its training.

    `Estimator` documents each of them. None means that the value is chosen from the data.
    """

    model: str | SequenceModel
    features: int | None
    layers: int | None
    steps: int | None
    batch_size: int | None
    learning_rate: float | None
    ensemble: int | None
    time_budget: float | None
    verbose: bool

    def __post_init__(self) -> None:
        for name in ("features", "layers", "steps", "batch_size", "ensemble"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name in ("learning_rate", "time_budget"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        if not isinstance(self.model, SequenceModel):
            check_choice("model", self.model, MODELS)
        elif self.features or self.layers:
            raise SettingsError(
                "features and layers apply only when model is a name; "
                "set the size in the model's constructor"
            )

    def make_model(
        self, readout: Readout, length: int, default_features: int, **preferences: object
    ) -> SequenceModel:
        """Returns `model` if it is an instance, and otherwise constructs it from its `ModelSpec`.

        Args:
            readout: How the head reduces the model's outputs over time.
            length: The number of input steps on which a prediction should be able to depend.
            default_features: The width if `features` is None.
            **preferences: Constructor arguments, of which those that the model lacks are ignored.
        """
        if isinstance(self.model, SequenceModel):
            return self.model
        spec = get_model_spec(self.model)
        field_names = {field.name for field in fields(MODELS[self.model])}
        settings = spec.get_default_settings(readout, length)
        settings |= {name: value for name, value in preferences.items() if name in field_names}
        default_layers = settings.pop("layers")
        features = self.features or default_features // spec.width_divisor
        return create(self.model, features, self.layers or default_layers, **settings)


@dataclass(frozen=True, kw_only=True)
class FitContext:
    """The inputs of one `fit` call other than the data.

    Attributes:
        settings: The network and training settings.
        rng: The source of validation splits and of each member's seed.
        deadline: The `time.monotonic` value at which the time budget ends, or infinity.
        checkpoint_directory: The directory from which the call resumes, if any.
        resume_identity: The values that must equal those stored in `checkpoint_directory`.
    """

    settings: EnsembleSettings
    rng: np.random.RandomState
    deadline: float
    checkpoint_directory: str | Path | None
    resume_identity: Mapping[str, object]
