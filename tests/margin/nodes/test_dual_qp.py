"""The compiled QP against Clarabel."""

import cvxpy as cp
import numpy as np
import pytest

from gsc_cvx.margin.nodes.sqp.dual_qp import Rows, solve_subproblems


@pytest.mark.parametrize("seed", range(12))
def test_the_minimiser_is_clarabels_from_any_multipliers(seed):
    """Three weights, t and b; a hinge, a squared hinge, and a constraint that is given twice."""
    rng = np.random.default_rng(seed)
    root, right, normals = rng.normal(size=(8, 5)), 3 * rng.normal(size=5), rng.normal(size=(4, 5))
    normals[3], levels = normals[2], np.r_[rng.normal(size=2), 0.1, 0.1]
    shared = Rows(normals, levels, np.r_[0.5, np.inf, np.inf, np.inf], np.r_[0, 2.0, 0, 0])
    lower, upper = np.sort(rng.uniform(-1, 1, (2, 3)), axis=0)
    upper[0] = lower[0] if seed % 2 else upper[0]  # a box of no width
    cut = rng.normal(size=3)
    region = np.array([[*lower, 0], [*upper, 0], [*cut, cut @ (lower + upper) / 2]])

    x = cp.Variable(5)
    excess, w, t = levels - normals @ x, x[:3], x[3]
    terms = 0.5 * cp.pos(excess[0]) + cp.square(cp.pos(excess[1])) / 4
    rules = [excess[2] <= 0, lower * t <= w, w <= upper * t, cut @ w >= region[2, 3] * t, t >= 0]
    program = cp.Problem(cp.Minimize(cp.sum_squares(root @ x) / 2 - right @ x + terms), rules)
    program.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)

    multipliers = np.vstack([np.zeros(12), rng.uniform(0, 2, 12)])
    hessians, rights = np.array([root.T @ root] * 2), np.array([right] * 2)
    points = solve_subproblems(shared, hessians, rights, np.array([region] * 2), 3, multipliers)
    assert points == pytest.approx(np.array([x.value] * 2), abs=1e-5)
