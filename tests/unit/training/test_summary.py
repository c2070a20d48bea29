"""Tests of the scoring of the test set at the end of a run."""

from tcnjax.training import scoring, training_run
from tests.unit.training.reference_run import DATA, REFERENCE_RUN_GROUP, train_in_directory

pytestmark = REFERENCE_RUN_GROUP


def test_test_set_is_scored_once_when_first_provided(tmp_path, monkeypatch):
    scored_datasets = []

    def make_recording_scorer(*args):
        score_examples = scoring.make_scorer(*args)

        def record_and_score(variables, examples):
            scored_datasets.append(examples)
            return score_examples(variables, examples)

        return record_and_score

    monkeypatch.setattr(training_run, "make_scorer", make_recording_scorer)
    data_without_test = DATA._replace(test=None)
    assert train_in_directory(tmp_path, data_without_test).summary["test"] is None
    summary = train_in_directory(tmp_path, DATA).summary
    assert summary["test"] > 0
    assert train_in_directory(tmp_path, DATA).summary == summary
    assert train_in_directory(tmp_path, data_without_test).summary == summary
    # The validation set is scored after each of the 3 epochs.
    assert scored_datasets == [DATA.valid] * 3 + [DATA.test]
