"""Paths over λ and over the budget."""

from dataclasses import replace

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.margin import solver
from gsc_cvx.margin.relaxation import continuation_kernel
from gsc_cvx.margin.relaxation.solvers import relax
from tests.margin.brute import random_case


def assert_each_is_solved(cases, results):
    for case, result in zip(cases, results, strict=True):
        optimum = case.optimum()
        assert result.status == ("optimal" if optimum > 0 else "not_separable")
        assert result.objective == pytest.approx(case.objective(result.coef, result.intercept))
        assert gsc.verify(case.problem(), result.certificate) == result.bound
        assert case.loss(result.bound) <= case.loss(optimum) + 1e-12
        assert optimum <= 0 or case.loss(result.objective) <= case.loss(optimum) + 1e-4 * optimum


@pytest.mark.parametrize("cost", ["", "p1", "pinf immutable"])
@pytest.mark.parametrize("users", ["aligned", "noisy", "gaming"])
def test_each_lam_has_its_own_proof(users, cost):
    case, lams = random_case(8000, False, users=users, cost=cost.split()), [3, 0.3, 1e-3, 0.03]
    problem = case.problem()
    results = gsc.solve_lam_path(problem, lams)
    assert_each_is_solved([replace(case, lam=lam) for lam in lams], results)
    assert problem.lam == case.lam


@pytest.mark.parametrize("users", ["aligned", "noisy", "adversarial"])
def test_each_budget_has_its_own_proof(users, hard):
    case = random_case(8001, hard, users=users, features=2)
    for budgets in ([0, 0.5, 4, 2], np.random.default_rng(0).uniform(0, 3, (2, len(case.y)))):
        results = gsc.solve_budget_path(case.problem(), budgets)
        assert_each_is_solved([replace(case, budget=budget) for budget in budgets], results)


def many_users(seed, users, rows=2500, **options):
    generator = np.random.default_rng(seed)
    X = generator.standard_t(4, size=(rows, 6)) * [1, 3, 0.5, 1, 1, 2] + [0, 1e3, 0, 0, 0, 0]
    y = np.where(X[:, 0] - X[:, 2] + generator.normal(size=rows) > 0.3, 1, -1)
    z = {"gaming": 1, "adversarial": -y, "mixed": np.where(np.arange(rows) % 5 < 2, -y, y)}[users]
    return lambda **values: gsc.SoftMarginProblem(X, y, z, **{"budget": 0.1} | options | values)


@pytest.mark.parametrize("users", ["gaming", "adversarial", "mixed"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cost": gsc.NormCost(immutable=[1, 2], scale=[1, 1, 1, 2, 3, 0.5])},
        {"cost": gsc.NormCost(immutable=range(6))},
        {"cost": gsc.NormCost(metric=np.eye(6) + 0.2)},
        {"sample_weight": np.arange(2500) % 4},
        {"fit_intercept": False},
    ],
    ids=["plain", "some immutable", "all immutable", "metric", "weights", "no intercept"],
)
def test_a_long_convex_path_needs_one_cold_solve(users, options, monkeypatch):
    make, cold = many_users(0, users, **options), []
    lams, budgets = np.geomspace(0.1, 0.005, 7), np.linspace(0.02, 0.14, 7)
    alone = [gsc.solve(make(lam=lam)) for lam in lams] + [
        gsc.solve(make(budget=b)) for b in budgets
    ]
    monkeypatch.setattr(solver, "relax", lambda *args: cold.append(1) or relax(*args))
    results = gsc.solve_lam_path(make(), lams) + gsc.solve_budget_path(make(), budgets)
    assert len(cold) == 2
    for warm, expected in zip(results, alone, strict=True):
        assert warm.gap < 1e-8
        assert warm.objective == pytest.approx(expected.objective, rel=1e-8)


def test_a_long_path_in_any_order_and_through_the_convex_range():
    # Large budgets make adversaries' optimum w = 0, and need a search for aligned users.
    for seed, users in enumerate(["adversarial", "noisy", "aligned", "mixed"] * 3):
        case = random_case(8100 + seed, False, users=users, features=2)
        budgets = [0, 0.05, 0.1, 0.1, 0.4, 3, 0.2, 0.01, 5]
        results = gsc.solve_budget_path(case.problem(), budgets)
        assert_each_is_solved([replace(case, budget=budget) for budget in budgets], results)
        lams = [1e-3, 1e-3, 1e3, 1, 0.9, 0.8, 1e-4]
        results = gsc.solve_lam_path(case.problem(), lams)
        assert_each_is_solved([replace(case, lam=lam) for lam in lams], results)


def test_a_path_takes_the_middle_intercept_where_many_are_best():
    # With so large a λ every row is inside the margin, and the classes are of one size.
    X, y = np.arange(8.0)[:, None] ** 2, np.repeat([-1, 1], 4)
    lams = np.geomspace(1e4, 5e3, 6)
    results = gsc.solve_lam_path(gsc.SoftMarginProblem(X, y, 1, budget=0), lams)
    for lam, result in zip(lams, results, strict=True):
        weight = np.mean(y * X[:, 0]) / (2 * lam)
        assert result.coef[0] == pytest.approx(weight, rel=1e-4)
        assert result.intercept == pytest.approx(-weight * (0 + 49) / 2, rel=1e-4)


def test_ctrl_c_in_a_corrector_ends_the_path(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(continuation_kernel, "correct", interrupt)
    with pytest.warns(gsc.UnprovenWarning):
        results = gsc.solve_lam_path(many_users(0, "mixed")(), np.geomspace(0.1, 0.005, 7))
    assert [result.status for result in results] == ["optimal", "interrupted"]


def test_a_path_saves_checkpoints_which_only_solve_resumes(wine):
    saved, lam = [], wine.problem.lam
    (last,) = gsc.solve_lam_path(
        wine.problem, [lam], checkpoint=saved.append, checkpoint_interval=1e-6
    )
    assert saved[0].bound < last.bound
    assert gsc.solve(wine.problem, resume=saved[-1]).status == "optimal"
    with pytest.raises(gsc.InvalidInput, match="a path cannot be resumed"):
        gsc.solve_lam_path(wine.problem, [lam, 2 * lam], resume=saved[-1])


def test_a_path_without_proofs_warns_and_an_interrupted_one_ends(wine):
    with pytest.warns(gsc.UnprovenWarning) as warnings:
        results = gsc.solve_lam_path(wine.problem, [0.1, 0.01], time_limit=0)
    assert [result.status for result in results] == ["time_limit"] * 2
    assert [warning.filename for warning in warnings] == [__file__] * 2
    with pytest.warns(gsc.UnprovenWarning):
        results = gsc.solve_budget_path(wine.problem, [2, 3], callback=lambda progress: True)
    assert [result.status for result in results] == ["interrupted"]


@pytest.mark.parametrize(
    ("follow", "hard", "values", "message"),
    [
        (gsc.solve_lam_path, True, [1], "must be a SoftMarginProblem"),
        (gsc.solve_lam_path, False, [], "at least one value"),
        (gsc.solve_lam_path, False, 0.1, "must be a sequence"),
        (gsc.solve_lam_path, False, [1, 0], "lam must be positive"),
        (gsc.solve_budget_path, True, [1, -1], "budget must not be negative"),
        (gsc.solve_budget_path, False, [[1, 2]], "budget has 2 entries"),
    ],
)
def test_a_bad_path_is_named(follow, hard, values, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        follow(random_case(0, hard).problem(), values)
