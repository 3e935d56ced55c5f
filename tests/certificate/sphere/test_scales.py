"""Extreme scales never make a poor regression look optimal."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator

import gsc_cvx as gsc
from gsc_cvx.checking import examine

pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")

X = np.random.default_rng(0).normal(size=(40, 2))
Y = X @ [1, 2] + 0.1 * np.random.default_rng(1).normal(size=40)


@pytest.mark.parametrize(("unit", "gamma"), [(1e16, 0.1), (1e18, 0.1), (1, 1e32)])
def test_large_features_or_prices_do_not_excuse_a_model_of_zeros(unit, gamma):
    problem = gsc.StackelbergProblem(X * unit, Y, 1.0, gamma=gamma)
    assert problem.objective(np.r_[1, 2] / unit) < problem.objective([0, 0]) / 100
    assert examine(problem, [0, 0], 0, gsc.solve(problem).certificate).status(1e-4) == "unproven"


@pytest.mark.parametrize("wish", [1e16, 1e20, 1e30])
def test_a_huge_wish_does_not_excuse_a_gap(wish):
    result = gsc.solve(gsc.StackelbergProblem(X, Y, wish))
    assert result.status != "optimal" or result.objective <= result.bound * (1 + 2e-4)


@pytest.mark.parametrize("unit", [1e-160, 1e-161, 3e-162, 2e-162, 1.6e-162])
def test_an_immutable_column_whose_square_underflows_gives_a_true_bound(unit):
    def problem(unit):
        features, cost = np.c_[X[:, 0], unit * np.sign(X[:, 1])], gsc.NormCost(immutable=[1])
        return gsc.StackelbergProblem(features, Y, 0, gamma=1e-12, cost=cost, fit_intercept=False)

    best = gsc.solve(problem(1))
    assert gsc.verify(problem(unit), best.certificate) <= best.objective


def chunked(matrix):
    return pytest.importorskip("dask.array").from_array(matrix, chunks=(20, -1))


@pytest.fixture(params=[np.array, sp.csr_array, aslinearoperator, chunked])
def store(request):
    return request.param


def rational(values):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values, dtype=float))


def assert_only_good_models_are_optimal(problem, exact_objective, good, poor):
    enough = 2 * exact_objective(*good)
    assert exact_objective(*poor) > enough
    assert gsc.certify(problem, *poor).verdict != "optimal"
    for method in "auto", "krylov":
        result = gsc.solve(problem, method)
        assert result.status != "optimal" or exact_objective(result.coef, result.intercept) < enough


@pytest.mark.parametrize("huge", [2.0**54, 2.0**70])
@pytest.mark.parametrize("kind", ["one row", "most rows", "columns that cancel"])
def test_huge_entries_do_not_excuse_a_poor_point_of_the_sphere(store, kind, huge):
    L, b = np.c_[X[::-1, 0], -X[::-1, 0], X * [2, 4]], Y.copy()
    if kind == "columns that cancel":
        L[:, :2] *= huge
    else:
        rows = slice(1 if kind == "one row" else 30)
        L[rows], b[rows] = [huge, huge, 0, 0], huge

    def objective(x, _=0):
        return np.sum((rational(L) @ rational(x) - rational(b)) ** 2)

    good, poor = [0.5, 0.5, 0.5, 0.5], [0.5, 0.5, -0.5, -0.5]
    assert_only_good_models_are_optimal(gsc.SphereProblem(store(L), b), objective, [good], [poor])


@pytest.mark.parametrize("huge", [2.0**54, 2.0**70])
@pytest.mark.parametrize(("rows", "is_weight"), [(1, True), (1, False), (30, False)])
def test_huge_rows_do_not_excuse_a_poor_fit_of_the_others(store, rows, is_weight, huge):
    features, y, weights = X.copy(), Y.copy(), np.ones(40)
    size = 1 if is_weight else huge
    features[:rows], y[:rows], weights[:rows] = [size, 0], size, (huge / size) ** 2
    problem = gsc.StackelbergProblem(store(features), y, y, gamma=1, sample_weight=weights)

    def objective(coef, intercept):
        w, labels = rational(coef), rational(y)
        predicted = (w @ w * labels + rational(features) @ w + Fraction(intercept)) / (1 + w @ w)
        return rational(weights) @ (predicted - labels) ** 2

    assert_only_good_models_are_optimal(problem, objective, ([1, 2], 0), ([1, 0], 0))


def test_a_huge_row_does_not_make_a_problem_unattained(store):
    y, z = np.r_[1e18, Y[1:]], np.r_[1e18, Y[1:] + X[1:, 0]]  # the pole errs in every other row
    assert not gsc.solve(gsc.StackelbergProblem(store(X), y, z)).status.is_proven


EXACT = {
    "rows of unlike size": X * np.geomspace(1e-5, 1e3, 40)[:, None],
    "a row of all but zeros": X * np.r_[1e-20, np.ones(39)][:, None],
    "terms that cancel": np.resize([[3.0, -1], [1, 1], [0, 0], [2, 5], [-3, 1]], (40, 2)),
    "one entry a row": np.eye(2),
}


@pytest.mark.parametrize("coef", [[0.1, 0.3], [1, 0]])
@pytest.mark.parametrize("kind", EXACT)
def test_an_exact_fit_is_still_proven(store, kind, coef):
    matrix = EXACT[kind]
    y, fixed = matrix @ coef, gsc.NormCost(immutable=[0, 1])
    for problem in (
        gsc.SphereProblem(store(matrix), y, radius=np.linalg.norm(coef)),
        gsc.StackelbergProblem(store(matrix), y, 0, cost=fixed),
    ):
        assert gsc.solve(problem).status == "optimal"


@pytest.mark.parametrize("unit", [1.7e-162, 1e-170, 1e-155])
def test_squares_that_underflow_before_the_radius_scales_them_are_refused(store, unit):
    L, b = np.diag([1, 2]) * unit, np.array([1.2, 2]) * 1e60 * unit
    for right in b, 0 * b:
        with pytest.raises(gsc.InvalidInput, match="too small to square"):
            gsc.solve(gsc.SphereProblem(store(L), right, radius=1e60))


def test_squares_that_underflow_before_a_weight_or_a_price_scales_them_are_refused():
    for options in {"sample_weight": 1e100}, {"gamma": 1e100}:
        labels = Y * (1e-100 if "gamma" in options else 1e-155)
        with pytest.raises(gsc.InvalidInput, match="too small to square"):
            gsc.solve(gsc.StackelbergProblem(sp.csr_array(X * 1e-160), labels, 0, **options))


def test_a_vanishing_column_beside_ordinary_ones_does_no_harm():
    result = gsc.solve(gsc.SphereProblem(np.diag([1, 2, 1e-200]), [1.2, 2, 0]))
    assert (result.status, result.bound) == ("optimal", pytest.approx(0.52))


@pytest.mark.parametrize("heavy", [1, 2, 3])
def test_the_floor_is_measured_about_the_weighted_mean(store, heavy):
    weights, y = np.where(np.arange(40) < heavy, 1e12, 1), X @ [1, 2] + 3
    problem = gsc.StackelbergProblem(store(X), y, y, sample_weight=weights)
    spread = weights @ (y - np.average(y, weights=weights)) ** 2
    result = gsc.solve(problem)
    assert result.status != "optimal" or result.objective <= 1e-12 * spread
    assert examine(problem, [1, 2], 3, result.certificate).floor <= 1e-12 * spread
