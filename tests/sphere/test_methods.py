import importlib.util
import tracemalloc

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import gsc_cvx as gsc

METHODS = ["auto", "eigen", "krylov", "socp", "sdp", "bisection", "scs"]
METHODS += ["ecos"] * bool(importlib.util.find_spec("ecos"))

# L, b, |x| or None, the optimum
CASES = {
    "inside": (np.eye(2), [0.3, 0.4], [0.6, 0.8], 0.25),
    "outside": (np.diag([1, 2]), [1.2, 2], [0.6, 0.8], 0.52),
    "hard": (np.diag([1, 3]), [0, 1.6], [0.8, 0.6], 0.68),
    "nearly hard": (np.diag([1, 3]), [1e-10, 1.6], [0.8, 0.6], 0.68),
    "no target": (np.diag([2, 5]), [0, 0], [1, 0], 4),
    "no target, not diagonal": ([[5, 3], [3, 5]], [0, 0], [0.5**0.5] * 2, 4),
    "no matrix": (np.zeros((2, 2)), [3, 4], None, 25),
    "one column": ([[1], [1]], [-1, -3], [1], 4),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1, 1e-8, 1e8])
@pytest.mark.parametrize("case", CASES)
def test_every_method_solves_the_hand_worked_cases(case, scale, method):
    L, b, x, optimum = CASES[case]
    result = gsc.solve(gsc.SphereProblem(scale * np.array(L), scale * np.array(b)), method)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum * scale**2, rel=1e-7, abs=0)
    assert result.bound <= optimum * scale**2
    assert np.linalg.norm(result.coef) == pytest.approx(1, abs=1e-14)
    if x:
        assert np.abs(result.coef) == pytest.approx(x, abs=1e-4)


@pytest.mark.parametrize(("L", "b", "optimum"), [([[1], [1]], [-1, -3], 4), ([[3, 4]], [7], 4)])
def test_a_sparse_matrix_may_have_one_column_or_one_row(L, b, optimum):
    assert gsc.solve(gsc.SphereProblem(sp.csr_array(L), b)).bound == pytest.approx(optimum)


def test_the_multiplier_is_negative_inside_the_ball():
    result = gsc.solve(gsc.SphereProblem(np.eye(2), [0.3, 0.4]))
    assert result.certificate.multiplier == pytest.approx(-0.5)


@pytest.mark.parametrize("scale", [1, 1e-8, 1e8])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_eigensolver_gets_the_sign_of_a_nearly_hard_case(sign, scale):
    problem = gsc.SphereProblem(scale * np.diag([1, 3]), scale * np.array([sign * 1e-10, 1.6]))
    assert gsc.solve(problem, "eigen").coef == pytest.approx([sign * 0.8, 0.6])


def test_the_radius_scales_the_point():
    result = gsc.solve(gsc.SphereProblem(np.eye(2), [3, 4], radius=10))
    assert (*result.coef, result.objective) == pytest.approx([6, 8, 25])


@pytest.mark.parametrize("store", [np.array, sp.csr_array, aslinearoperator])
def test_krylov_finds_the_null_vector_of_a_repeated_column(store):
    rng = np.random.default_rng(0)
    L, b = rng.normal(size=(200, 60)), 0.01 * rng.normal(size=200)
    L[:, -1] = L[:, 0]
    result = gsc.solve(gsc.SphereProblem(store(L), b), "krylov")
    assert result.status == "optimal"
    assert result.objective == pytest.approx(np.sum((L @ np.linalg.lstsq(L, b)[0] - b) ** 2))


@pytest.mark.parametrize("method", ["auto", "eigen", "krylov"])
def test_wide_data_is_fitted_exactly(method):
    rng = np.random.default_rng(0)
    L, b = rng.normal(size=(210, 900)), rng.normal(size=210)
    result = gsc.solve(gsc.SphereProblem(L, b), method)
    assert result.status == "optimal"
    assert L @ result.coef == pytest.approx(b, abs=1e-9)


def test_a_wide_exact_fit_is_proven_without_a_factorisation(monkeypatch):
    monkeypatch.delattr("scipy.linalg.lapack.dpotrf")
    rng = np.random.default_rng(0)
    problem = gsc.SphereProblem(rng.normal(size=(210, 900)), rng.normal(size=210))
    assert gsc.solve(problem).status == "optimal"


@pytest.mark.parametrize("length", [1.5, 0.9, 0.1])
def test_krylov_agrees_with_the_eigensolver_on_either_side_of_the_sphere(length):
    rng = np.random.default_rng(1)
    L, x = rng.normal(size=(900, 300)), rng.normal(size=300)
    problem = gsc.SphereProblem(L, L @ x * length / np.linalg.norm(x) + 0.1 * rng.normal(size=900))
    by_steps, direct = gsc.solve(problem), gsc.solve(problem, "eigen")
    assert by_steps.details["steps"] > 0
    assert max(by_steps.gap, direct.gap) < 2e-8
    assert by_steps.objective == pytest.approx(direct.objective, rel=1e-8)


@pytest.fixture
def large_diagonal():
    return sp.diags_array(np.append(1, np.linspace(2, 3, 9999)), format="csr")


@pytest.mark.parametrize("store", [sp.csr_array, aslinearoperator])
def test_a_positive_multiplier_is_proven_at_any_size(large_diagonal, store):
    x = np.full(10_000, 0.01)
    b = large_diagonal @ x + x / large_diagonal.diagonal()  # x is optimal, with μ = 1
    tracemalloc.start()
    result = gsc.solve(gsc.SphereProblem(store(large_diagonal), b))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.status == "optimal"
    assert result.certificate.multiplier == pytest.approx(1, rel=1e-4)
    assert result.coef == pytest.approx(x, rel=1e-3)
    assert peak < 8e6


def test_a_large_hard_case_is_solved_but_not_called_proven(large_diagonal):
    b = np.eye(1, 10_000, 9999)[0] * 1.6  # diag(1, 3) and (0, 1.6), with columns between
    with pytest.warns(gsc.UnprovenWarning, match="multiplier is negative"):
        result = gsc.solve(gsc.SphereProblem(large_diagonal, b))
    assert result.status == "unproven"
    assert result.objective == pytest.approx(0.68)
    assert result.bound < 0.6 < result.details["probable_bound"] <= 0.68
    assert result.details["failure_probability"] == 1e-6


def test_krylov_keeps_the_time_limit_and_a_valid_bound(large_diagonal):
    problem = gsc.SphereProblem(large_diagonal**8, np.full(10_000, 0.01))
    with pytest.warns(gsc.UnprovenWarning, match="time limit"):
        result = gsc.solve(problem, time_limit=0)
    assert result.status == "time_limit"
    assert result.bound <= 1 + 0.98 + 1e-4  # no more than at the first axis


def test_a_large_sparse_wide_problem_is_fitted_exactly():
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(1000), 12), rng.integers(9000, size=12_000)
    L = sp.csr_array((rng.normal(size=12_000), places), shape=(1000, 9000))
    b = 0.01 * rng.normal(size=1000)
    result = gsc.solve(gsc.SphereProblem(L, b))
    assert result.status == "optimal"
    assert L @ result.coef == pytest.approx(b, abs=1e-12)


def test_ctrl_c_returns_the_best_point_so_far(large_diagonal):
    calls = []

    def matvec(x):
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return large_diagonal @ x

    L = LinearOperator(large_diagonal.shape, matvec, large_diagonal.dot, dtype=float)
    with pytest.warns(gsc.UnprovenWarning):
        result = gsc.solve(gsc.SphereProblem(L, np.full(10_000, 0.02)))
    assert result.status == "interrupted"
    assert np.linalg.norm(result.coef) == pytest.approx(1)


def test_tall_data_is_not_copied():
    rng = np.random.default_rng(0)
    L, b = rng.normal(size=(40_000, 50)), rng.normal(size=40_000)
    tracemalloc.start()
    result = gsc.solve(gsc.SphereProblem(L, b))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.objective == pytest.approx(np.sum((L @ result.coef - b) ** 2), rel=1e-12)
    assert peak < L.nbytes / 5


@pytest.mark.parametrize("method", ["eigen", "socp", "sdp"])
def test_a_dense_method_refuses_a_large_matrix(large_diagonal, method):
    with pytest.raises(gsc.InvalidInput, match='use method="krylov"'):
        gsc.solve(gsc.SphereProblem(large_diagonal, np.ones(10_000)), method)


def operator(matvec, rmatvec):
    return LinearOperator((2, 2), matvec, rmatvec, dtype=float)


def tall_with(value):
    L = np.ones((30_000, 8))
    L[20_000, 5] = value
    return L


@pytest.mark.parametrize(
    ("L", "b", "message"),
    [
        ([[1, np.nan], [0, 1]], [1, 1], "L is NaN in row 0, column 1"),
        (tall_with(np.nan), np.ones(30_000), "L is NaN in row 20000, column 5"),
        (tall_with(-np.inf), np.ones(30_000), "L is -inf in row 20000, column 5"),
        (tall_with(1e200), np.ones(30_000), "the limit is 1e"),
        (np.eye(2), [1, 1, 1], "b has 3 entries but needs 2"),
        (np.eye(2), [1, np.inf], "b is inf in row 1"),
        (operator(lambda x: x * np.nan, np.copy), [1, 1], "L.matvec returned NaN"),
        (operator(np.copy, None), [1, 1], "needs rmatvec"),
        (operator(np.copy, np.negative), [1, 1], "not the transpose"),
        (1e-130 * np.eye(2), [1e-130, 0], "change its units"),
        (1e-200 * np.eye(2), [1e-200, 0], "change its units"),
    ],
)
def test_bad_input_is_named(L, b, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        gsc.solve(gsc.SphereProblem(L, b))


def test_an_operator_that_goes_bad_later_is_stopped_there(large_diagonal):
    factors = iter([1, 1, np.nan])
    L = LinearOperator(
        large_diagonal.shape,
        lambda x: large_diagonal @ x * next(factors),
        large_diagonal.dot,
        dtype=float,
    )
    problem = gsc.SphereProblem(L, np.ones(10_000))
    with pytest.raises(gsc.InvalidInput, match="returned NaN"):
        gsc.solve(problem)


@pytest.mark.parametrize("damage", [0, 1e-2])
def test_steps_in_single_precision_are_checked_and_done_again_if_poor(monkeypatch, damage):
    random = np.random.default_rng(0)
    L = random.normal(size=(1100, 300))
    problem = gsc.SphereProblem(L, L @ random.normal(size=300) / 40 + random.normal(size=1100) / 10)
    calls, ssymv = [], scipy.linalg.blas.ssymv

    def product(scale, matrix, vector):
        calls.append(None)
        return ssymv(scale, matrix, vector) * (1 + damage * np.cos(np.arange(301)))

    monkeypatch.setattr("scipy.linalg.blas.ssymv", product)
    result, expected = gsc.solve(problem, "krylov"), gsc.solve(problem, "eigen")
    assert calls
    assert result.gap < 1e-8
    assert result.coef == pytest.approx(expected.coef, abs=1e-4)
