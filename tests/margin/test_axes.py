"""Turning a basis towards the best model."""

import numpy as np
import pytest
from scipy.stats import ortho_group

from gsc_cvx.margin.axes import turned_towards


@pytest.mark.parametrize("seed", range(5))
def test_a_turned_basis_is_orthonormal_and_begins_with_the_direction(seed):
    direction = 7 * np.random.default_rng(seed).normal(size=6)
    turned = turned_towards(ortho_group.rvs(6, random_state=seed), direction)
    assert turned.T @ turned == pytest.approx(np.eye(6), abs=1e-14)
    assert abs(turned[:, 0] @ direction) == pytest.approx(np.linalg.norm(direction))


def test_only_the_axes_with_a_part_in_the_direction_turn():
    turned = turned_towards(np.eye(3), np.array([0.0, 3.0, -4.0]))
    assert np.abs(turned.T) == pytest.approx(np.array([[0, 0.6, 0.8], [1, 0, 0], [0, 0.8, 0.6]]))


def test_a_constant_model_leaves_the_basis_as_it_is():
    assert np.array_equal(turned_towards(np.eye(3), np.zeros(3)), np.eye(3))
