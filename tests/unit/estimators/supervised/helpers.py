"""The training data and the small classifier that the supervised tests share."""

import numpy as np

from tcnjax import Classifier
from tests.helpers import SMALL_ESTIMATOR_SETTINGS, make_tone_recordings

CLASS_NAMES = np.array(["slow", "=fast"])
RECORDINGS, CLASS_INDICES = make_tone_recordings(60)
LABELS = CLASS_NAMES[CLASS_INDICES]


def make_classifier(**settings):
    """Returns an unfitted classifier with `SMALL_ESTIMATOR_SETTINGS`, overridden by `settings`."""
    return Classifier(**SMALL_ESTIMATOR_SETTINGS | settings)
