"""The sweeps that produce the results in docs/papers.md, as flags of `experiments.sweep`."""

MEMORY_STUDY_LENGTHS = (10, 50, 100, 200, 250)
"""The sequence lengths of the copy task in the "memory" study."""

LONG_STUDY_BUDGETS = {1000: 240, 5000: 600}
"""The time budget in seconds for each sequence length of the adding task in the "long" study."""

DEPTH_STUDY_LAYER_COUNTS = (1, 2, 4, 8, 12)

BASELINE_BUDGETS = {
    "jsb": 120,
    "adding": 200,
    "smnist": 420,
    "pmnist": 420,
    "copy": 300,
    "nottingham": 300,
}
"""The time budget of a baseline in seconds, by task.

Except on `CAPPED_TASKS`, it is about the training time of the `paper` TCN on one core.
"""

CAPPED_TASKS = ("copy", "nottingham")
"""The tasks on which the `paper` TCN takes far longer than the baselines' budget.

For a fair comparison, a second TCN (variant "capped") gets the baselines' search and budget.
"""

FULL_BUDGET_SEARCHES = (("jsb", "lstm"), ("nottingham", "rnn"))
"""The (task, model) pairs that train each grid point in full, since short runs misrank them."""

MIN_SEARCH_BUDGET_SECONDS = 20

_LTRNN_PAPER_MODELS = "ltrnn_sfm indrnn lstm sfm"


def _make_search_flags(
    budget_seconds: int, extra_axes: str = "", use_full_runs: bool = False
) -> str:
    """Returns the flags of a search over three learning rates and any `extra_axes`.

    Unless `use_full_runs` is set, each grid point gets an eighth of `budget_seconds`, but at least
    `MIN_SEARCH_BUDGET_SECONDS`.
    """
    flags = f"--grid learning-rate=5e-4,2e-3,8e-3 {extra_axes}"
    if not use_full_runs:
        flags += f" --search-budget {max(budget_seconds // 8, MIN_SEARCH_BUDGET_SECONDS)}"
    return f"{flags} --time-budget {budget_seconds}"


def _make_baseline_flags(task: str, model: str) -> str:
    # On these tasks the paper's LSTM has a forget bias of 10, which slows early training.
    has_large_forget_bias = model == "lstm" and task in ("jsb", "pmnist")
    search_flags = _make_search_flags(
        BASELINE_BUDGETS[task],
        extra_axes="forget-bias=1,10" if has_large_forget_bias else "",
        use_full_runs=(task, model) in FULL_BUDGET_SEARCHES,
    )
    return f"--task {task} --model {model} {search_flags}"


STUDIES = {
    "paper": [f"--task {task} --model tcn" for task in BASELINE_BUDGETS],
    "best": [f"--task {task} --model tcn --preset best" for task in BASELINE_BUDGETS],
    "language": [
        f"--task {task} --model {model} --preset small"
        for model in ("tcn", "lstm")
        for task in ("ptb_word", "ptb_char")
    ],
    "recordings": [
        f"--task digits --model {_LTRNN_PAPER_MODELS} tcn --seeds 5",
        f"--task gesture --model {_LTRNN_PAPER_MODELS} tcn --seeds 5",
        f"--task har --model {_LTRNN_PAPER_MODELS} tcn --seeds 3",
        "--task har --model ltrnn_sfm --preset best --seeds 3",
        f"--task gesture --model {_LTRNN_PAPER_MODELS} tcn --seeds 5 --pad --variant padded",
        f"--task nstep --model {_LTRNN_PAPER_MODELS} tcn --seeds 3",
    ],
    "baselines": [
        *(
            _make_baseline_flags(task, model)
            for task in BASELINE_BUDGETS
            for model in ("lstm", "gru", "rnn")
        ),
        _make_baseline_flags("copy", "eurnn"),
        *(f"{_make_baseline_flags(task, 'tcn')} --variant capped" for task in CAPPED_TASKS),
    ],
    # LTRNN-SFM on the tasks of the TCN paper.
    "crossed": [_make_baseline_flags(task, "ltrnn_sfm") for task in BASELINE_BUDGETS],
    # Adding and copy at the shorter lengths of the convergence plots.
    "shorter": [
        "--task adding --model tcn --length 200 --kernel-size 6 --layers 7 --features 27 "
        "--variant T200",
        f"--task adding --model lstm gru rnn --length 200 {_make_search_flags(80)} --variant T200",
        *(
            f"--task copy --model {model_flags} --length 500 {_make_search_flags(150)} "
            "--variant T500"
            for model_flags in ("tcn --kernel-size 6 --layers 9", "lstm gru rnn eurnn")
        ),
    ],
    # Accuracy on the copied digits against the delay, with about 10,000 parameters.
    "memory": [
        f"--task copy --model {model_flags} --length {length} --optimizer adam "
        f"{_make_search_flags(60)} --variant memory{length}"
        for model_flags in ("tcn --layers 6 --dropout 0", "lstm --features 44", "gru --features 51")
        for length in MEMORY_STUDY_LENGTHS
    ],
    # The adding problem on long sequences, with about 2,500 parameters.
    "long": [
        f"--task adding --length {length} --examples 20000 --model {model_flags} --augment "
        f"--epochs 30 --batch-size 16 --time-budget {budget_seconds} --variant T{length}"
        for length, budget_seconds in LONG_STUDY_BUDGETS.items()
        for model_flags in (
            f"ltrnn_sfm --features 16 --memory {length}",
            f"indrnn --features 46 --memory {length}",
            "lstm --features 23",
            "sfm --features 12",
        )
    ],
    # Accuracy on digits against the number of layers.
    "depth": [
        f"--task digits --model ltrnn_sfm sfm lstm --residual --features 32 --layers {layer_count} "
        f"--epochs 30 --learning-rate 5e-3 --clip 1 --seeds 3 --variant depth{layer_count}"
        for layer_count in DEPTH_STUDY_LAYER_COUNTS
    ],
}
"""The command lines of each study. The studies with the main results come first."""
