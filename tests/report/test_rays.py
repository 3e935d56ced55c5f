import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.problem import standard_form
from gsc_cvx.report.rays import best_along

RNG = np.random.default_rng(0)
Y = np.tile([-1, 1], 10)
X, Z = RNG.normal(size=(20, 2)) + Y[:, None] / 2, np.where(np.arange(20) < 4, -Y, Y)
DIRECTIONS = np.array([[0.6, 0.8], [1, 0], [-0.8, 0.6]])
LOSSES = {
    "hinge": lambda m: cp.pos(1 - m),
    "squared_hinge": lambda m: cp.pos(1 - m) ** 2,
    "logistic": lambda m: cp.logistic(-m),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("case", ["plain", "far", "no intercept", "penalties", "rules", "box"])
def test_each_direction_matches_a_cone_solver(loss, case):
    t, b = cp.Variable(nonneg=True), cp.Variable()
    weights = np.arange(20) % 3
    settings = {"lam": 0.01, "budget": 0.5} | {
        "no intercept": {"fit_intercept": False},
        "penalties": {"lam": 0, "penalty": gsc.Penalty(lasso=0.05, intercept_ridge=0.5)},
        "rules": {"constraints": gsc.Constraints(nonnegative=0, matrix=[[1, 0, 1]], lower=2)},
        "box": {"cost": gsc.BoxCost(1, 1), "budget": gsc.Budgets([0, 0.5])},
    }.get(case, {})
    points = X + 1e6 * (case == "far")
    problem = gsc.SoftMarginProblem(points, Y, Z, loss=loss, sample_weight=weights, **settings)
    values, coefs, intercepts = best_along(standard_form(problem), DIRECTIONS, 10)
    for u, value, *model in zip(DIRECTIONS, values, coefs, intercepts, strict=True):
        if case == "rules" and u[0] < 0:
            assert np.isnan(value)
            continue
        gains = [0, 0.5 * np.abs(u).sum()] if case == "box" else [0.5]
        margins = [t * (Y * (X @ u + Z * gain)) + b * Y for gain in gains]
        mean = sum(weights @ LOSSES[loss](m) for m in margins) / weights.sum() / len(gains)
        penalty = 0.05 * np.abs(u).sum() * t + 0.5 * b**2 if case == "penalties" else 0.01 * t**2
        rules = {"no intercept": [b == 0], "rules": [t * u[0] + b >= 2]}.get(case, [])
        expected = cp.Problem(cp.Minimize(mean + penalty), rules).solve(solver="CLARABEL")
        assert [value, problem.objective(*model)] == pytest.approx([expected] * 2, rel=1e-5)


def test_a_hard_margin_keeps_to_the_constraints():
    rules = gsc.Constraints(nonnegative=0, matrix=[[0, 1]], lower=0)  # b ≥ 0
    for constraints, expected in (None, [3, -3]), (rules, [1, np.nan]):
        problem = gsc.HardMarginProblem([[-2], [4]], [-1, 1], 1, budget=1, constraints=constraints)
        values, _, _ = best_along(standard_form(problem), np.array([[2.0], [-1]]))
        assert values == pytest.approx(expected, nan_ok=True)
