"""The table "full_size", which trains the TCN paper's language models for three steps."""

import resource
from dataclasses import replace

import numpy as np

import tcnjax
from experiments.bench.config import BenchmarkConfig
from experiments.bench.workers import run_in_worker
from experiments.markdown import TableRows
from experiments.presets import find_preset
from experiments.presets.language import VOCABULARY_SIZES
from experiments.tasks import LANGUAGE_TASKS


def generate_table(config: BenchmarkConfig) -> TableRows:
    """Yields the size, loss, step time and peak memory of each model on each language task."""
    yield "Task", "Model", "Parameters", "Loss at steps 1 and 3", "Time per step", "Peak memory"
    for task_name in VOCABULARY_SIZES:
        for model_name in config.model_names:
            cells = run_in_worker(_measure_three_steps, task_name, model_name)
            yield f"`{task_name}`", f"`{model_name}`", *cells


def _measure_three_steps(task_name: str, model_name: str) -> tuple[str, ...]:
    """Trains on random tokens that follow Zipf's law, so that no corpus needs to be downloaded."""
    preset = find_preset("paper", task_name, model_name)
    task = replace(LANGUAGE_TASKS[task_name], **preset.task_settings)
    vocabulary_size = VOCABULARY_SIZES[task_name]
    tokens = (np.random.default_rng(0).zipf(1.1, 100_000) % vocabulary_size).astype(np.int32)
    corpus = tcnjax.Corpus(("",) * vocabulary_size, " ", tokens, tokens, tokens)
    result = tcnjax.train(
        task.make_head(preset.model, vocabulary_size),
        tcnjax.Splits(corpus.windows(task.length, task.context).train, None),
        replace(preset.train_settings, epochs=3, schedule="constant"),
        epoch_steps=1,
        quiet=True,
    )
    first_step, second_step, third_step = result.history
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux reports KiB.
    return (
        f"{result.summary['parameters'] / 1e6:.1f}M",
        f"{first_step['train_loss']:.2f}, {third_step['train_loss']:.2f}",
        f"{third_step['seconds'] - second_step['seconds']:.1f} s",
        f"{peak_bytes / 1e9:.1f} GB",
    )
