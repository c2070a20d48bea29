"""The program that each of the two hosts in test_multi_host.py runs.

Usage: `python -m tests.integration.multi_host_worker ADDRESS PROCESS_INDEX OUTPUT_DIRECTORY`.
It writes its weights, run directories and `report.json` to `OUTPUT_DIRECTORY/PROCESS_INDEX`.
"""

import dataclasses
import json
import sys
from pathlib import Path

import jax
import numpy as np

import tcnjax
from tests.helpers import make_normal_array

HEAD = tcnjax.ClassHead(tcnjax.GRU(3, norm="batch"), 2)
SETTINGS = tcnjax.TrainSettings(epochs=2, batch_size=7, optimizer="sgd", learning_rate=0.3)
X = make_normal_array(0, 37, 9, 2)
EXAMPLES = tcnjax.Examples(X, (X[:, 0, 0] > 0).astype(int), lengths=np.arange(37) % 9 + 1)
DATA = tcnjax.Splits(
    EXAMPLES.take(slice(0, 23)), EXAMPLES.take(slice(23, 28)), EXAMPLES.take(slice(28, 37))
)


class RowCountingExamples(tcnjax.Examples):
    """Examples that count the rows that this process loads for training."""

    row_count = 0

    def gather(self, indices):
        """Returns the batch at `indices`. Only training requests several batches at once."""
        if indices.ndim == 2:
            RowCountingExamples.row_count += int((indices >= 0).sum())
        return super().gather(indices)


def get_training_error(data, settings, **options):
    """Returns the message of the error that `tcnjax.train` raises, or None if it succeeds."""
    try:
        tcnjax.train(HEAD, data, settings, **options)
    except tcnjax.TcnjaxError as error:
        return str(error)
    return None


def main(address, process_index, output_directory):
    """Runs every scenario of the test. The arguments are strings from the command line."""
    jax.distributed.initialize(address, 2, int(process_index), coordinator_bind_address=address)
    host_directory = Path(output_directory, process_index)
    report = {}

    data = DATA._replace(train=RowCountingExamples(DATA.train.x, DATA.train.y, DATA.train.lengths))
    for parallel in ("jit", "pmap"):
        run_directory = host_directory / "runs" / parallel
        result = tcnjax.train(HEAD, data, SETTINGS, parallel=parallel, folder=run_directory)
        tcnjax.save_weights(host_directory / f"{parallel}.safetensors", result.variables)
        report[parallel] = {"summary": result.summary, "history": result.history}
    report["loaded_row_count"] = RowCountingExamples.row_count
    scores = tcnjax.evaluate(HEAD, result.variables, DATA.test, batch_size=7)
    report["evaluate_loss"] = scores["loss"]

    long_settings = dataclasses.replace(SETTINGS, epochs=10**6)
    report["time_budget_history"] = tcnjax.train(
        HEAD, DATA, long_settings, time_budget=4, augment=lambda x, y, rng: (x + rng.normal(), y)
    ).history

    host_specific_data = DATA._replace(valid=DATA.valid if process_index == "0" else DATA.test)
    report["data_mismatch_error"] = get_training_error(host_specific_data, SETTINGS)
    report["resume_error"] = get_training_error(
        DATA, long_settings, folder=host_directory / "runs/jit"
    )
    (host_directory / "report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
