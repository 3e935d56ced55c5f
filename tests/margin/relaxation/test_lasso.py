"""Newton's method with a lasso, against cvxpy."""

import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.margin.relaxation import solvers


@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
@pytest.mark.parametrize(("lam", "budget"), [(0, 0), (0, 0.2), (0.01, 0.2)])
def test_a_smooth_lasso_needs_no_interior_point_method(monkeypatch, loss, lam, budget):
    monkeypatch.delattr(solvers, "solve_interior")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8)) @ (np.eye(8) + 0.3)
    y, scale = np.sign(X[:, 0] - X[:, 1] + rng.normal(size=200)), rng.uniform(0.5, 2, 7)
    cost = gsc.NormCost(scale=np.insert(scale, 2, 1), immutable=[2])
    options = {"lam": lam, "budget": budget, "cost": cost, "penalty": gsc.Penalty(lasso=0.03)}
    result = gsc.solve(gsc.SoftMarginProblem(X, y, -y, loss=loss, **options), tol=1e-8)

    w = cp.Variable(8)
    t = cp.norm2(w[[0, 1, 3, 4, 5, 6, 7]] / scale)
    margins = cp.multiply(y, X @ w + cp.Variable()) - budget * t
    losses = cp.logistic(-margins) if loss == "logistic" else cp.square(cp.pos(1 - margins))
    objective = cp.sum(losses) / 200 + lam * (t**2 + w[2] ** 2) + 0.03 * cp.norm1(w)
    expected = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
    assert result.status == "optimal"
    assert result.objective == pytest.approx(expected, rel=1e-6)
    np.testing.assert_array_equal(result.coef == 0, np.abs(w.value) < 1e-5)
