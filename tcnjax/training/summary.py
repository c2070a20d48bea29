"""The summary of a finished run, for which the test set is scored exactly once."""

from collections.abc import Mapping

import jax

from tcnjax.errors import RunFolderError
from tcnjax.models.sizing import count_parameters
from tcnjax.serialization.schema.run import (
    JsonObject,
    StoredMainScores,
    StoredRunDetails,
    format_score_key,
)
from tcnjax.training.training_run import TrainingRun


def finish_run(run: TrainingRun, labels: Mapping[str, object]) -> JsonObject:
    """Scores the test set and stores the summary, or returns the summary that is already stored.

    Args:
        run: A run that has taken all its steps.
        labels: The user's additional entries of the summary.

    Returns:
        The content of `result.json`.

    Raises:
        RunFolderError: The stored summary was computed on a different test set.
    """
    stored_summary = None if run.storage is None else run.storage.read_result()
    test_fingerprint = None if run.data.test is None else run.data.test.fingerprint()
    if stored_summary:
        if test_fingerprint in (None, stored_summary["test_data"]):
            return stored_summary
        if stored_summary["test_data"]:
            raise RunFolderError(
                "this run was scored on other test data; use tcnjax.evaluate to score an "
                "additional test set"
            )
    test_scores = {}
    if run.data.test is not None:
        test_scores = run.score_examples(run.best_variables, run.data.test)
    summary = {
        **labels,
        **_collect_scores(run, test_scores),
        **_collect_details(run, test_fingerprint),
    }
    if run.storage is not None:
        run.storage.write_result(summary, run.best_variables, run.log.history)
    return summary


def _collect_scores(run: TrainingRun, test_scores: Mapping[str, float]) -> JsonObject:
    """Returns the validation and test scores of the best epoch, with None for an absent split."""
    metric, best_row = run.head.metric, run.log.best_row
    main_scores = StoredMainScores(
        seed=run.settings.seed,
        metric=metric,
        valid=best_row.get(format_score_key("valid", metric)),
        test=test_scores.get(metric),
    )
    scores: JsonObject = dict(main_scores)
    for name in run.head.score_names:
        if name != metric or name == "loss":
            valid_key = format_score_key("valid", name)
            scores[valid_key] = best_row.get(valid_key)
            scores[format_score_key("test", name)] = test_scores.get(name)
    return scores


def _collect_details(run: TrainingRun, test_fingerprint: str | None) -> StoredRunDetails:
    devices = run.placement.devices
    return StoredRunDetails(
        test_data=test_fingerprint,
        best_epoch=run.log.best_epoch,
        epochs=run.settings.epochs,
        parameters=count_parameters(run.best_variables),
        seconds=round(run.get_elapsed_seconds(), 1),
        devices=f"{len(devices)} x {devices[0].device_kind}",
        jax=jax.__version__,
    )
