"""Every gradient against central differences, and every value against its definition."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import gsc_cvx as gsc
from gsc_cvx import responses
from gsc_cvx.gradient import margin, ppe, regression
from gsc_cvx.gradient.objective import MarginObjective, objective_of
from gsc_cvx.problem import QuadraticCost, prepare, standard_form
from gsc_cvx.problem.reduction.scls import model_at
from tests.margin.brute import WIDE, wide_case
from tests.margin.outside import CubicCost

METRIC = [[2.0, 0.5, 0.3], [0.5, 1.0, -0.4], [0.3, -0.4, 3.0]]
EUCLIDEAN = [None, gsc.NormCost(metric=METRIC), gsc.NormCost(scale=[1, 2, 3], immutable=[1])]
COSTS = [*EUCLIDEAN, gsc.NormCost(1, immutable=[0]), gsc.NormCost(math.inf, scale=[3, 1, 2])]
COSTS += [gsc.BoxCost([1, 0, 2], 0.5, upper=1), QuadraticCost(scale=[2, 1, 3], immutable=[1])]
COSTS += [CubicCost()]


def assert_gradient(objective, point):
    steps = 1e-6 * np.eye(len(point))
    differences = [(objective(point + h)[0] - objective(point - h)[0]) / 2e-6 for h in steps]
    gradient = objective(point)[1]
    assert np.abs(gradient).max() > 1e-3
    assert gradient == pytest.approx(differences, rel=1e-5, abs=1e-7)


def soft_problem(cost):
    rng = np.random.default_rng(0)
    X, (y, z) = rng.normal(size=(40, 3)), rng.choice([-1, 1], (2, 40))
    budget, weights = rng.uniform(0, 2, (2, 40))
    return gsc.SoftMarginProblem(X, y, z, lam=0.3, budget=budget, cost=cost, sample_weight=weights)


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("method", margin.RESPONSES)
def test_hinge_gradients(method, cost):
    objective = objective_of(standard_form(soft_problem(cost)), margin.RESPONSES[method])
    assert_gradient(objective, np.array([0.4, -0.9, 0.6, 0.2]))


@pytest.mark.parametrize("terms", [terms for hard, terms in WIDE if not hard])
def test_every_term_has_its_value_and_its_gradient(terms):
    case = wide_case(len(terms), False, terms.split(), users="mixed", features=3)
    case = replace(case, fit_intercept=True, constraints={})
    form, theta = standard_form(case.problem()), np.array([0.4, -0.9, 0.6, 0.2])
    for response in margin.RESPONSES.values():
        assert_gradient(objective_of(form, response), theta)
    objective = objective_of(form)
    assert objective(theta)[0] == pytest.approx(case.objective(*objective.model(theta)))


@pytest.mark.parametrize("cost", COSTS)
def test_the_s_hinge_is_the_problems_objective(cost):
    problem, theta = soft_problem(cost), np.array([0.4, -0.9, 0.6, 0.2])
    objective = objective_of(standard_form(problem))
    assert objective(theta)[0] == pytest.approx(problem.objective(*objective.model(theta)))


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("response", margin.RESPONSES.values())
def test_a_costs_own_methods_agree_with_its_kernel(response, cost):
    form, theta = standard_form(soft_problem(cost)), np.array([0.4, -0.9, 0.6, 0.2])
    (value, gradient), own = objective_of(form, response)(theta), MarginObjective(form, response)
    assert own(theta)[0] == pytest.approx(value)
    assert own(theta)[1] == pytest.approx(gradient)


@pytest.mark.parametrize("method", ["naive-hinge", "standard-hinge"])
def test_the_other_hinges_are_taken_on_smoothly_moved_and_on_unmoved_points(method):
    problem, w, b = soft_problem(None), np.array([0.4, -0.9, 0.6]), 0.2
    points, norm = problem.X, np.linalg.norm(w)
    if method == "naive-hinge":
        s = (points @ w + b) / norm
        share = expit(-10 * problem.z * s * (problem.z * s + problem.budget))
        points = points - np.outer(s * share, w / norm)
    losses = np.maximum(1 - problem.y * (points @ w + b), 0)
    expected = 0.3 * norm**2 + np.average(losses, weights=problem.sample_weight)
    objective = objective_of(standard_form(problem), margin.RESPONSES[method])
    assert objective(np.append(w, b))[0] == pytest.approx(expected)


def regression_problem(cost, fit_intercept):
    rng = np.random.default_rng(1)
    X, (y, z) = rng.normal(size=(20, 3)), rng.normal(size=(2, 20))
    return gsc.StackelbergProblem(X, y, z, gamma=0.7, cost=cost, fit_intercept=fit_intercept)


@pytest.mark.parametrize("cost", EUCLIDEAN)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_qfp_gradient(cost, fit_intercept):
    reduction = prepare(regression_problem(cost, fit_intercept))
    weights = np.array([0.4, -0.9, 0.6])[: reduction.size - 1]
    assert_gradient(partial(regression.qfp_objective, reduction), weights)


@pytest.mark.parametrize(
    "problem",
    [
        gsc.SphereProblem(np.arange(12.0).reshape(3, 4) % 5, [1, 2, 3], radius=2),
        regression_problem(None, True),
    ],
)
def test_the_riemannian_gradient(problem):
    def on_sphere(point):
        return regression.sphere_objective(prepare(problem), point / np.linalg.norm(point))

    point = np.array([0.5, -0.5, 0.5, 0.5])
    assert_gradient(on_sphere, point)
    assert on_sphere(point)[0] == pytest.approx(
        problem.objective(*model_at(prepare(problem), point))
    )


@pytest.mark.parametrize("loss", ["gs-hinge", "standard-hinge"])
def test_ppe_gradients(loss):
    rng = np.random.default_rng(2)
    X, W = rng.normal(size=(5, 3)), 0.6 * rng.normal(size=(4, 3))
    history, targets = rng.normal(size=(5, 6, 4)), rng.normal(size=(5, 7, 4))
    objective = partial(ppe.ppe_objective, loss, X, history, targets, 0.1)
    assert_gradient(objective, W.ravel())
    exact = np.maximum(1 - np.einsum("utk,kd,ud->ut", targets, W, X), 0)
    if loss == "gs-hinge":
        exact = responses.ppe(X, W, history, np.ones((5, 6)), targets).gs_hinge(np.ones((5, 7)))
    smoothed = np.where(exact > 0.1, exact - 0.05, exact**2 / 0.2)
    assert objective(W.ravel())[0] == pytest.approx(smoothed.mean() + 0.1 * (W**2).sum())
