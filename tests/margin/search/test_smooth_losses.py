import itertools

import numpy as np
import pytest
import scipy.optimize

import gsc_cvx as gsc
from gsc_cvx.margin.nodes.sqp.solver import SqpSolver
from tests.margin.brute import wide_case

pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")


def aligned(features, **options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, features)) + 30
    y = np.where(X[:, 0] - 30 + 2 * rng.normal(size=60) > 0, 1, -1)
    return gsc.SoftMarginProblem(X, y, y, **{"budget": 1.5} | options)


def local_minimum(problem, seed):
    """By BFGS on the objective as it is written down."""
    X, y = problem.X - 30, problem.y

    def objective(v):
        margins = y * (X @ v[:-1] + v[-1]) + 1.5 * np.linalg.norm(v[:-1])
        return problem.lam * v[:-1] @ v[:-1] + np.logaddexp(0, -margins).mean()

    start = np.random.default_rng(seed).normal(size=X.shape[1] + 1)
    return scipy.optimize.minimize(objective, start).fun


def test_the_proof_meets_the_best_of_many_local_minima():
    problem = aligned(5, loss="logistic")
    result, minima = gsc.solve(problem), [local_minimum(problem, seed) for seed in range(20)]
    assert result.status == "optimal"
    assert result.certificate.points.shape[1] == 7
    assert result.bound <= min(minima) <= result.objective * (1 + 1e-6) < max(minima)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "logistic"},
        {
            "loss": "squared_hinge",
            "penalty": gsc.Penalty(lasso=0.003),
            "constraints": gsc.Constraints(nonnegative=[1]),
            "cost": gsc.NormCost(scale=[1, 1.1, 1, 0.9, 1, 1], immutable=[2]),
        },
    ],
)
def test_a_search_that_is_stopped_goes_on_from_its_tree(options, monkeypatch):
    monkeypatch.setattr(SqpSolver, "least_flops", 1e6)  # or one job would end these searches
    problem = aligned(6, **options)
    whole = gsc.solve(problem)
    half = 0.7 * whole.details["nodes"]
    first = gsc.solve(problem, callback=lambda progress: progress.nodes > half)
    assert first.status == "interrupted"
    assert first.bound == gsc.verify(problem, first.certificate) < whole.bound
    second = gsc.solve(problem, resume=first)
    assert second.status == "optimal"
    assert second.objective == pytest.approx(whole.objective, rel=1e-4)
    splits = first.certificate.split_value
    assert len(splits) > 20
    assert len(second.certificate.split_value) == len(splits) + second.details["nodes"] / 2


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_the_search_over_signs_finds_the_best_orthant(loss):
    """Within an orthant the problem is convex, so no search is needed there."""
    options = {"loss": loss, "budget": 1, "cost": gsc.BoxCost(0.6, 0.4)}
    result, optima = gsc.solve(aligned(4, **options)), []
    for signs in itertools.product([True, False], repeat=4):
        up, down = np.flatnonzero(signs), np.flatnonzero(np.logical_not(signs))
        X, y = aligned(4).X.copy(), aligned(4).y
        X[:, up] += 0.6 * (y[:, None] > 0) - 0.4 * (y[:, None] < 0)
        X[:, down] += 0.6 * (y[:, None] < 0) - 0.4 * (y[:, None] > 0)
        rules = gsc.Constraints(nonnegative=up, nonpositive=down)
        moved = gsc.SoftMarginProblem(X, y, y, loss=loss, budget=0, constraints=rules)
        optima.append(gsc.solve(moved).objective)
    assert result.status == "optimal"
    assert len(result.certificate.split_axis) > 0
    assert result.objective == pytest.approx(min(optima), rel=1e-4)


def test_a_box_cost_whose_best_margin_is_exactly_zero():
    result = gsc.solve(wide_case(81, True, ["box", "signs"]).problem())
    assert (result.status, result.objective) == ("not_separable", pytest.approx(0, abs=1e-12))


def test_a_cone_solvers_multipliers_may_exceed_the_weights_of_a_squared_loss():
    case = wide_case(2225, False, ["squared_hinge", "ridge", "intercept_lasso"])
    result = gsc.solve(case.problem(), "clarabel")
    assert (result.status, result.objective) == ("optimal", pytest.approx(case.optimum(), rel=1e-6))


def test_room_that_dwarfs_the_margin():
    """Everyone can reach either end of each range, so the objective is 1e-5 or so."""
    X, y = aligned(3).X * [20, 3, 1], aligned(3).y
    cost = gsc.BoxCost(np.inf, np.inf, lower=X.min(axis=0), upper=X.max(axis=0))
    result = gsc.solve(gsc.SoftMarginProblem(X, y, y, cost=cost))
    assert result.status == "optimal"
    assert result.objective <= 0.01 * (2 / np.ptp(X[:, 0])) ** 2 * (1 + 1e-9)  # from one feature
