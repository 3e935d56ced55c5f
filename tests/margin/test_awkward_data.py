"""Data that strains the solvers: ties, weak or strong penalties, and columns in raw units."""

import itertools
import math

import cvxpy as cp
import numpy as np
import pytest

import gsc_cvx as gsc
from benchmarks.svm_rounding import problem_of
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.margin.nodes.active_set import basis_updates as basis
from gsc_cvx.margin.nodes.active_set.node import Node
from gsc_cvx.margin.nodes.active_set.worker import DepthFirstWorker
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.margin.state import MarginState
from gsc_cvx.problem import standard_form
from gsc_cvx.search.subtree import LEAF
from tests.margin.brute import Case


def noise(seed, rows, features, cut=0.3):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, features)), np.where(rng.normal(size=rows) > cut, 1.0, -1.0)


def raw_columns(seed):
    """Sizes from 1 to 3,000,000, as with counts beside sums of money."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 8))
    y = np.where(X @ rng.normal(size=8) + rng.normal(size=2000) > 0.3, 1.0, -1.0)
    return X * np.geomspace(1, 3e6, 8), y


def by_clarabel(case, signs=None):
    """The objective at the cone program's optimum, or at that of one orthant for p = ∞."""
    # In units of the columns, which Clarabel needs as well.
    w, b, t = cp.Variable(case.X.shape[1]) / case.X.std(axis=0), cp.Variable(), cp.Variable()
    movable = [j for j in range(w.size) if j not in case.immutable]
    links = [cp.norm(w[movable], {1: "inf", 2: 2, math.inf: 1}[case.p]) <= t]
    links += [] if signs is None else [signs @ w == t]
    links += [] if case.fit_intercept else [b == 0]
    margins = cp.multiply(case.y, case.X @ w + b + case.z * case.budget * t)
    size = cp.square(t) + sum(cp.square(w[j]) for j in case.immutable)
    weights = np.ones(len(case.y)) if case.weights is None else case.weights
    loss = weights / weights.sum() @ cp.pos(1 - margins)
    cp.Problem(cp.Minimize(case.lam * size + loss), links).solve(solver="CLARABEL")
    return case.objective(w.value, float(b.value))


def assert_proven(case, expected):
    result = gsc.solve(case.problem(), time_limit=30)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(case.objective(result.coef, result.intercept))
    assert result.objective == pytest.approx(expected, rel=1e-4)
    assert result.bound <= expected * (1 + 1e-12)


@pytest.mark.parametrize("lam", [1e-6, 0.1])
@pytest.mark.parametrize("users", ["gaming", "adversarial"])
def test_a_whole_class_on_its_kink(users, lam):
    X, y = noise(0, 30_000, 20, cut=0.8)
    case = Case(X, y, np.ones(len(y)) if users == "gaming" else -y, 0.2, lam)
    # Nothing beats w = 0 and b = −1, which charges 2 for each of the fewer positive rows.
    assert_proven(case, 2 * np.mean(y > 0))


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails_under_a_weak_penalty(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(1.5, size=(300, 30))
    y = np.sign(X @ rng.normal(size=30) + rng.normal(size=300))
    case = Case(X, y, -y, 0.01, 1e-5, fit_intercept=False, weights=rng.exponential(size=300))
    assert_proven(case, by_clarabel(case))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("immutable", [(), (1, 6, 7)])
@pytest.mark.parametrize("p", [1, 2, math.inf])
def test_columns_in_raw_units(p, immutable, seed):
    X, y = raw_columns(seed)
    case = Case(X, y, np.ones(len(y)), 0.05, 1e-6, p=p, immutable=immutable)
    assert_proven(case, by_clarabel(case))


def test_raw_units_are_named_where_they_stop_a_proof():
    X, y = raw_columns(0)
    with pytest.warns(gsc.UnprovenWarning, match=r"column 7 spans \de\+06 times the column 0"):
        gsc.solve(gsc.SoftMarginProblem(X, y, -y, budget=0.05), tol=1e-12)


@pytest.mark.parametrize("seed", [13, 18, 19])
def test_the_best_of_several_points_found_at_once(seed):
    X, y = noise(seed, 3000, 3)
    case = Case(X, y, y, 0.2, 1e-4, p=math.inf)
    orthants = itertools.product([-1, 1], repeat=3)
    assert_proven(case, min(by_clarabel(case, np.array(signs)) for signs in orthants))


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
@pytest.mark.parametrize("p", [1, 2, math.inf])
def test_multipliers_lost_to_rounding_still_leave_a_true_bound(p, monkeypatch):
    solve, run = Node.solve, DepthFirstWorker.expand

    def solve_badly(node, *args):
        status = solve(node, *args)
        if args and np.isfinite(args[0]):
            node.basis[basis.MULTIPLIER] = np.nan
        return status

    def run_badly(worker, *job):
        done = run(worker, *job)
        done.tree.duals.values[::3] = done.tree.numbers[done.tree.kinds == LEAF] = np.nan
        return done

    monkeypatch.setattr(Node, "solve", solve_badly)
    monkeypatch.setattr(DepthFirstWorker, "expand", run_badly)
    X, y = noise(0, 60, 6)
    case = Case(X, y, y, 2.0, 0.01, p=p)
    result = gsc.solve(case.problem(), time_limit=30)
    assert result.objective == pytest.approx(case.objective(result.coef, result.intercept))
    monkeypatch.undo()
    assert 0 <= result.bound <= gsc.solve(case.problem()).objective


def test_a_bound_just_above_zero_does_not_advise_a_wider_tolerance():
    X, y = noise(0, 200, 4)
    form = standard_form(Case(X, y, y, 0.05, immutable=(0, 1)).problem())
    state = MarginState(Scaling(form), Control(Settings()))
    state.best.offer(np.ones(4))
    assert state.best.objective < 0
    assert "no positive margin" in state.stop_without_proof().advice
    assert "tol" not in state.stop_without_proof().advice


@pytest.mark.parametrize(
    "options", [{"constraints": gsc.Constraints(nonnegative=[0])}, {"cost": gsc.NormCost(1)}]
)
def test_tiny_weights_under_the_squared_hinge_count_as_none(options):
    X, y = noise(0, 200, 5)
    X[:, 0] += y

    def solve(tiny):
        weights = np.where(np.arange(200) < 60, tiny, 1.0)
        stated = {"budget": 0.5, "loss": "squared_hinge", "sample_weight": weights} | options
        return gsc.solve(gsc.SoftMarginProblem(X, y, -y, **stated))

    result = solve(1e-12)
    assert (result.status, result.details["nodes"]) == ("optimal", 0)
    assert result.objective == pytest.approx(solve(0.0).objective, rel=1e-7)


def test_a_face_on_which_the_squared_hinge_has_no_curvature():
    """The best face separates these users, so nearly all rows have no loss."""
    centres = np.repeat([[-2.4, -1.2], [-0.6, 1.3], [0.6, -1.3], [2.4, 1.2]], 15, axis=0)
    X = centres + np.random.default_rng(3).normal(size=(60, 2)) * 0.4
    y, options = np.repeat([1, -1, -1, 1], 15), {"loss": "squared_hinge", "cost": gsc.NormCost(1)}
    result = gsc.solve(gsc.SoftMarginProblem(X, y, y, lam=1e-4, budget=3, **options))
    assert (result.status, result.objective) == ("optimal", pytest.approx(6.75e-5, rel=1e-3))


def test_newtons_method_is_restarted_where_it_stalls():
    """At the relaxation's optimum no row has a loss, so the Hessian in w is 0."""
    result = gsc.solve(problem_of("tiny weights", 113))
    assert result.status == "optimal"
    assert result.details["nodes"] < 1000
