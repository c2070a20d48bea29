"""The hyperparameters of a training run."""

from dataclasses import dataclass

import optax

from tcnjax.errors import SettingsError
from tcnjax.training.optimizers import PRECONDITIONERS, SCHEDULES, build_optimizer
from tcnjax.validation import check_choice, check_count, check_fraction, check_positive


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """The hyperparameters of `train`.

    Attributes:
        epochs: The number of passes over the training examples.
        batch_size: The number of examples per step, summed over all devices.
        microbatches: The number of microbatches over which each gradient is accumulated, to save
            memory. The update equals that of the full batch, except for batch normalization and
            the dropout masks.
        optimizer: "adam", "rmsprop", "sgd" or "muon". Muon orthogonalizes the updates of the
            model's kernels, and uses Adam for the other parameters.
        learning_rate: The peak learning rate.
        schedule: "constant"; "cosine" or "linear", which decay to zero; or "plateau", which halves
            the learning rate after each epoch whose validation loss is at least the maximum of the
            previous three.
        warmup: The fraction of all steps over which the learning rate rises linearly to its peak.
        clip: The maximum global norm of the gradient. None disables clipping.
        weight_decay: Decoupled weight decay, as in AdamW. It does not apply to biases,
            normalization parameters or the element-wise recurrent weights `u`.
        label_smoothing: The fraction of each training label that is spread over all classes.
        average: The decay per step of a moving average of the weights, which is validated and
            returned instead of the weights themselves. 0 disables averaging.
        select: "metric" or "loss": the validation score that selects the epoch whose weights are
            kept. Ties go to the latest epoch.
        seed: The random seed of the initial weights, the order of examples and the dropout masks.

    Raises:
        SettingsError: A value is out of range, or is not one of the listed choices.

    Example:
        >>> import tcnjax
        >>> settings = tcnjax.TrainSettings(epochs=20, learning_rate=0.01, warmup=0.05, clip=1.0)
        >>> settings.schedule
        'cosine'
    """

    epochs: int = 10
    batch_size: int = 32
    microbatches: int = 1
    optimizer: str = "adam"
    learning_rate: float = 2e-3
    schedule: str = "cosine"
    warmup: float = 0.0
    clip: float | None = None
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    average: float = 0.0
    select: str = "metric"
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("epochs", self.epochs)
        check_count("batch_size", self.batch_size)
        check_count("microbatches", self.microbatches)
        check_choice("optimizer", self.optimizer, PRECONDITIONERS)
        check_positive("learning_rate", self.learning_rate)
        check_choice("schedule", self.schedule, SCHEDULES)
        check_fraction("warmup", self.warmup)
        if self.clip is not None:
            check_positive("clip", self.clip)
        check_positive("weight_decay", self.weight_decay, allow_zero=True)
        check_fraction("label_smoothing", self.label_smoothing)
        check_fraction("average", self.average)
        check_choice("select", self.select, ("metric", "loss"))
        check_count("seed", self.seed, minimum=0)
        if self.seed >= 2**32:
            raise SettingsError(f"seed must be below 2^32, got {self.seed}")

    def make_schedule(self, steps: int) -> optax.Schedule:
        """Builds the learning rate schedule.

        Args:
            steps: The total number of steps in the run, including warmup.

        Returns:
            A function from the step index to the learning rate. For "plateau" it excludes the
            reductions, which depend on the validation losses.
        """
        warmup_steps = int(self.warmup * steps)
        schedule = SCHEDULES[self.schedule](self.learning_rate, steps - warmup_steps)
        if not warmup_steps:
            return schedule
        initial_rate = self.learning_rate / (warmup_steps + 1)
        warmup_schedule = optax.linear_schedule(initial_rate, self.learning_rate, warmup_steps)
        return optax.join_schedules([warmup_schedule, schedule], [warmup_steps])

    def make_optimizer(self, steps: int) -> optax.GradientTransformation:
        """Builds the optimizer.

        Args:
            steps: The total number of steps in the run, including warmup.

        Returns:
            An `optax.named_chain` of weight averaging, clipping, the preconditioner that
            `optimizer` names, weight decay and the learning rate schedule.
        """
        return build_optimizer(
            PRECONDITIONERS[self.optimizer],
            self.make_schedule(steps),
            max_gradient_norm=self.clip,
            weight_decay=self.weight_decay,
            average_decay=self.average,
        )
