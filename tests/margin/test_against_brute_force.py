"""Seeded problems in one to three dimensions, for every kind of user and every cost."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx import conic
from tests.margin.brute import USERS, WIDE, Case, random_case, wide_case

pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")

COSTS = [
    "p1",
    "pinf",
    "scale",
    "metric",
    "immutable",
    "budgets",
    "metric immutable budgets",
    "p1 scale immutable budgets",
    "pinf scale immutable budgets",
]


def assert_honest(case, result, optimum):
    """A real model, a true bound, and a status that both support."""
    noise = 1e-11 * (1 + abs(optimum))
    objective = case.objective(result.coef, result.intercept)
    assert result.objective == pytest.approx(objective, abs=noise)
    assert case.loss(result.bound) <= min(case.loss(optimum), case.loss(objective)) + noise
    assert result.gap * abs(objective) + noise >= abs(objective - result.bound) or not objective
    assert gsc.verify(case.problem(), result.certificate) == pytest.approx(result.bound, abs=noise)
    assert case.fit_intercept or result.intercept == 0
    if result.status == "optimal":
        assert case.loss(objective) <= case.loss(optimum) + 1e-4 * abs(objective) + noise
    if result.status == "not_separable":
        assert case.is_hard
        assert optimum <= noise


def assert_solved(case, result):
    optimum = case.optimum()
    assert_honest(case, result, optimum)
    separable = not case.is_hard or max(optimum, result.objective) > 1e-9
    assert result.status == ("optimal" if separable else "not_separable"), result.message
    if separable:
        # The grid is fine enough to have noticed a better model.
        assert optimum == pytest.approx(result.objective, rel=0.02, abs=0.01 * case.is_hard)


def test_brute_force_finds_answers_worked_by_hand():
    X, y = np.array([[0.0], [1], [3]]), np.array([1.0, -1, 1])
    assert Case(X, y, y, lam=0.1).optimum() == pytest.approx(0.4 / 9)
    assert Case(X, y, 1, lam=0.1).optimum() == pytest.approx(2 / 3)
    base = Case(np.c_[[-7.0, -4, 6, 9], [0, 0, 0, 0]], np.r_[-1, -1, 1, 1], np.r_[-1, 1, 1, -1])
    assert base.optimum() == pytest.approx(4.5)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("users", USERS)
def test_every_kind_of_user(users, hard, seed):
    case = random_case(100 * USERS.index(users) + seed, hard, users=users)
    assert_solved(case, gsc.solve(case.problem()))


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("cost", COSTS)
def test_every_cost(cost, hard, seed):
    case = random_case(1000 + 100 * COSTS.index(cost) + seed, hard, cost=cost.split())
    assert_solved(case, gsc.solve(case.problem()))


@pytest.mark.parametrize("cost", ["", *COSTS])
def test_sparse_data_with_every_cost(cost, hard):
    case = random_case(2000 + len(cost), hard, users="aligned", features=3, cost=cost.split())
    case = replace(case, X=np.where(np.abs(case.X) < 0.7, 0, case.X))
    assert_solved(case, gsc.solve(replace(case, X=sp.csr_array(case.X)).problem()))


@cache
def case_and_optimum(cost, users, hard):
    case = random_case(3000 + len(cost), hard, users=users, features=2, cost=cost.split())
    if users == "adversarial":
        case = replace(case, X=case.X + 9 * case.y[:, None])
    return case, case.optimum()


@pytest.mark.parametrize("users", ["aligned", "adversarial"])
@pytest.mark.parametrize("cost", ["", *COSTS])
def test_cone_solvers_with_every_cost(cost, users, hard, cone_solver):
    case, optimum = case_and_optimum(cost, users, hard)
    result = gsc.solve(case.problem(), cone_solver)
    assert_honest(case, result, optimum)
    if users == "adversarial":  # the relaxation is then exact
        assert result.status == "optimal", result.message


@pytest.mark.parametrize("cost", ["", *COSTS])
def test_a_public_form_is_dcp_and_exact_for_adversarial_users(cost, hard):
    case = random_case(4000 + len(cost), hard, users="adversarial", features=2, cost=cost.split())
    case = replace(case, X=case.X + 9 * case.y[:, None])
    form = (conic.hard_margin_form if hard else conic.soft_margin_form)(case.problem())
    assert form.program.is_dcp()
    value = form.program.solve(solver="CLARABEL")
    assert value == pytest.approx(case.optimum(), rel=1e-3, abs=1e-7)
    reached = case.objective(form.coef.value, form.intercept.value)
    assert reached == pytest.approx(value, rel=1e-5, abs=1e-7)


def assert_agrees_with_the_cones(case, result):
    """Their model is feasible to 1e-8 only, and they tell no negative margins apart."""
    optimum, objective = case.optimum(), case.objective(result.coef, result.intercept)
    assert case.is_feasible(result.coef, result.intercept)
    assert result.objective == pytest.approx(objective, abs=1e-10)
    assert gsc.verify(case.problem(), result.certificate) == pytest.approx(result.bound, abs=1e-10)
    if case.is_hard and not optimum:
        assert result.status == "not_separable", result.message
    else:
        assert result.status == "optimal", result.message
        assert case.loss(result.bound) <= case.loss(optimum) + 1e-6
        assert objective == pytest.approx(optimum, rel=2e-4, abs=1e-6)


@pytest.mark.parametrize(("features", "users"), [(2, "aligned"), (2, "gaming"), (3, "noisy")])
@pytest.mark.parametrize(("hard", "terms"), WIDE)
def test_every_loss_penalty_constraint_and_budget(hard, terms, features, users):
    case = wide_case(len(terms + users), hard, terms.split(), users=users, features=features)
    stored = replace(case, X=sp.csr_array(case.X)) if features == 3 else case
    assert_agrees_with_the_cones(case, gsc.solve(stored.problem()))


def test_columns_may_be_named(hard):
    case = random_case(5000, hard, users="aligned", features=3)
    case = replace(case, scale=np.array([1.0, 1.0, 2.5]), immutable=(1,))
    table = pd.DataFrame(case.X, columns=["income", "age", "debt"])
    named = replace(case, X=table, scale={"debt": 2.5}, immutable=("age",))
    assert_solved(case, gsc.solve(named.problem()))
