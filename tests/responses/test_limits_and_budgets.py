import pickle

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx import responses

random = np.random.default_rng(0)
X = np.c_[random.normal(size=(80, 2)), random.integers(0, 2, 80), random.integers(0, 6, 80)]
Y, Z = random.choice([-1, 1], (2, 80))
COEF, INTERCEPT = np.array([0.9, -1.1, 0.7, -0.31]), 0.2
UP, DOWN = np.array([1, 0, 1.5, 2]), np.array([0.5, 1, 0, 3])
LOWER, UPPER = np.array([-1, -0.3, 0, 0]), np.array([0.7, np.inf, 1, 5])
BOX = gsc.BoxCost(UP, DOWN, lower=LOWER, upper=UPPER, integer=[2, 3])
MIXTURE = gsc.Budgets([0, 0.5, 1], [1, 2, 1])


def best_point(x, z, budget):
    point = x.copy()
    for j, rises in enumerate(z * COEF > 0):
        rate, distance = (UP[j], UPPER[j] - x[j]) if rises else (DOWN[j], x[j] - LOWER[j])
        room = max(min(budget * rate, distance), 0)
        point[j] += (1 if rises else -1) * (int(room + 1e-9) if j > 1 else room)
    return point


def gets_wish(x, z, budget):
    return z * (best_point(x, z, budget) @ COEF + INTERCEPT) > 0


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_users_take_the_least_share_that_is_enough(container):
    response = responses.respond(container(X), COEF, INTERCEPT, Z, budget=1, cost=BOX)
    points = sp.csr_array(pickle.loads(pickle.dumps(response)).points).toarray()
    assert 10 < response.moved.sum() < (response.label_before != Z).sum()
    assert (np.sign(points @ COEF + INTERCEPT) == response.label_after).all()
    assert ((points >= np.minimum(LOWER, X)) & (points <= np.maximum(UPPER, X))).all()
    for x, z, point, moved, cost in zip(X, Z, points, response.moved, response.cost, strict=True):
        assert moved == (gets_wish(x, z, 1) and not gets_wish(x, z, 0))
        steps, room = point - x, best_point(x, z, cost) - x
        assert (steps * room >= 0).all()
        assert (np.abs(steps) <= np.abs(room) + 1e-9).all()
        assert not moved or not gets_wish(x, z, cost - 1e-6)
        assert (point[2:] == point[2:].round()).all()
        for j in np.flatnonzero(np.abs(steps) > 1e-6):  # no change could be smaller
            back = np.sign(steps[j]) * (1 if j > 1 else 1e-6)
            assert z * (point @ COEF + INTERCEPT - back * COEF[j]) < 0


def test_a_mover_whom_a_guarantor_gets_across_keeps_their_loan():
    cost = gsc.BoxCost(up={0: 1}, down={1: 1}, upper={0: 1}, integer=[0])
    users, model = np.array([[0, 5.0], [0, 6.5], [0, 3.25]]), ([3, -1], 3)
    response = responses.gaming(users, model, budget=1, cost=cost)
    assert response.points == pytest.approx(np.array([[1, 5], [1, 6], [0, 3]]))
    assert response.points[0, 1] == 5
    guarantor, loan = gsc.evaluate(model, users, [1, -1, 1], 1, budget=1, cost=cost).features
    assert (guarantor.changed, loan.changed) == pytest.approx((2 / 3, 2 / 3))
    assert loan.mean_change == pytest.approx(-0.375)


def test_a_free_move_changes_nothing_else():
    cost = gsc.BoxCost(up=[np.inf, 1], upper=[9, np.inf])
    found = gsc.evaluate(([1, 1], -5), [[1, 0], [8, 0]], [-1, 1], 1, budget=1, cost=cost)
    assert [feature.changed for feature in found.features] == [1, 0]


def test_one_whole_step_onto_the_boundary_is_enough_only_upwards():
    cost = gsc.BoxCost(1, 1, integer=0)
    response = responses.respond([[-1], [1]], [1], 0, [1, -1], budget=3, cost=cost)
    assert response.points.tolist() == [[0], [-1]]
    assert response.cost.tolist() == [1, 2]


def test_a_residue_of_a_weight_moves_no_feature():
    response = responses.gaming([[-1, 0], [3, 0]], [1, 1e-11], cost=gsc.BoxCost(1, 1))
    assert response.points[0, 1] == 0
    assert response.points[0] @ [1, 1e-11] >= 0


def test_an_evaluation_counts_the_same_moves():
    found = gsc.evaluate((COEF, INTERCEPT), X, Y, Z, budget=1, cost=BOX)
    response = responses.respond(X, COEF, INTERCEPT, Z, budget=1, cost=BOX)
    changes = (response.points - X)[response.moved]
    assert [each.changed for each in found.features] == pytest.approx((changes != 0).mean(axis=0))
    means = changes.sum(axis=0) / (changes != 0).sum(axis=0)
    assert [each.mean_change for each in found.features] == pytest.approx(means)
    assert found.unreachable == pytest.approx(np.mean([not gets_wish(x, 1, 99) for x in X[Y > 0]]))


@pytest.mark.parametrize("cost", [None, BOX])
@pytest.mark.parametrize("budget", [1, MIXTURE, gsc.Budgets.between(0.2, 1)])
def test_the_gs_hinge_is_the_problems_loss(cost, budget):
    problem = gsc.SoftMarginProblem(X, Y, Z, lam=0.1, budget=budget, cost=cost)
    loss = responses.respond_in(problem, COEF, INTERCEPT).gs_hinge(Y).mean()
    assert loss + 0.1 * COEF @ COEF == pytest.approx(problem.objective(COEF, INTERCEPT))


@pytest.mark.parametrize("cost", [None, BOX])
def test_a_mixture_is_an_expectation(cost):
    def respond(budget, intercept=INTERCEPT):
        return responses.respond(X, COEF, intercept, Z, budget=budget, cost=cost)

    mixed, each = respond(MIXTURE), [respond(budget) for budget in (0, 0.5, 0.5, 1)]
    found = gsc.evaluate((COEF, INTERCEPT), X, Y, Z, budget=MIXTURE, cost=cost)
    accuracy = np.mean([one.accuracy(Y) for one in each])
    assert (mixed.accuracy(Y), found.after.accuracy) == pytest.approx((accuracy, accuracy))
    assert mixed.move_probability == pytest.approx(np.mean([one.moved for one in each], axis=0))
    assert (mixed.label_after == each[1].label_after).all()
    tuned = gsc.tune_threshold(COEF, X, Y, Z, budget=MIXTURE, cost=cost)
    grid = [respond(MIXTURE, intercept).accuracy(Y) for intercept in np.linspace(-4, 4, 30)]
    assert respond(MIXTURE, tuned).accuracy(Y) >= max(grid) - 1e-12


def test_what_has_no_answer_is_refused():
    with pytest.raises(gsc.InvalidInput, match="depends on each user's true label"):
        responses.gaming(X, COEF, budget=gsc.Budgets.between(0, 1))
    with pytest.raises(gsc.InvalidInput, match="need a NormCost"):
        responses.noisy_parameters(X, COEF, 0, X, cost=BOX)
