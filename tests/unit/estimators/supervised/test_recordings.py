"""Tests of the containers, units and column types that supervised estimators accept as `X`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tcnjax import DataError, DataWarning
from tests.unit.estimators.supervised.helpers import LABELS, RECORDINGS, make_classifier

pytestmark = pytest.mark.xdist_group("supervised")


@pytest.mark.parametrize(
    ("x", "channels_first"),
    [
        (list(RECORDINGS), False),
        ([pd.DataFrame(recording, columns=["a", "b"]) for recording in RECORDINGS], False),
        (RECORDINGS.swapaxes(1, 2), True),
        (list(RECORDINGS.swapaxes(1, 2)), True),
        (np.pad(RECORDINGS, [(0, 0), (0, 5), (0, 0)], constant_values=np.nan), False),
    ],
    ids=["list", "data-frames", "channels-first", "channels-first-list", "nan-padded"],
)
def test_equivalent_input_formats_give_equal_models(x, channels_first, fitted_classifier):
    classifier = make_classifier(channels_first=channels_first).fit(x, LABELS)
    np.testing.assert_allclose(
        classifier.predict_proba(x), fitted_classifier.predict_proba(RECORDINGS), atol=1e-5
    )


@pytest.mark.slow
def test_wide_table_columns_are_matched_by_name():
    table = pd.DataFrame(RECORDINGS[..., 0]).add_prefix("t")
    classifier = make_classifier().fit(table, LABELS)
    np.testing.assert_array_equal(
        classifier.predict_proba(table.iloc[:, ::-1]), classifier.predict_proba(RECORDINGS[..., 0])
    )


def test_encoding_removes_scales_and_offsets_beyond_float32_precision(fitted_classifier):
    rescaled_recordings = RECORDINGS * [1e-3, 1e4] + [1e9, -5]
    classifier = make_classifier().fit(rescaled_recordings, LABELS)
    assert classifier.score(rescaled_recordings, LABELS) == 1

    # Combine the reference networks with the encoder of the rescaled data.
    reference_model = fitted_classifier.fitted_
    transforms = replace(reference_model.transforms, encoder=classifier.fitted_.transforms.encoder)
    classifier.fitted_ = replace(reference_model, transforms=transforms)
    np.testing.assert_allclose(
        classifier.predict_proba(rescaled_recordings),
        fitted_classifier.predict_proba(RECORDINGS),
        atol=1e-3,
    )


def make_mixed_recording(index, category):
    """Returns 8 to 12 rows of a numeric column with NaN, a text column and a constant column."""
    values = np.where(np.arange(12) == index % 11, np.nan, RECORDINGS[index, :12, 1])
    frame = pd.DataFrame({"Value": values, "category": category, "constant": 0.1})
    return frame[: 8 + index % 5]


@pytest.mark.slow
def test_text_missing_and_constant_columns_are_encoded_by_name():
    y = np.arange(60) % 3 == 0
    x = [make_mixed_recording(index, "b" if label else "a") for index, label in enumerate(y)]
    classifier = make_classifier().fit(x, y)
    assert classifier.score(x, y) == 1

    reordered_x = [
        frame.assign(constant=99, extra=1).iloc[:, ::-1].rename(columns=str.upper) for frame in x
    ]
    np.testing.assert_array_equal(
        classifier.predict_proba(reordered_x), classifier.predict_proba(x)
    )
    with pytest.warns(DataWarning, match="'category'.*not in the training data.*'c'"):
        assert np.isfinite(classifier.predict_proba([make_mixed_recording(0, "c")])).all()
    with pytest.raises(DataError, match="has no column 'category'"):
        classifier.predict([x[0].drop(columns="category")])
