"""The solver of wide data against Clarabel, on problems small enough for both."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from benchmarks.sparse import make_data
from gsc_cvx.margin.relaxation import dual_coordinate as coordinate
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.problem import standard_form

ROWS = 80
RNG = np.random.default_rng(0)
FLIPS, SHARES = np.where(RNG.random(ROWS) < 0.3, -1, 1), RNG.random(ROWS)
WEIGHTS = RNG.integers(4, size=ROWS)


def relaxed_optimum(problem):
    """The cone relaxation, written from its definition."""
    X, y, fixed = problem.X, problem.y, np.array(problem.cost.immutable, int)
    movable = np.setdiff1d(np.arange(X.shape[1]), fixed)
    w, b, t = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable()
    push = y * problem.z * problem.budget
    margins = cp.multiply(y, X @ w + b * problem.fit_intercept) + push * t
    cone = [cp.norm(w[movable]) <= t if len(movable) else t == 0]
    size = cp.hstack([t, w[fixed]]) if len(fixed) else t
    if isinstance(problem, gsc.SoftMarginProblem):
        hinge = problem.sample_weight @ cp.pos(1 - margins) / problem.sample_weight.sum()
        program = cp.Problem(cp.Minimize(problem.lam * cp.sum_squares(size) + hinge), cone)
    else:
        unit = cp.norm(size) <= 1 if len(fixed) else t == 1
        program = cp.Problem(cp.Maximize(cp.min(margins)), [*cone, unit])
    return program.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-9)


def bounds(problem, start=None, should_stop=lambda: False):
    """The objective of the solver's relaxed point, and what the checker makes of its α."""
    scaling = Scaling(standard_form(problem))
    program = scaling.program
    relaxed = coordinate.solve_by_coordinates(program, start, should_stop)
    assert np.linalg.norm(relaxed.x[: program.movable]) <= relaxed.x[program.t] * (1 + 1e-12)
    objective = scaling.objective(program.value(relaxed.x, program.residuals(relaxed.x)))
    return objective, gsc.verify(problem, scaling.certificate(relaxed.alpha))


def settings(name, y, columns):
    return {
        "gaming": {"z": 1},
        "adversarial": {"z": -y, "budget": 0.01},
        "adversarial, w = 0": {"z": -y},
        "aligned": {"z": y},
        "noisy": {"z": y * FLIPS, "budget": 0.1},
        "own budgets": {"z": 1, "budget": 0.2 * SHARES},
        "no intercept": {"z": 1, "budget": 0.05, "fit_intercept": False},
        "immutable": {"z": y, "budget": 0.1, "cost": gsc.NormCost(immutable=range(0, columns, 3))},
        "none movable": {"z": 1, "cost": gsc.NormCost(immutable=range(columns))},
    }[name]


USERS = ["gaming", "adversarial", "adversarial, w = 0", "aligned", "noisy", "own budgets"]
SETTINGS = [*USERS, "no intercept", "immutable", "none movable"]


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("layout", ["wide", "tall", "dense"])
@pytest.mark.parametrize("kind", ["soft", "hard"])
def test_the_relaxation_agrees_with_clarabel(kind, layout, name):
    X, y = make_data(ROWS, 20 if layout == "tall" else 120, 6, zipf=False)
    arguments = settings(name, y, X.shape[1])
    X = X.toarray() if layout == "dense" else X
    if kind == "soft":
        problem = gsc.SoftMarginProblem(X, y, lam=1e-3, sample_weight=WEIGHTS, **arguments)
    else:
        problem = gsc.HardMarginProblem(X, y, **arguments)
    expected, (objective, bound) = relaxed_optimum(problem), bounds(problem)
    if kind == "hard" and expected < 1e-7:  # only the sign counts
        assert objective < 1e-7
        assert bound < 1e-6
        return
    assert objective == pytest.approx(expected, rel=1e-6)
    assert bound == pytest.approx(objective, rel=1e-8)


@pytest.mark.parametrize("lam", [1e-9, 1e-5, 1e4])
@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_gap_closes_at_any_scale(lam, unit):
    X, y = make_data(ROWS, 120, 6, zipf=True)
    problem = gsc.SoftMarginProblem(X * unit, y, -y, lam=lam * unit**2, budget=1e-3 * unit)
    objective, bound = bounds(problem)
    assert bound == pytest.approx(objective, rel=1e-8)


def test_features_of_very_different_sizes():
    X, y = make_data(ROWS, 60, 6, zipf=True)
    problem = gsc.SoftMarginProblem(X * np.logspace(-1, 3, 60), y, 1)
    assert bounds(problem) == pytest.approx([relaxed_optimum(problem)] * 2, rel=1e-7)


def test_data_without_a_nonzero():
    problem = gsc.SoftMarginProblem(sp.csr_array((3, 500)), [1, -1, 1], 1)
    assert bounds(problem) == pytest.approx([2 / 3, 2 / 3])


@pytest.mark.parametrize("calls", [0, 3, 30, 300])
def test_a_stop_at_any_time_leaves_true_bounds(calls):
    X, y = make_data(ROWS, 40, 6, zipf=False)
    problem, asked = gsc.SoftMarginProblem(X, y, 1, lam=1e-6), []
    objective, bound = bounds(problem, should_stop=lambda: asked.append(1) or len(asked) > calls)
    assert calls < len(asked) <= calls + 3
    assert bound < relaxed_optimum(problem) < objective


def test_a_start_is_never_lost():
    X, y = make_data(ROWS, 120, 6, zipf=False)
    problem = gsc.SoftMarginProblem(X, y, 1)
    best = gsc.solve(problem)
    start = Scaling(standard_form(problem)).point(best.coef, best.intercept)
    assert bounds(problem, start, lambda: True)[0] == pytest.approx(best.objective)
