import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import gsc_cvx as gsc
from gsc_cvx.gradient import train

random = np.random.default_rng(0)
Y = np.tile([-1, 1], 20)
X = random.normal(size=(40, 2)) + 0.6 * Y[:, None] + [0, 1]
COST = gsc.QuadraticCost(immutable=[1])


def performative(z=1, budget=1.0, **options):
    return gsc.SoftMarginProblem(X, Y, z, budget=budget, cost=COST, loss="logistic", **options)


def test_each_round_is_the_plain_fit_to_the_responses_to_the_last():
    course, points = gsc.retrain(performative(z=Y, budget=0.3), rounds=3), X
    assert (len(course), course.outcome, course.stable) == (3, "unsettled", None)
    for result in course:
        plain = LogisticRegression(C=1 / (2 * 0.01 * 40), tol=1e-10).fit(points, Y)
        assert result.status == "optimal"
        assert result.coef == pytest.approx(plain.coef_[0], rel=1e-4)
        points = X + 0.3 * np.outer(Y, [result.coef[0], 0])


def test_a_free_intercept_absorbs_a_common_shift():
    course = gsc.retrain(performative(budget=50))
    assert (len(course), course.outcome, course.period) == (3, "settled", 1)
    assert course.excess == pytest.approx(0, abs=1e-7)
    assert "which is within 0.01% of" in course.message
    assert course.stable.intercept == pytest.approx(
        course[0].intercept - 50 * course[0].coef[0] ** 2
    )


def test_the_stable_model_need_not_be_the_best_and_repeated_descent_finds_it_too():
    problem = performative(penalty=gsc.Penalty(intercept_ridge=0.02))
    course = gsc.retrain(problem, rounds=50)
    assert course.outcome == "settled"
    assert course.objectives[-1] == pytest.approx(problem.objective(course.stable))
    assert course.excess > 0.005
    assert f"{course.excess:.2%} above" in str(course)
    descended = train(problem, "repeated-gradient")
    assert descended.coef == pytest.approx(course.stable.coef, rel=1e-3)
    assert len(gsc.retrain(problem, start=course.stable)) == 2


def test_adversaries_can_make_it_cycle():
    # Against w = 1 both users move to 0, where w = 0 is best. Against that, nobody moves.
    problem = gsc.SoftMarginProblem(
        [[-1], [1]], [-1, 1], [1, -1], budget=1, cost=gsc.QuadraticCost(), lam=0.01
    )
    course = gsc.retrain(problem)
    assert (course.outcome, course.period) == ("cycles", 2)
    assert "cycles" in course.message


@pytest.mark.parametrize("cost", [gsc.NormCost(1), gsc.BoxCost(0.5)])
def test_users_who_want_a_label_can_be_retrained_on(cost):
    problem = gsc.SoftMarginProblem(X, Y, 1, budget=gsc.Budgets([0, 1]), cost=cost)
    course = gsc.retrain(problem, rounds=3)
    assert all(result.status == "optimal" for result in course)
    assert course.optimum.bound <= course.objectives.min()
