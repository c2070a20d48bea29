"""Tests that a run resumes only if all of its settings and inputs are unchanged."""

import dataclasses
import json

import numpy as np
import pytest

import tcnjax
from tests.integration.corpus_run import CORPUS, WINDOWS, train_on_corpus

X = (np.arange(16 * 6 * 2, dtype=np.float32) % 7 / 4).reshape(16, 6, 2)
EXAMPLES = tcnjax.Examples(X, X[:, -2, 0])


class ModelWithSharedNames(tcnjax.RNN):
    """A model whose fields have the names of a training setting and of a field of its head."""

    seed: int = 0
    context: int = 0


class HeadWithSharedNames(tcnjax.ValueHead):
    """A head whose fields have the names of model fields, a setting and an argument of `train`."""

    dropout: float = 0.0
    clip: float = 1.0
    context: int = 0
    epoch_steps: int = 0


def train_with_shared_names(directory, model=(), head=(), labels=()):
    """Starts or resumes a run. `model`, `head` and `labels` override entries of that section."""
    return tcnjax.train(
        HeadWithSharedNames(ModelWithSharedNames(2, **dict(model)), **dict(head)),
        (EXAMPLES, EXAMPLES),
        tcnjax.TrainSettings(epochs=1),
        folder=directory,
        labels={"epochs": 0, "features": 0, "augmented": 0} | dict(labels),
    )


@pytest.fixture(scope="module")
def shared_names_directory(tmp_path_factory):
    """Returns the directory of a finished run of `train_with_shared_names`."""
    directory = tmp_path_factory.mktemp("shared_names")
    train_with_shared_names(directory)
    return directory


@pytest.fixture(scope="module")
def corpus_directory(tmp_path_factory):
    """Returns the directory of a finished run of `train_on_corpus`."""
    directory = tmp_path_factory.mktemp("corpus")
    train_on_corpus(directory)
    return directory


@pytest.mark.xdist_group("shared names")
@pytest.mark.parametrize(
    ("section", "name", "expected_message"),
    [
        ("model", "seed", "model.seed was 0"),
        ("model", "context", "context was 0"),
        ("head", "context", "head.context was 0"),
        ("head", "dropout", "head.dropout was 0.0"),
        ("head", "clip", "head.clip was 1.0"),
        ("head", "epoch_steps", "epoch_steps was 0"),
        ("labels", "epochs", "labels.epochs was 0"),
        ("labels", "features", "labels.features was 0"),
        ("labels", "augmented", "labels.augmented was 0"),
    ],
)
def test_changed_field_with_shared_name_is_rejected(
    shared_names_directory, section, name, expected_message
):
    with pytest.raises(tcnjax.RunFolderError, match=rf"\({expected_message}, now 7\)"):
        train_with_shared_names(shared_names_directory, **{section: {name: 7}})


@pytest.mark.xdist_group("shared names")
def test_unchanged_fields_with_shared_names_are_accepted(shared_names_directory):
    expected = json.loads((shared_names_directory / "result.json").read_text())
    assert train_with_shared_names(shared_names_directory).summary == expected
    assert json.loads((shared_names_directory / "settings.json").read_text())["format"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("split", "expected_message"),
    [
        ("train", "training data was .*context 2, now .*context 3"),
        ("valid", "validation data was .*context 2, now .*context 3"),
        ("test", "other test data"),
    ],
)
def test_changed_corpus_context_is_rejected(corpus_directory, split, expected_message):
    data = WINDOWS._replace(**{split: getattr(CORPUS.windows(8, 3), split)})
    with pytest.raises(tcnjax.RunFolderError, match=expected_message):
        train_on_corpus(corpus_directory, data)


@pytest.mark.parametrize("field_name", ["x", "y"])
def test_fingerprint_distinguishes_dtypes_of_equal_bytes(field_name):
    values = np.full((4, 2), 200, np.uint8)
    unsigned = tcnjax.Examples(values, values)
    signed = dataclasses.replace(unsigned, **{field_name: values.view(np.int8)})
    assert signed.fingerprint() != unsigned.fingerprint()
