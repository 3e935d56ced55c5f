"""Users who infer something first: a noisy classifier, a fitted one, or their own tastes."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx import responses

LOSSES = {
    "squared": lambda scores, y: cp.square(scores - y),
    "hinge": lambda scores, y: cp.pos(1 - cp.multiply(y, scores)),
    "logistic": lambda scores, y: cp.logistic(-cp.multiply(y, scores)),
}
PRECISE = {"solver": cp.CLARABEL, "tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11}
COEF, INTERCEPT = np.array([1.0, -0.5]), 0.2
COSTS = [None, gsc.NormCost(metric=[[2, 0.7], [0.7, 1]]), gsc.NormCost(immutable=[1])]


@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_noisy_parameters_solve_the_users_own_problem(p):
    rng = np.random.default_rng(0)
    X, errors, offsets = 3 * rng.normal(size=(30, 2)), rng.normal(size=(30, 2)), rng.normal(size=30)
    scale = np.array([1.0, 1.7])
    cost = gsc.NormCost(p, scale=scale)
    response = responses.noisy_parameters(X, COEF, INTERCEPT, errors, offsets, cost=cost)
    moves = cp.Variable(X.shape)
    prices = cp.norm(moves @ np.diag(scale), p, axis=1)
    believed = cp.sum(cp.multiply(X + moves, COEF + errors), axis=1) + INTERCEPT + offsets
    cp.Problem(cp.Minimize(cp.sum(prices)), [believed >= 0]).solve(cp.CLARABEL)
    worthwhile = (prices.value > 1e-6) & (prices.value <= 2)
    expected = X + worthwhile[:, None] * moves.value
    assert worthwhile.sum() >= 3
    assert response.points == pytest.approx(expected, abs=1e-4)
    assert response.cost == pytest.approx(prices.value * worthwhile, abs=1e-6)
    assert (response.label_after == np.sign(expected @ COEF + INTERCEPT)).all()
    sparse = responses.noisy_parameters(
        sp.csr_array(X), COEF, INTERCEPT, errors, offsets, cost=cost
    )
    assert sparse.points.toarray() == pytest.approx(response.points)


@pytest.mark.parametrize("cost", COSTS)
def test_users_with_no_error_are_gaming(cost):
    X = 3 * np.random.default_rng(1).normal(size=(500, 2))
    exact = responses.gaming(X, COEF, INTERCEPT, cost=cost)
    response = responses.noisy_parameters(X, COEF, INTERCEPT, 0 * X, cost=cost)
    assert (response.label_after == exact.label_after).all()
    assert response.distance == pytest.approx(exact.distance)


@pytest.mark.parametrize("cost", COSTS)
def test_the_strategic_distance_of_misinformed_users_matches_a_grid(cost):
    rng = np.random.default_rng(2)
    X, errors = 1.5 * rng.normal(size=(12, 2)), 0.7 * rng.normal(size=(12, 2))
    errors[0], errors[1] = -COEF, COEF  # believing in no direction, and in the right one
    response = responses.noisy_parameters(X, COEF, INTERCEPT, errors, -0.4, cost=cost)
    grid = np.mgrid[-6:6:0.05, -6:6:0.05].reshape(2, -1).T
    metric = np.eye(2) if cost is None or cost.metric is None else cost.metric
    lengths = np.sqrt(np.vecdot(grid @ metric, grid))
    for user, x in enumerate(X):
        beliefs = np.broadcast_to(errors[user], grid.shape)
        others = responses.noisy_parameters(x + grid, COEF, INTERCEPT, beliefs, -0.4, cost=cost)
        nearest = lengths[others.label_after != response.label_after[user]].min()
        assert nearest - 0.15 <= response.distance[user] <= nearest + 1e-9


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("loss", LOSSES)
def test_users_in_the_dark_game_the_model_that_they_fit(loss):
    rng = np.random.default_rng(3)
    X, examples = rng.normal(size=(6, 2)) - [1, 0], rng.normal(size=(6, 9, 2))
    response = responses.in_the_dark(X, COEF, INTERCEPT, examples, loss=loss, lam=0.05)
    assert response.moved.sum() >= 2
    for x, seen, point in zip(X, examples, response.points, strict=True):
        v, c, centre = cp.Variable(2), cp.Variable(), seen.mean(axis=0)
        losses = LOSSES[loss]((seen - centre) @ v + c, np.sign(seen @ COEF + INTERCEPT))
        penalty = 0.05 * (cp.sum_squares(v) + c**2)
        cp.Problem(cp.Minimize(cp.mean(losses) + penalty)).solve(cp.CLARABEL)
        fitted = responses.gaming([x], v.value, c.value - v.value @ centre)
        assert point == pytest.approx(fitted.points[0], abs=1e-3)


def histories(seed, past, size):
    rng = np.random.default_rng(seed)
    X, W = rng.normal(size=(4, 3)), size * rng.normal(size=(5, 3))
    past_items = rng.normal(size=(4, past, 5))
    past_items[0, -1] = past_items[0, 0]
    return X, W, past_items, rng.choice([-1, 1], (4, past)), rng.normal(size=(4, 2, 5))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("past", "size"), [(1, 1), (2, 0.01), (12, 1), (30, 100)])
def test_ppe_solves_the_users_own_problem(loss, past, size):
    X, W, past_items, past_labels, items = histories(past, past, size)
    response = responses.ppe(X, W, past_items, past_labels, items, loss=loss)
    points = cp.Variable(X.shape)
    regrets = [
        cp.mean(LOSSES[loss](past_items[user] @ W @ points[user], past_labels[user]))
        for user in range(len(X))
    ]
    cp.Problem(cp.Minimize(sum(regrets) + cp.sum_squares(points - X) / 2)).solve(**PRECISE)
    assert response.points == pytest.approx(points.value, abs=1e-5)
    assert response.cost == pytest.approx(np.square(points.value - X).sum(axis=1) / 2, abs=1e-4)
    assert (
        response.label_after == np.sign(np.einsum("utk,kd,ud->ut", items, W, points.value))
    ).all()


def test_a_user_whose_past_is_already_fitted_stays():
    response = responses.ppe([[2.0]], [[1.0]], [[[1.0]]], [[1]], [[[-1.0]]], loss="hinge")
    assert not response.moved.any()
    assert response.accuracy([[-1]]) == 1
    with pytest.raises(gsc.InvalidInput, match="needs loss='squared'"):
        response.gs_hinge([[1]])


def test_the_ppe_distance_is_that_to_the_nearest_other_label():
    X, W, past_items, past_labels, items = histories(0, 6, 1)

    def scores(users):
        points = responses.ppe(users, W, past_items, past_labels, items).points
        return np.einsum("utk,kd,ud->ut", items, W, points)

    slopes = np.linalg.norm([scores(X + step) - scores(X) for step in np.eye(3)], axis=0)
    response = responses.ppe(X, W, past_items, past_labels, items)
    assert response.distance == pytest.approx(np.abs(scores(X)) / slopes)
    margins = scores(X) / slopes * np.linalg.norm(items @ W, axis=2)
    assert response.gs_hinge(np.ones((4, 2))) == pytest.approx(np.maximum(1 - margins, 0))


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (1, np.ones((3, 5)), r"W must have shape \(5, 3\)"),
        (2, np.ones((4, 5)), "past_items must have shape"),
        (3, np.zeros((4, 6)), "past_labels must be -1 or"),
        (4, np.full((4, 2, 5), np.nan), "items is NaN in row 0"),
    ],
)
def test_bad_histories_are_named(position, value, message):
    arguments = list(histories(0, 6, 1))
    arguments[position] = value
    with pytest.raises(gsc.InvalidInput, match=message):
        responses.ppe(*arguments)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("size", [1e6, 1e9])
def test_ppe_with_huge_features_is_an_unregularised_fit(loss, size):
    # Three likes and a dislike of one item: the best score is 1/2, 1 or log 3 by loss.
    past_items, labels = np.full((1, 4, 2), size), [[1, 1, 1, -1]]
    points = responses.ppe([[0, 0]], np.eye(2), past_items, labels, past_items, loss=loss).points
    score = {"squared": 0.5, "hinge": 1, "logistic": np.log(3)}[loss]
    assert size * points.sum() == pytest.approx(score)
    assert np.abs(points).max() < 1e-5
