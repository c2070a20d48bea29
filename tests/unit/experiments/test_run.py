"""Tests of the argument validation, `--list` and `--help` of `experiments.run`."""

import pytest

import tcnjax
from experiments.presets import PRESETS
from experiments.tasks import TASKS
from tests.unit.experiments.helpers import SMALL_RUN_FLAGS, run_experiment_command


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("", "--task is missing"),
        ("--task digit --model tcn", "unknown task 'digit'; choose from adding"),
        ("--task digits --model tnc", "unknown model 'tnc'; choose from tcn"),
        ("--task digits --model tcn --preset fast", "unknown preset 'fast'"),
        (
            "--task digits --model gru --preset small",
            "preset small is not defined for gru on digits",
        ),
        (f"{SMALL_RUN_FLAGS} --generate 5", "for language or music"),
        ("--task digits --model rnn --augment", "task digits has no augmentation"),
        (f"{SMALL_RUN_FLAGS} --epochs ten", "--epochs: expected an integer, got 'ten'"),
        (f"{SMALL_RUN_FLAGS} --epochs 0", "epochs must be an integer of at least 1"),
        (f"{SMALL_RUN_FLAGS} --learning-rate nan", "learning_rate must be a finite number"),
        (f"{SMALL_RUN_FLAGS} --learning_rate 1", "did you mean --learning-rate?"),
        (f"{SMALL_RUN_FLAGS} --frequencies 4", "unrecognized argument --frequencies"),
        (f"{SMALL_RUN_FLAGS} --optimizer lion", "adam, rmsprop, muon, sgd"),
        (f"{SMALL_RUN_FLAGS} --gated maybe", "gated must be one of"),
        (f"{SMALL_RUN_FLAGS} --channels 4 4", "not both"),
        (f"{SMALL_RUN_FLAGS} --length 1", "length must be"),
        (f"{SMALL_RUN_FLAGS} --parallel all", "invalid choice"),
        (f"{SMALL_RUN_FLAGS} --out {__file__}", "cannot use"),
        ("--task digits --model lstm --forget-bias inf", "forget_bias must be a finite number"),
        ("--task digits --model ltrnn_sfm --periods 24 none", "periods must list"),
    ],
)
def test_invalid_flags_print_one_line_error(flags, expected_message, capsys):
    with pytest.raises(SystemExit) as exit_info:
        run_experiment_command(flags)
    stdout, stderr = capsys.readouterr()
    assert exit_info.value.code and not stdout
    assert stderr.startswith("error: ") and expected_message in stderr and stderr.count("\n") == 1


def test_list_shows_all_tasks_models_and_presets(capsys):
    run_experiment_command("--list")
    stdout = capsys.readouterr().out
    assert all(name in stdout for name in (*TASKS, *tcnjax.MODELS, *PRESETS))


def test_help_shows_preset_values(capsys):
    run_experiment_command("--task smnist --model tcn --help")
    assert "25 25 25" in capsys.readouterr().out


@pytest.mark.parametrize("task", TASKS)
def test_help_lists_model_fields_as_flags(task, capsys):
    run_experiment_command(f"--task {task} --model tcn --help")
    assert "--dropout" in capsys.readouterr().out
