"""Wide sparse data on which only spammers move, against cvxpy on the written-out problem."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from benchmarks.sparse import make_data
from gsc_cvx.problem import standard_form

LOSSES = {
    "hinge": lambda margins: cp.pos(1 - margins),
    "squared_hinge": lambda margins: cp.square(cp.pos(1 - margins)),
    "logistic": lambda margins: cp.logistic(-margins),
}
X, Y = make_data(60, 450, 8, zipf=True)
IS_SPAM = Y < 0


def optimum(w, moves, regulariser, loss):
    margins = cp.multiply(Y, X @ w + cp.Variable()) - cp.multiply(IS_SPAM, moves)
    objective = regulariser + cp.sum(LOSSES[loss](margins)) / len(Y)
    return cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")


def assert_proves(result, expected):
    assert result.status == "optimal"
    assert result.objective == pytest.approx(expected, rel=1e-4)
    assert result.bound <= expected * (1 + 1e-7)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_one_norm(loss):
    w = cp.Variable(X.shape[1])
    t = cp.norm_inf(w)
    options = {"budget": 0.5 * IS_SPAM, "cost": gsc.NormCost(1), "loss": loss}
    result = gsc.solve(gsc.SoftMarginProblem(X, Y, 1, lam=0.01, **options))
    assert_proves(result, optimum(w, 0.5 * t, 0.01 * t**2, loss))


@pytest.mark.parametrize(("loss", "lasso"), [*((loss, 0) for loss in LOSSES), ("logistic", 1e-3)])
def test_a_box_with_a_lower_limit(loss, lasso):
    w = cp.Variable(X.shape[1])
    moves = 0.05 * cp.sum(cp.pos(w)) + np.minimum(X.toarray(), 0.05) @ cp.neg(w)
    options = {"budget": 0.05 * IS_SPAM, "cost": gsc.BoxCost(1, 1, lower=0), "loss": loss}
    problem = gsc.SoftMarginProblem(X, Y, 1, lam=0.01, penalty=gsc.Penalty(lasso=lasso), **options)
    regulariser = 0.01 * cp.sum_squares(w) + lasso * cp.norm1(w)
    assert_proves(gsc.solve(problem), optimum(w, moves, regulariser, loss))


@pytest.mark.parametrize("has_own_budgets", [False, True])
@pytest.mark.parametrize("has_own_rates", [False, True])
def test_factored_shifts_are_those_of_the_dense_data(has_own_budgets, has_own_rates):
    rng = np.random.default_rng(0)
    z = rng.choice([-1, 1], len(Y))
    budget = rng.random(len(Y)) if has_own_budgets else gsc.Budgets([0, 0.3, 1])
    up = rng.choice(3, X.shape[1], p=[0.05, 0.5, 0.45]) if has_own_rates else 1
    cost = gsc.BoxCost(up, up, lower=0, upper=0.5, integer={3: 0.1})
    factored, dense = (
        standard_form(gsc.SoftMarginProblem(rows, Y, z, budget=budget, cost=cost)).shift_matrix
        for rows in (X, X.toarray())
    )
    assert not isinstance(factored, np.ndarray)
    np.testing.assert_allclose(np.asarray(factored), dense, atol=1e-15)


def test_a_box_needs_memory_for_the_nonzeros_only():
    X, y = make_data(1000, 10_000, 10, zipf=True)
    options = {"budget": 0.01 * (y < 0), "cost": gsc.BoxCost(1, 1, lower=0), "loss": "logistic"}
    gsc.solve(gsc.SoftMarginProblem(X[:20], y[:20], 1, cost=options["cost"], budget=0))  # imports
    tracemalloc.start()
    result = gsc.solve(gsc.SoftMarginProblem(X, y, 1, lam=1e-3, **options))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.status == "optimal"
    assert peak < 32e6  # the shifts, written out, would take 160 MB
