"""The allowances for rounding against exact arithmetic, and ordinary data that they must pass."""

from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from benchmarks.regression_rounding import ordinary_problem
from gsc_cvx.certificate.sphere import check, curvature, memory
from gsc_cvx.certificate.sphere.curvature import Arrowhead, Curvature, Turned
from gsc_cvx.certificate.sphere.design import add_in_pairs, sum_depth
from gsc_cvx.certificate.sphere.quadratic import least_value
from gsc_cvx.problem import prepare

rational = np.vectorize(Fraction, otypes=[object])


def precise(array):
    return mpmath.matrix(np.asarray(array, dtype=float).tolist())


@pytest.mark.parametrize("has_arrow", [False, True])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
@mpmath.workdps(40)
def test_the_lemma_holds_for_the_worst_matrix_within_the_error(has_arrow, share):
    random, error = np.random.default_rng(0), 1e-4
    for _ in range(10):
        root = random.normal(size=(9, 5)) * 10.0 ** random.integers(-6, 6, 5)
        root[:, 4] = root[:, :4] @ (random.choice([-1, 1], 4) / np.linalg.norm(root[:, :4], axis=0))
        root[:, 4] += random.normal(size=9) / 5
        gram = root.T @ root
        sizes, gram[0, 1], gram[1, 0] = np.sqrt(np.diag(gram)), 0, 0
        if np.linalg.eigvalsh((gram / np.outer(sizes, sizes))[:4, :4])[0] < 0.1:
            continue
        signs = np.sign(np.append(-np.linalg.solve(gram[:4, :4], gram[:4, 4]), 1))
        worst = precise(gram) - error * precise(signs * sizes) * precise(signs * sizes).T
        truth = 1 / (worst**-1)[4, 4]
        first, arrow = (2, (np.diag(gram)[:2], gram[:2, 2:4])) if has_arrow else (0, None)
        parts = gram[first:4, first:4].copy(), gram[:4, 4:], gram[4:, 4:]
        found = least_value(*parts, sizes**2, error, share, arrow).item()
        assert truth - 0.5 * sizes[4] ** 2 < found <= truth


def test_the_lemma_refuses_a_matrix_that_its_error_could_make_indefinite():
    rest = np.ones((2, 1)), np.ones((1, 1)), np.ones(3)
    nearly_singular = np.array([[1, 1 - 1.9e-6], [1 - 1.9e-6, 1]])
    assert least_value(nearly_singular.copy(), *rest, 1e-6, 0.01) is None
    assert least_value(nearly_singular.copy(), *rest, 1e-7, 0.01) is not None


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 9, 100])
def test_no_term_goes_through_more_additions_than_the_depth_says(count):
    class Depth(int):
        def __add__(self, other):
            return Depth(int(max(self, other)) + 1)

    assert add_in_pairs([Depth(1)] * count) == sum_depth(count, 1)
    assert add_in_pairs(np.arange(count)[:, None]) == count * (count - 1) // 2


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_products_in_many_blocks_are_within_their_errors(store, monkeypatch):
    monkeypatch.setattr(memory, "_BLOCK_ROWS", 8)
    monkeypatch.setattr(memory, "_SPARSE_BLOCK_ROWS", 8)
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 3)) * [1e-5, 1, 1e5] + [0, 1e7, 0]
    y, roots = X @ [1e5, 1, 1e-5], random.integers(0, 4, 150)
    design = memory.InMemory(store(X), [y], roots**2.0, True)
    A = (rational(np.c_[X, y, np.ones(150)]) - rational(design.shift)) * rational(roots)[:, None]
    moments, v = design.moments, np.array([1e5, 1, 1e-5, -1, 0])
    allowed = moments.error * np.outer(moments.norms, moments.norms)
    assert (abs(A.T @ A - rational(moments.gram)) <= allowed).all()
    assert np.vstack(list(design.blocks())) == pytest.approx(A.astype(float), rel=1e-15)
    for each in v, v + 1:
        at, residual = design.residual(each), A @ rational(each)
        assert abs(residual @ residual - Fraction(at.value)) <= at.value_error()
        allowed = (at.error * at.norm + at.drift) * design.norms
        assert (abs(residual @ A - rational(at.gradient)) <= allowed).all()
    assert design.depth == 8 + 5


@pytest.mark.parametrize("seed", range(20))
@mpmath.workdps(80)
def test_no_basis_overstates_the_lagrangian(seed):
    random = np.random.default_rng(seed)
    turn = np.linalg.qr(random.normal(size=(4, 4)))[0]
    L = random.normal(size=(7, 4)) * np.geomspace(1, 10.0 ** random.integers(2, 10), 4) @ turn
    b = random.normal(size=7) / 3
    form, exact, right = prepare(problem := gsc.SphereProblem(L, b)), precise(L), precise(b)
    certificate = gsc.solve(problem, tol=0.5).certificate
    v = form.point_columns(certificate.point)[0]
    at, lowest = form.residual(v), min(mpmath.eigsy(exact.T * exact, eigvals_only=True))
    for mu in certificate.multiplier, *(-float(lowest) * (1 + np.array([-1e-3, 1e-9, 1e-3]))):
        hessian, slope = exact.T * exact + float(mu) * mpmath.eye(4), exact.T * right
        truth = (right.T * right - slope.T * hessian**-1 * slope)[0] if mu > -lowest else -np.inf
        for basis in Curvature(), Turned(form, certificate.point):
            found = basis.least(form, certificate.point, at, mu)
            assert found <= truth + at.value_error(form.design.drift(v)) * (truth > -np.inf)


# Exact fits, z = 1.2y under a ridge, and categories of tiny weight; then some of every kind.
@pytest.mark.parametrize("seed", [82, 821, 879, 84, 316, 368, 2976, 87, 840, 967, 13638, *range(8)])
def test_ordinary_data_is_proven(seed):
    result = gsc.solve(problem := ordinary_problem(seed))
    assert result.status == "optimal"
    assert result.bound <= problem.objective(result) * (1 + 1e-9)


@pytest.mark.parametrize("unit", [1, 1e4, 1e7])
def test_a_wish_that_is_a_multiple_of_the_label_leaves_only_the_ridge(unit):
    """α = 5 gives the prediction (5z + w·x)/6 = y + w·x/6, and x is 0. So ‖w‖² is about 5γ."""
    y = unit * np.random.default_rng(0).normal(size=50) * 100
    problem = gsc.StackelbergProblem(np.zeros((50, 1)), y, 1.2 * y, gamma=2, ridge=1)
    result = gsc.solve(problem)
    assert result.status == "optimal"
    assert result.bound <= 10 == pytest.approx(result.objective, rel=1e-2 / unit**0.25)


def test_the_tangent_bound_holds_for_a_slope_that_is_lost_in_its_error():
    """The columns nearly cancel, so a small error in their sums hides the whole way down."""
    form = prepare(gsc.SphereProblem([[100, 100], [0.1, -0.1]], [0, 1]))
    point = np.array([-1, 1]) / np.sqrt(2)
    at = form.residual(form.point_columns(point)[0])
    hidden = replace(at, gradient=np.append([0, 0], at.gradient[2:]), error=2e-3)
    assert (abs(at.gradient - hidden.gradient) <= hidden.error * at.norm * form.design.norms).all()
    assert check._tangent_bound(form, point, hidden) <= (1 - 0.1 * np.sqrt(2)) ** 2


def test_an_arrowhead_from_wrong_eigenvectors_overstates_nothing(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 3)) @ (np.eye(3) + 0.4)
    y = X @ [1, -1, 0.5] + random.normal(size=30)
    form = prepare(gsc.StackelbergProblem(X, y, y + random.normal(size=30), gamma=1))
    right = Arrowhead(form)
    monkeypatch.setattr(curvature, "graded_eigenvectors", lambda matrix: (None, np.eye(3)))
    wrong = Arrowhead(form)
    for point in random.uniform(-0.5, 0.5, size=(20, 4)):
        at = form.residual(form.point_columns(point)[0])
        truth = Curvature().least(form, point, at, 1.0)
        assert right.least(form, point, at, 1.0) == pytest.approx(truth)
        assert wrong.least(form, point, at, 1.0) <= truth
