"""Each entry of the table of solvers, against the cone program through Clarabel."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.conic import soft_margin_form
from gsc_cvx.margin.relaxation import interior_point
from gsc_cvx.margin.row_stack import RowStack, written_out

LASSO = {"lam": 0, "penalty": gsc.Penalty(lasso=0.01)}
SIGNS = {"constraints": gsc.Constraints(nonnegative=[0, 1], nonpositive=[2])}
MIXTURE = {"budget": gsc.Budgets([0, 0.1])}


def adversaries(rows, columns, density=None, **options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    X = sp.csr_array(X * (rng.random(X.shape) < density)) if density else X
    y = np.where(X[:, :3] @ [1, -1, 1] + 0.5 * rng.normal(size=rows) > 0, 1, -1)
    return gsc.SoftMarginProblem(X, y, -y, **{"budget": 0.05} | options)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((10, 40), {"loss": "logistic"}),  # the row span
        ((120, 450, 0.02), {"loss": "logistic", **LASSO}),  # the method of multipliers
        ((120, 450, 0.02), {"loss": "squared_hinge", **MIXTURE}),
        ((120, 450, 0.02), SIGNS),
        ((900, 4), {"loss": "logistic"}),  # Newton's method, from a sample
        ((900, 4), {"loss": "squared_hinge", "penalty": gsc.Penalty(intercept_ridge=0.1)}),
        ((1600, 4), SIGNS),  # a working set
        ((1600, 4), LASSO),
        ((900, 4), MIXTURE),
        ((200, 4), {"loss": "logistic", **LASSO, **SIGNS}),  # the interior method
        ((200, 4), {"loss": "squared_hinge", "cost": gsc.NormCost(np.inf)}),
    ],
)
def test_a_convex_problem_is_solved_without_a_search(shape, options):
    problem = adversaries(*shape, **options)
    result = gsc.solve(problem)
    assert (result.status, result.details["nodes"]) == ("optimal", 0)
    assert result.gap < 2e-6
    optimum = soft_margin_form(problem).program.solve("CLARABEL")
    assert result.objective == pytest.approx(optimum, rel=2e-6)


def test_the_zeros_of_a_lasso_are_exact():
    """Only three columns bear on the label."""
    problem = adversaries(400, 10, loss="logistic", lam=0, penalty=gsc.Penalty(lasso=0.06))
    assert np.flatnonzero(gsc.solve(problem).coef).tolist() == [0, 1, 2]


def test_a_mixture_of_budgets_does_not_copy_the_data():
    problem = adversaries(20_000, 100, loss="logistic", budget=gsc.Budgets([0, 0.05, 0.1]))
    tracemalloc.start()
    assert gsc.solve(problem).status == "optimal"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * problem.X.nbytes


@pytest.mark.parametrize("sparse", [False, True])
def test_a_stack_acts_as_the_matrix_that_it_stands_for(sparse):
    data, extra = np.arange(6.0).reshape(2, 3), np.array([[0, 0, -1.0]])
    stack = RowStack(
        sp.csr_array(data) if sparse else data,
        sp.csr_array((0, 3)),
        np.array([0, 1, 0]),
        np.array([[10.0], [20], [30]]),
    ).above(extra)
    matrix = np.array([[10, 1, 2], [23, 4, 5], [30, 1, 2], [0, 0, -1]])
    assert np.array_equal(stack @ np.r_[1.0, 2, 3], matrix @ [1, 2, 3])
    assert np.array_equal(np.r_[1.0, 2, 3, 4] @ stack, [1, 2, 3, 4] @ matrix)
    assert np.array_equal(sp.csr_array(written_out(stack[[3, 0, 2]])).toarray(), matrix[[3, 0, 2]])


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
def test_more_time_never_gives_a_worse_model(monkeypatch):
    """The relaxation's optimum is w = 0, and its earlier iterates are far better classifiers."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15_000, 20))
    y = np.where(X[:, :5].sum(axis=1) + rng.normal(size=len(X)) > 0, 1, -1)
    advance, objectives = interior_point._NewtonSystem.advance, []
    for iterations in (2, 4, 8, 100):
        steps = iter(range(iterations))

        def counted(system, steps=steps):
            return None if next(steps, None) is None else advance(system)

        monkeypatch.setattr(interior_point._NewtonSystem, "advance", counted)
        objectives.append(
            gsc.solve(gsc.SoftMarginProblem(X, y, y), callback=lambda _: True).objective
        )
    assert objectives == sorted(objectives, reverse=True)
    assert objectives[-1] < 0.1


def test_the_iterates_of_few_wide_rows_are_models_of_all_the_features():
    """The relaxation of aligned users is loose, so each of its iterates is tried."""
    X = np.random.default_rng(0).normal(size=(60, 5000))
    y = np.sign(X[:, 0])
    result = gsc.solve(gsc.SoftMarginProblem(X, y, y, budget=20))
    assert result.status == "optimal"
    assert result.objective <= 0.01 / 20**2  # that of any weights that no row's score depends on


def test_newtons_method_goes_on_until_the_intercept_is_right_too():
    """With one feature that says nothing, any w looks optimal for some wrong b."""
    for seed in range(30):
        rng = np.random.default_rng(seed)
        y = np.where(rng.random(300) < 0.5, 1, -1)
        problem = gsc.SoftMarginProblem(rng.normal(size=(300, 1)), y, 1, budget=1, loss="logistic")
        assert gsc.solve(problem).gap < 1e-8


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
def test_a_ridge_of_its_own_gives_one_optimum_in_any_unit(unit):
    def optimum(unit):
        plain = adversaries(40, 3)
        options = {"lam": 0, "penalty": gsc.Penalty(ridge=0.01 * unit**2), "budget": 0.05 * unit}
        cost = gsc.NormCost(1, scale=[1, 2, 3])
        result = gsc.solve(
            gsc.SoftMarginProblem(plain.X * unit, plain.y, -plain.y, cost=cost, **options)
        )
        assert result.status == "optimal"
        return result.objective

    assert optimum(unit) == pytest.approx(optimum(1), rel=1e-6)
