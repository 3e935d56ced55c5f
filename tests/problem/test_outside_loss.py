"""A loss from outside the package needs nothing but its own class."""

import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.conic import soft_margin_form
from gsc_cvx.gradient import train
from tests.problem.outside import HuberHinge

random = np.random.default_rng(0)
Y = np.tile([-1, 1], 15)
X = random.normal(size=(30, 2)) + 0.5 * Y[:, None]
PROBLEM = gsc.SoftMarginProblem(X, Y, -Y, budget=0.2, loss=HuberHinge())


def test_solve_the_cvxpy_form_and_adam_agree_with_cvxpy():
    w, b = cp.Variable(2), cp.Variable()
    losses = cp.huber(cp.pos(1 - cp.multiply(Y, X @ w + b) + 0.2 * cp.norm(w))) / 2
    optimum = cp.Problem(cp.Minimize(0.01 * cp.sum_squares(w) + cp.mean(losses))).solve("CLARABEL")
    result = gsc.solve(PROBLEM)
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-6))
    assert soft_margin_form(PROBLEM).program.solve("CLARABEL") == pytest.approx(optimum, rel=1e-6)
    trained = train(PROBLEM, batch_size=30)
    assert trained.trace[-1] == pytest.approx(optimum, rel=1e-4)
    assert trained.trace[-1] == pytest.approx(PROBLEM.objective(trained))


def test_a_missing_part_is_an_error():
    parts = {name: part for name, part in vars(HuberHinge).items() if not name.startswith("_")}
    for missing in parts:
        kind = type("Partial", (gsc.Loss,), {k: v for k, v in parts.items() if k != missing})
        with pytest.raises((TypeError, gsc.InvalidInput), match=missing):
            gsc.SoftMarginProblem(X, Y, 1, loss=kind())
