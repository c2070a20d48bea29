"""Tests of the optimizer's stages and of the plateau schedule."""

import dataclasses

import numpy as np
import pytest

from tcnjax import TrainSettings
from tcnjax.training.optimizers import compute_plateau_scale, set_schedule_step
from tests.helpers import make_normal_array
from tests.unit.training.helpers import (
    FULL_BATCH_SGD,
    OPPOSITE_TARGET_EXAMPLES,
    train_on_constant_target,
)


@pytest.mark.slow
def test_muon_orthogonalizes_model_kernels_and_uses_adam_for_readout():
    ill_conditioned = make_normal_array(0, 3, 4, 4) * np.float32([[[8, 4, 2, 1]]])
    gradients = {
        "model": {"conv": {"kernel": ill_conditioned}},
        "readout": {"kernel": ill_conditioned[0]},
    }
    optimizer = TrainSettings(optimizer="muon", learning_rate=1).make_optimizer(9)
    updates, _ = optimizer.update(gradients, optimizer.init(gradients), gradients)
    kernel_update = np.reshape(updates["model"]["conv"]["kernel"], (12, 4))
    assert np.linalg.cond(kernel_update) < 2 < np.linalg.cond(ill_conditioned.reshape(12, 4))
    assert np.vdot(kernel_update, ill_conditioned) < 0
    assert 0.15 < np.sqrt(np.mean(kernel_update**2)) < 0.25
    readout_signs = np.sign(updates["readout"]["kernel"])
    np.testing.assert_array_equal(readout_signs, -np.sign(ill_conditioned[0]))


def test_clip_scales_global_norm_and_weight_decay_applies_only_to_kernel():
    params = {"kernel": np.float32([2]), "u": np.float32([2]), "bias": np.float32([2])}
    gradients = {"kernel": np.float32([0]), "u": np.float32([30]), "bias": np.float32([40])}
    settings = TrainSettings(optimizer="sgd", learning_rate=1, clip=5, weight_decay=0.1)
    optimizer = settings.make_optimizer(9)
    updates, _ = optimizer.update(gradients, optimizer.init(params), params)
    scalar_updates = {name: update[0] for name, update in updates.items()}
    assert scalar_updates == pytest.approx({"kernel": -0.2, "u": -3, "bias": -4})


def test_set_schedule_step_keeps_other_counters():
    state = TrainSettings(average=0.9).make_optimizer(9).init({"kernel": np.float32([2])})
    state = set_schedule_step(state, 5)
    assert state["schedule"].count == 5
    assert state["preconditioner"].count == 0
    assert state["average"].update_count == 0


@pytest.mark.parametrize(
    ("losses", "expected_scale"),
    [([1, 2, 3], 1), ([1, 2, 3, 3], 0.5), ([1, 2, 3, 4, 5], 0.25), ([9, 1, 5, 4, 3, 2], 1)],
)
def test_plateau_scale_compares_with_maximum_of_previous_three_losses(losses, expected_scale):
    assert compute_plateau_scale(losses) == expected_scale


def test_plateau_schedule_halves_learning_rate_when_validation_loss_increases():
    settings = dataclasses.replace(FULL_BATCH_SGD, epochs=7, learning_rate=1e-3, schedule="plateau")
    history = train_on_constant_target(settings, valid=OPPOSITE_TARGET_EXAMPLES).history
    # For small steps, the decrease of the loss is proportional to the learning rate.
    decreases = -np.diff([row["train_loss"] for row in history])
    assert decreases / decreases[0] == pytest.approx([1, 1, 1, 1, 0.5, 0.25], abs=0.08)
