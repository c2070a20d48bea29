"""The format of an estimator's checkpoint directory.

The directory holds these entries:

    settings.json         the result of `make_resume_identity`, which must be equal to resume
    fit/member-0/, ...    one run directory per ensemble member
    fit/done              an empty file that marks the stage as complete
    refit/                the same entries as fit/, for a forecaster's fine-tuning on all rows
"""

from collections.abc import Mapping

from tcnjax.models.base import SequenceModel
from tcnjax.serialization.schema.modules import get_stored_name

FIT_STAGE = "fit"
REFIT_STAGE = "refit"
MEMBER_PREFIX = "member-"
COMPLETION_MARKER = "done"


def make_resume_identity(estimator_name: str, settings: Mapping[str, object]) -> dict[str, object]:
    """Returns the stored form of an estimator's class name and constructor arguments."""
    identity = {**settings, "estimator": estimator_name}
    del identity["verbose"]
    if isinstance(model := settings["model"], SequenceModel):
        # Each member's run directory records the model's fields.
        identity["model"] = get_stored_name(model)
    if isinstance(class_weight := settings.get("class_weight"), dict):
        # JSON objects allow only string keys.
        identity["class_weight"] = sorted(map(str, class_weight.items()))
    return identity
