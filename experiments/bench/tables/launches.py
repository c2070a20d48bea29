"""The table "launches": kernel launches and temporary memory on an H100. It needs no GPU."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import entry_points
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import tcnjax
from experiments.bench import h100
from experiments.bench.config import BenchmarkConfig
from experiments.bench.workers import run_in_worker
from experiments.markdown import TableRows
from tcnjax.data.batching import make_batch_indices
from tcnjax.training.multi_step import make_loop_state, train_next_batch
from tcnjax.training.train_step import StepConfig, TrainState

INPUT_FEATURES = 5
CLASS_COUNT = 10
LONG_SEQUENCE_LENGTH = 100_000
COMPILE_ONLY_ENVIRONMENT = {"JAX_PLATFORMS": "cpu", "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1"}
"""The environment variables of a process that compiles for a GPU without opening one."""


class WorkloadSize(NamedTuple):
    """The batch size, sequence length and model width of the compiled programs."""

    batch_size: int = 32
    length: int = 1024
    features: int = 64


class ProgramCost(NamedTuple):
    """The kernel launches, host synchronizations and temporary memory of one program execution."""

    launch_count: int
    synchronization_count: int
    temporary_bytes: int

    def __str__(self) -> str:
        return f"{self.launch_count:,}; {self.temporary_bytes / 1e6:,.1f} MB"


def generate_table(config: BenchmarkConfig) -> TableRows:
    """Yields the kernel launches and temporary memory of each model's programs.

    Raises:
        TcnjaxError: If JAX's CUDA plugin is not installed.
    """
    if not has_cuda_plugin():
        raise tcnjax.TcnjaxError(
            '--table launches needs the CUDA plugin of JAX: pip install "jax[cuda13]"'
        )
    size = WorkloadSize(**config.size_overrides)
    yield (
        "Model", "Training step", "Launches per time step", "Host synchronizations", "Inference",
        "Streaming step", f"Training step at {LONG_SEQUENCE_LENGTH:,} steps",
    )  # fmt: skip

    def compute_costs_in_worker(model_name: str) -> list[ProgramCost]:
        return run_in_worker(compute_costs, model_name, size, environment=COMPILE_ONLY_ENVIRONMENT)

    with ThreadPoolExecutor(os.cpu_count()) as thread_pool:
        costs_by_model = thread_pool.map(compute_costs_in_worker, config.model_names)
        for name, costs in zip(config.model_names, costs_by_model, strict=True):
            training_cost, *other_costs = costs
            yield (
                f"`{name}`",
                str(training_cost),
                f"{training_cost.launch_count / size.length:.2f}",
                str(training_cost.synchronization_count),
                *map(str, other_costs),
            )


def has_cuda_plugin() -> bool:
    """Returns whether JAX's CUDA plugin, which contains the GPU compiler, is installed."""
    return any("cuda" in plugin.name for plugin in entry_points(group="jax_plugins"))


def compute_costs(model_name: str, size: WorkloadSize) -> list[ProgramCost]:
    """Returns the costs of training, inference, streaming, and training on long sequences."""
    head = _make_head(model_name, size)
    x = np.zeros((size.batch_size, size.length, INPUT_FEATURES), np.float32)
    variables = jax.eval_shape(head.init, jax.random.key(0), x)
    state = jax.eval_shape(partial(head.apply, method="initial_state"), variables, x)
    apply_stream = partial(head.apply, method="stream")
    long_size = size._replace(length=LONG_SEQUENCE_LENGTH)
    return [
        compute_training_cost(model_name, size),
        _get_cost(h100.compile_function(head.apply, variables, x)),
        _get_cost(h100.compile_function(apply_stream, variables, x[:, :1], state)),
        compute_training_cost(model_name, long_size, is_per_step=False),
    ]


def compute_training_cost(
    model_name: str, size: WorkloadSize, is_per_step: bool = True
) -> ProgramCost:
    """Returns the cost of the program that `tcnjax.train` runs per step on a GPU, with Adam.

    Args:
        model_name: A key of `tcnjax.MODELS`.
        size: The sizes of the batch and the model.
        is_per_step: Whether the head predicts at every time step, instead of only at the last.
    """
    head, key = _make_head(model_name, size, is_per_step), jax.random.key(0)
    shape = size.batch_size, size.length
    labels = np.zeros(shape if is_per_step else size.batch_size, np.int32)
    examples = tcnjax.Examples(np.zeros((*shape, INPUT_FEATURES), np.float32), labels)
    batches = examples.gather(make_batch_indices(np.arange(size.batch_size), size.batch_size, 1))
    optimizer = tcnjax.TrainSettings().make_optimizer(steps=100)
    step_config = StepConfig(head, optimizer)
    variables = jax.eval_shape(head.init, key, examples.x)
    optimizer_state = jax.eval_shape(optimizer.init, variables["params"])
    train_state = TrainState(jnp.int32(0), variables, optimizer_state)
    loop_state = make_loop_state(step_config, train_state, 1)
    run_step = partial(train_next_batch, step_config, None, axis_name=None)
    return _get_cost(h100.compile_function(run_step, loop_state, batches, key, np.float32(1)))


def _make_head(model_name: str, size: WorkloadSize, is_per_step: bool = True) -> tcnjax.Head:
    """Returns a head on one recurrent layer, or on a TCN whose receptive field is the sequence."""
    model: tcnjax.SequenceModel
    if model_name == "tcn":
        model = tcnjax.TCN.for_length(size.length, size.features)
    else:
        model = tcnjax.create(model_name, size.features, layers=1)
    head_class = tcnjax.StepHead if is_per_step else tcnjax.ClassHead
    return head_class(model, CLASS_COUNT, "softmax")


def _get_cost(compiled: jax.stages.Compiled) -> ProgramCost:
    events = h100.count_events(str(compiled.as_text()))
    memory = compiled.memory_analysis()
    assert memory is not None
    return ProgramCost(events["launches"], events["synchronizations"], memory.temp_size_in_bytes)
