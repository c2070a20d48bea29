"""Tests of training with two processes under `jax.distributed`, on the loopback interface."""

import json
import signal
import socket
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import jax
import pytest

import tcnjax
from experiments import run
from tests.helpers import assert_close, read_metrics, start_process
from tests.integration.multi_host_worker import DATA, HEAD, SETTINGS

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hosts")]

EXPERIMENT_FLAGS = "--task adding --model gru --length 12 --examples 640 --features 4 --epochs 40"
EXPERIMENT_CHECKPOINT_INTERVAL = 80
PROCESS_INDICES = ("0", "1")


class WorkerResults(NamedTuple):
    """The output directory of multi_host_worker.py, and each host's report and printed output."""

    directory: Path
    reports: list[dict]
    outputs: list[str]


@contextmanager
def start_two_hosts(command_template, device_count=1):
    """Starts two processes, replacing `{address}` and `{index}` in `command_template`."""
    with socket.create_server(("127.0.0.1", 0)) as server:  # Port 0 selects an unused port.
        address = f"127.0.0.1:{server.getsockname()[1]}"
    with ExitStack() as exit_stack:
        processes = []
        for index in PROCESS_INDICES:
            command_line = command_template.format(address=address, index=index)
            processes.append(exit_stack.enter_context(start_process(command_line, device_count)))
        for process in processes:
            exit_stack.callback(process.kill)
        yield processes


def start_distributed_experiment(run_directory):
    """Starts `experiments.run` on two hosts."""
    cluster_flags = "--coordinator {address} --processes 2 --process {index}"
    return start_two_hosts(
        f"experiments.run {EXPERIMENT_FLAGS} --out {run_directory} {cluster_flags}"
    )


def collect_outputs(processes):
    """Waits for `processes` to exit, and returns what each printed."""
    return [process.communicate(timeout=300)[0] for process in processes]


def wait_for_path(path, processes):
    """Waits until `path` exists, and fails if one of `processes` exits first."""
    while not path.exists():
        assert all(process.poll() is None for process in processes), collect_outputs(processes)
        time.sleep(0.005)


@pytest.fixture(scope="module")
def worker_results(tmp_path_factory):
    """Runs multi_host_worker.py on two hosts with two devices each."""
    directory = tmp_path_factory.mktemp("hosts")
    command_template = f"tests.integration.multi_host_worker {{address}} {{index}} {directory}"
    with start_two_hosts(command_template, device_count=2) as processes:
        outputs = collect_outputs(processes)
    assert [process.returncode for process in processes] == [0, 0], outputs
    reports = [
        json.loads((directory / index / "report.json").read_text()) for index in PROCESS_INDICES
    ]
    return WorkerResults(directory, reports, outputs)


@pytest.mark.parametrize("parallel", ["jit", "pmap"])
def test_two_hosts_match_one_device_with_batch_norm_and_padding(worker_results, parallel):
    leader, follower = worker_results.reports
    expected = tcnjax.train(HEAD, DATA, SETTINGS, devices=jax.devices()[:1])
    for index in PROCESS_INDICES:
        variables = tcnjax.load_weights(
            worker_results.directory / index / f"{parallel}.safetensors"
        )
        assert_close(variables, expected.variables)
    assert leader[parallel] == follower[parallel]
    for row, expected_row in zip(leader[parallel]["history"], expected.history, strict=True):
        assert row | {"seconds": 0} == pytest.approx(expected_row | {"seconds": 0}, rel=1e-4)
    test_losses = [
        leader[parallel]["summary"]["test_loss"],
        leader["evaluate_loss"],
        follower["evaluate_loss"],
    ]
    assert test_losses == pytest.approx([expected.summary["test_loss"]] * 3, rel=1e-4)


def test_each_host_loads_only_its_rows(worker_results):
    # An epoch has batches of 7, 7, 7 and 2 examples, each padded to 8 rows, of which the leader
    # loads the first 4. The two runs have four epochs in total.
    assert [report["loaded_row_count"] for report in worker_results.reports] == [4 * 14, 4 * 9]


def test_only_leader_writes_files_and_shows_progress(worker_results):
    assert (
        read_metrics(worker_results.directory / "0/runs/jit")
        == worker_results.reports[0]["jit"]["history"]
    )
    assert not (worker_results.directory / "1/runs").exists()
    leader_output, follower_output = worker_results.outputs
    assert "step 8/8" in leader_output
    assert "step " not in follower_output


def test_hosts_skip_same_steps_under_time_budget(worker_results):
    leader, follower = worker_results.reports
    assert leader["time_budget_history"] == follower["time_budget_history"]
    assert leader["time_budget_history"][-1]["skipped"] > 0


def test_errors_are_raised_on_every_host(worker_results):
    leader, follower = worker_results.reports
    assert "the hosts differ" in leader["data_mismatch_error"]
    assert "differ in validation data" in follower["data_mismatch_error"]
    assert leader["resume_error"] == follower["resume_error"]
    assert "epochs was 2" in leader["resume_error"]


def test_run_resumes_after_sigterm_and_lost_host_on_other_devices(tmp_path, capsys):
    run_directory, reference_directory = tmp_path / "run", tmp_path / "reference"
    with start_distributed_experiment(run_directory) as processes:
        wait_for_path(run_directory / "metrics.jsonl", processes)
        processes[1].send_signal(signal.SIGTERM)
        outputs = collect_outputs(processes)
    # Exit status 143 is 128 + SIGTERM.
    assert [process.returncode for process in processes] == [143, 143], outputs
    stopped_step = int(outputs[0].partition("stopped at step ")[2].partition(";")[0])

    interval = EXPERIMENT_CHECKPOINT_INTERVAL
    next_checkpoint_step = (stopped_step // interval + 1) * interval
    with start_distributed_experiment(run_directory) as processes:
        wait_for_path(run_directory / f"checkpoints/{next_checkpoint_step}", processes)
        processes[1].kill()
        outputs = collect_outputs(processes)
    assert f"resuming at step {stopped_step}\n" in outputs[0]
    assert processes[0].returncode == 1
    assert "error: another host has stopped" in outputs[0]

    for directory in (run_directory, reference_directory):
        run.main([*EXPERIMENT_FLAGS.split(), "--out", str(directory)])
    assert "resuming at step" in capsys.readouterr().err
    variables = tcnjax.load_weights(run_directory / "weights.safetensors")
    expected = tcnjax.load_weights(reference_directory / "weights.safetensors")
    assert_close(variables, expected, 1e-3)
