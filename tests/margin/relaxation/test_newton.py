"""The Hessian that Newton's method keeps from step to step."""

import numpy as np
import pytest

from gsc_cvx.margin.relaxation.newton import _updated_hessian


def test_an_update_learns_the_curvature_along_a_step_and_keeps_the_rest():
    updated = _updated_hessian(np.diag([1.0, 2.0]), np.array([0.5, 0]), np.array([2.0, 0]))
    assert updated == pytest.approx(np.diag([4.0, 2.0]))


def test_a_step_that_meets_no_curvature_changes_nothing():
    gram = np.diag([1.0, 2.0])
    assert np.array_equal(_updated_hessian(gram, np.array([0.5, 0]), np.zeros(2)), gram)
