"""Tests of the validation splits of the ensemble members."""

import numpy as np

from tcnjax.estimators.supervised.holdout import make_validation_masks


def test_validation_masks_keep_groups_intact_and_singleton_class_in_training():
    groups = np.arange(60) // 6
    class_indices = np.append(np.arange(59) % 2, 2)  # Only the last example has class 2.
    masks = make_validation_masks(
        groups, class_indices, fraction=0.2, member_count=5, rng=np.random.RandomState(0)
    )
    for mask in masks:
        assert set(groups[mask]).isdisjoint(groups[~mask])
        assert not mask[-1]
    assert np.sum(masks, axis=0).tolist() == [1] * 54 + [0] * 6
