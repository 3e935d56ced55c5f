"""A fitted cost's parts agree with each other, and with the definition of the cost."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx import responses
from gsc_cvx.problem import QuadraticCost, cost_from_statement, fit_cost

random = np.random.default_rng(0)
X = random.normal(size=(30, 3))
Y, Z = random.choice([-1, 1], (2, 30))
COEF = np.array([0.8, -1.3, 0.4])
COSTS = {
    "euclidean": gsc.NormCost(),
    "one": gsc.NormCost(1, scale=[1, 2, 3], immutable=[2]),
    "infinity": gsc.NormCost(math.inf, immutable=[0]),
    "metric": gsc.NormCost(metric=np.eye(3) + 0.3, immutable=[1]),
    "box": gsc.BoxCost([1, 0.5, 0], [0, 2, 0], lower=-1, upper={0: 1.5}, integer={1: 0.25}),
    "quadratic": QuadraticCost(scale=[2, 1, 3], immutable=[2]),
}
every_cost = pytest.mark.parametrize("cost", COSTS.values(), ids=COSTS)


@every_cost
def test_a_cost_comes_back_from_its_statement_and_its_pickle(cost):
    fitted = fit_cost(cost, 3, None)
    expected = gsc.SoftMarginProblem(X, Y, Z, budget=0.7, cost=cost).objective(COEF, 0.1)
    for again in fitted, pickle.loads(pickle.dumps(fitted)):
        stated = cost_from_statement(again.statement())
        problem = gsc.SoftMarginProblem(X, Y, Z, budget=0.7, cost=stated)
        assert problem.objective(COEF, 0.1) == expected


@every_cost
def test_a_rescaled_cost_gives_the_same_moves_in_other_units(cost):
    centre, unit = np.array([1, -2, 0.5]), np.array([4, 0.25, 2])
    raw = responses.respond(X, COEF, 0.1, Z, budget=0.7, cost=cost)
    rescaled = fit_cost(cost, 3, None).rescaled(centre, unit)
    model = COEF * unit, 0.1 + COEF @ centre
    scaled = responses.respond((X - centre) / unit, *model, Z, budget=0.7, cost=rescaled)
    assert raw.moved.sum() > 3
    assert scaled.points * unit + centre == pytest.approx(raw.points)


@every_cost
def test_the_objective_is_the_loss_that_the_responses_have(cost):
    problem = gsc.SoftMarginProblem(X, Y, Z, lam=1e-12, budget=gsc.Budgets([0.2, 1]), cost=cost)
    losses = responses.respond_in(problem, COEF, 0.1).gs_hinge(Y)
    assert problem.objective(COEF, 0.1) == pytest.approx(losses.mean())


def test_performative_users_all_move_and_only_some_change_their_label():
    cost = QuadraticCost(scale=[2, 1], immutable=[1])
    response = responses.respond([[-3, 0], [-0.25, 0], [1, 0]], [2, 5], 0, 1, budget=3, cost=cost)
    # δ = εw/scale² = 1.5, which adds 3 to the score and costs (2·1.5)²/6.
    assert response.points.tolist() == [[-1.5, 0], [1.25, 0], [2.5, 0]]
    assert response.moved.all()
    assert response.cost.tolist() == [1.5] * 3
    assert response.label_after.tolist() == [-1, 1, 1]


def test_a_performative_mixture_has_its_expected_accuracy():
    budget = gsc.Budgets([0, 1, 4], [1, 1, 2])
    response = responses.gaming([[-2], [-0.5], [1]], [1], budget=budget, cost=QuadraticCost())
    assert response.move_probability.tolist() == [0.75] * 3
    assert response.accuracy([-1, -1, 1]) == pytest.approx((0.5 + 0.25 + 1) / 3)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (gsc.HardMarginProblem, {"cost": QuadraticCost()}, "needs a SoftMarginProblem"),
        (gsc.SoftMarginProblem, {"cost": gsc.BoxCost(switch={0: 1})}, "ScorecardProblem"),
        (gsc.SoftMarginProblem, {"cost": "box"}, "cost must be"),
        (gsc.SoftMarginProblem, {"budget": gsc.Budgets([0, np.ones(5)])}, "values for 5 rows"),
    ]
    + [
        (gsc.SoftMarginProblem, {"cost": cost, "penalty": gsc.Penalty(dual_norm=1)}, "a NormCost")
        for cost in (QuadraticCost(), gsc.BoxCost(1))
    ],
)
def test_what_a_linear_problem_cannot_hold_is_refused(kind, options, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        kind(X, Y, Z, **options)


NAMES, IS_TEXT = ("debt", "purpose", "loans"), [False, True, False]


def test_a_box_on_a_raw_table_leaves_text_and_empty_cells_alone():
    cost = gsc.BoxCost(down=2, lower=0.1, integer=["loans"], switch={"purpose": 0.5})
    box = cost.fit_table(NAMES, IS_TEXT)
    assert (box.movable.tolist(), box.switchable.tolist()) == ([0, 2], [1])
    values = np.array([5, 0.7, np.nan, 0])
    assert box.column_room(0, values, 0.75)[1] == pytest.approx([1.5, 0.6, 0, 0])
    assert np.array_equal(box.column_reach(0, values, 0.75)[0], [3.5, 0.1, np.nan, 0], True)
    assert np.array_equal(box.column_reach(2, values, 0.75)[0], [4, 0.7, np.nan, 0], True)
    assert box.can_switch(1, [0.4, 0.5]).tolist() == [False, True]
    again = cost_from_statement(box.statement()).fit_table(NAMES, IS_TEXT)
    assert again.describe(NAMES) == box.describe(NAMES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"up": {"purpose": 1}}, "'purpose', which holds categories"),
        ({"switch": {"debt": 1}}, "'debt', switch does not apply"),
        ({"switch": {"purpose": 0}}, "must be positive"),
        ({"switch": {"purpse": 1}}, "did you mean 'purpose'"),
        ({"switch": ["purpose"]}, "must map columns"),
        ({"up": {"debt": 1}, "integer": {"debt": 1e-320}}, "a step must be at least 1e-100"),
    ],
)
def test_a_box_that_does_not_fit_its_table_is_refused(options, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        gsc.BoxCost(**options).fit_table(NAMES, IS_TEXT)


def test_room_is_described_in_the_users_own_units():
    box = fit_cost(gsc.BoxCost(down={0: 2}, lower={0: -4}), 2, None)
    facts = dict(box.describe(["loan", "age"], np.array([20_000, 0]), np.array([5000, 1])))
    assert facts["Room"][1:] == ["loan: down by 10,000, ≥ 0"]
    assert facts["Immutable"] == "age"


def test_a_mixture_by_row_is_the_mean_of_its_values_problems():
    own = random.uniform(0, 2, 30)
    budgets = gsc.Budgets([0.5, own, own[::-1]], [2, 1, 1])

    def objective(budget, kind=gsc.SoftMarginProblem):
        return kind(X, Y, Z, budget=budget).objective(COEF, 0.1)

    each = [objective(value) for value in (0.5, own, own[::-1])]
    assert objective(budgets) == pytest.approx(np.average(each, weights=[2, 1, 1]))
    assert objective(gsc.Budgets.worst_of([0.5, own, own[::-1]])) == pytest.approx(max(each))
    margins = [objective(value, gsc.HardMarginProblem) for value in (0.5, own, own[::-1])]
    assert objective(budgets, gsc.HardMarginProblem) == pytest.approx(min(margins))
    assert budgets.take([3, 4]).values[1].tolist() == own[3:5].tolist()


def test_each_user_has_their_own_median_budget():
    budget = gsc.Budgets([[0, 3], [3, 0], [3, 0.5]])
    response = responses.gaming([[-1], [-1]], [1], budget=budget)
    assert response.moved.tolist() == [True, False]
    assert response.move_probability == pytest.approx([2 / 3, 1 / 3])


def test_budgets_whose_rows_are_in_another_order_are_refused():
    table = pd.DataFrame(X)
    with pytest.raises(gsc.InvalidInput, match="another order"):
        gsc.SoftMarginProblem(table, Y, Z, budget=gsc.Budgets([0, table[0].abs()[::-1]]))


def test_the_worst_of_some_budgets_is_the_one_with_the_most_errors():
    users, budget = [[-1], [-2], [-3], [-4]], gsc.Budgets.worst_of([0, 2.5, 9])
    for y, moved in ([1, 1, 1, -1], 0), ([1, -1, -1, -1], 4), ([-1, -1, 1, 1], 2):
        problem = gsc.SoftMarginProblem(users, y, 1, budget=budget)
        assert responses.respond_in(problem, [1]).moved.sum() == moved
    with pytest.raises(gsc.InvalidInput, match="true label"):
        responses.gaming(users, [1], budget=budget)
