"""The fitted classifier that the supervised tests share."""

import pytest

from tests.unit.estimators.supervised.helpers import LABELS, RECORDINGS, make_classifier


@pytest.fixture(scope="session")
def fitted_classifier():
    """Returns a classifier fitted on `RECORDINGS`, which tests must not modify.

    Modules that use it or its compiled programs are marked `xdist_group("supervised")`, so that
    only one worker fits and compiles it.
    """
    return make_classifier().fit(RECORDINGS, LABELS)
