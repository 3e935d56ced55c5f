"""A loss or a cost from outside the package needs nothing but its own classes."""

import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.conic import soft_margin_form
from gsc_cvx.gradient import train
from gsc_cvx.report import write_report
from gsc_cvx.responses import respond_in
from tests.margin.outside import CubicCost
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


def test_an_outside_cost_has_responses_a_cvxpy_form_and_adam():
    problem = gsc.SoftMarginProblem(X, Y, -Y, budget=0.2, cost=CubicCost(), loss="logistic")
    optimum, trained = (
        soft_margin_form(problem).program.solve("CLARABEL"),
        train(problem, batch_size=30),
    )
    assert trained.trace[-1] == pytest.approx(optimum, rel=1e-4)
    response = respond_in(problem, trained)
    assert response.moved.any()
    assert np.linalg.norm(response.points - X, 1.5, axis=1) == pytest.approx(response.cost)


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
def test_the_report_has_their_own_words(tmp_path):
    problem = gsc.SoftMarginProblem(X, Y, -Y, budget=0.2, cost=CubicCost(), loss=HuberHinge())
    write_report(tmp_path / "report.html", problem, gsc.solve(problem))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Huber hinge" in page
    assert "1.5-norm" in page
