import itertools

import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx import conic
from tests.margin.brute import random_case


def assert_converged(found, optimum, sense=1):
    assert found.status == "converged"
    assert found.gap <= 1e-4
    assert found.objective == pytest.approx(optimum, rel=1.1e-4, abs=1e-7)
    assert sense * (found.solver_bound - optimum) <= 1e-6 * abs(optimum) + 1e-8
    assert "optimal" not in f"{found} {found.message}"


def test_a_form_whose_relaxation_is_loose(cone_solver):
    """The relaxation has w = 0 and the value 0.025."""
    form = conic.soft_margin_form(
        gsc.SoftMarginProblem([[0], [1], [3]], [1, -1, 1], [1, -1, 1], lam=0.1)
    )
    found = conic.solve_globally(form.program, form.coef, form.reach, solver=cone_solver)
    assert_converged(found, 0.4 / 9)
    assert form.coef.value == pytest.approx([2 / 3], rel=1e-4)
    assert form.rows.dual_value is None


@pytest.mark.parametrize("seed", [0, 1, 2, 4])
def test_forms_reach_the_proven_optimum(hard, seed):
    case = random_case(seed, hard, users="aligned", features=2)
    problem = case.problem()
    form = (conic.hard_margin_form if hard else conic.soft_margin_form)(problem)
    found = conic.solve_globally(form.program, form.coef, form.reach)
    optimum = max(gsc.solve(problem, tol=1e-7).objective, 0)  # the hard form allows w = 0
    assert_converged(found, optimum, -1 if hard else 1)
    if optimum:
        reached = case.objective(form.coef.value, form.intercept.value)
        assert reached == pytest.approx(found.objective, rel=1e-5)


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_unit_of_the_features_does_not_matter(unit):
    X, y = unit * np.array([[0.0], [1], [3]]), [1, -1, 1]
    problem = gsc.SoftMarginProblem(X, y, y, lam=0.1 * unit**2, budget=2 * unit)
    form = conic.soft_margin_form(problem)
    assert_converged(conic.solve_globally(form.program, form.coef, form.reach), 0.4 / 9)


@pytest.mark.parametrize("column", [0, 1])
def test_one_huge_cell_does_not_pass_for_convergence(column):
    """Clarabel's first answer is "optimal", at ten times the optimum or more."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 4))
    y = np.sign(X @ rng.normal(size=4) + 0.5 * rng.normal(size=40))
    X[3, column] = 9999
    cost = gsc.NormCost(immutable=[1, 2, 3])
    problem = gsc.SoftMarginProblem(X, y, y, lam=1e-4, loss="squared_hinge", cost=cost)
    form = conic.soft_margin_form(problem)
    found = conic.solve_globally(form.program, form.coef[:1], form.reach)
    assert found.status == "converged"
    assert found.objective == pytest.approx(gsc.solve(problem).objective, rel=1.1e-4, abs=3e-8)


def test_an_optimum_at_the_origin():
    w, t = cp.Variable(2), cp.Variable()
    found = conic.solve_globally(cp.Problem(cp.Minimize(t + cp.sum_squares(w))), w, t)
    assert_converged(found, 0)


@pytest.mark.parametrize(
    "equation",
    [lambda x: [], lambda x: [cp.norm(x) == 2], lambda x: [cp.sum_squares(x) >= 4]],
    ids=["unsaid", "norm", "square"],
)
def test_a_sphere_under_a_further_constraint(equation):
    x, L, b = cp.Variable(2), np.array([[1.0, 0.4], [0, 2]]), np.array([0.5, 0.3])
    angles = np.linspace(0, 2 * np.pi, 10**6)
    circle = 2 * np.c_[np.cos(angles), np.sin(angles)]
    least = np.sum((circle[circle[:, 0] <= 1.5] @ L.T - b) ** 2, axis=1).min()
    program = cp.Problem(cp.Minimize(cp.sum_squares(L @ x - b)), [x[0] <= 1.5, *equation(x)])
    assert_converged(conic.solve_globally(program, x, 2), least)
    assert np.linalg.norm(x.value) == pytest.approx(2, rel=1e-7)
    assert x.value[0] <= 1.5 + 1e-7


def test_a_sphere_that_touches_the_constraints_at_corners_only():
    generator, x, radius = np.random.default_rng(0), cp.Variable((2, 2)), cp.Parameter(value=2.0)
    L, b = generator.normal(size=(6, 4)), generator.normal(size=6)
    least = min(np.abs(L @ signs - b).sum() for signs in itertools.product([-1, 1], repeat=4))
    misfit = cp.norm1(L @ cp.vec(x, order="F") - b)
    program = cp.Problem(cp.Minimize(misfit), [cp.abs(x) <= 1])
    assert_converged(conic.solve_globally(program, x, radius), least)


def test_another_norm_constraint_is_kept():
    x = cp.Variable(2)
    program = cp.Problem(cp.Maximize(x[0]), [cp.norm(x - [0, 1]) <= 0.5])
    assert_converged(conic.solve_globally(program, x, 1), np.sqrt(15) / 8, -1)


@pytest.mark.parametrize("limits", [(-0.5, 0.5), (2, 3)], ids=["inside", "outside"])
def test_constraints_that_miss_the_sphere(limits):
    x = cp.Variable(2)
    program = cp.Problem(cp.Minimize(x[0]), [x >= limits[0], x <= limits[1]])
    found = conic.solve_globally(program, x, 1)
    assert (found.status, found.objective, x.value) == ("infeasible", np.inf, None)


@pytest.mark.parametrize("calls", [0, 1, 4])
def test_an_interrupted_search_keeps_its_point_and_bound(monkeypatch, calls):
    x, solve, count = cp.Variable(3), cp.Problem.unpack_results, itertools.count()

    def interrupt(program, *answer):
        if next(count) == calls:
            raise KeyboardInterrupt
        return solve(program, *answer)

    monkeypatch.setattr(cp.Problem, "unpack_results", interrupt)
    with pytest.warns(gsc.UnprovenWarning, match="interrupted"):
        found = conic.solve_globally(cp.Problem(cp.Minimize(cp.norm1(x))), x, 1)
    assert found.solver_bound <= 1 <= found.objective + 1e-7
    assert found.objective == (pytest.approx(np.abs(x.value).sum()) if calls > 1 else np.inf)


def test_the_time_limit():
    x = cp.Variable(2)
    with pytest.warns(gsc.UnprovenWarning, match="time limit"):
        found = conic.solve_globally(cp.Problem(cp.Minimize(x[0])), x, 1, time_limit=0)
    assert (found.status, found.gap) == ("time_limit", np.inf)


X, T = cp.Variable(2), cp.Variable()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"program": X}, "program must be"),
        ({"w": np.ones(2)}, "w must be a cvxpy expression"),
        ({"w": cp.abs(X)}, "w must be real and affine"),
        ({"w": cp.Variable(2)}, "none of the program's variables"),
        ({"t": -1}, "t must be"),
        ({"t": X}, "t must be one number"),
        ({"t": cp.Parameter(name="r")}, "parameter r has no value"),
        ({"t": T}, "finite optimum"),
        ({"solver": "best"}, "solver must be one of"),
        ({"solver": "SCIPY"}, "cannot solve"),
        ({"tol": 2}, "tol"),
        ({"program": cp.Problem(cp.Minimize(-cp.norm(X)))}, "objective is not DCP"),
        ({"program": cp.Problem(cp.Minimize(X[0]), [cp.norm(X) == 2])}, "constraint .* not DCP"),
        ({"program": cp.Problem(cp.Minimize(X[0] + cp.Variable(boolean=True)))}, "integer"),
    ],
)
def test_refusals_name_their_cause(changes, message):
    arguments = {"program": cp.Problem(cp.Minimize(X[0])), "w": X, "t": 1}
    with pytest.raises(gsc.InvalidInput, match=message):
        conic.solve_globally(**arguments | changes)
