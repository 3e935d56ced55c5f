"""What is checked is the data as it stands, whatever the caller does with its buffers."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator

import gsc_cvx as gsc

pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")


def thrifty(X):
    """An operator that returns the same two buffers every time, and spoils its argument."""

    def product(matrix):
        buffer = np.empty(len(matrix))

        def times(vector):
            np.matmul(matrix, vector.ravel(), out=buffer)
            vector[...] = 0
            return buffer

        return times

    return LinearOperator(X.shape, product(X), product(X.T), dtype=float)


@pytest.mark.parametrize("method", ["eigen", "krylov"])
def test_an_operator_may_reuse_its_buffers(method):
    for seed in range(5):
        random = np.random.default_rng(seed)
        L, b = random.normal(size=(30, 3)) * [1, 100, 1e4], random.normal(size=30)
        result = gsc.solve(gsc.SphereProblem(thrifty(L), b), method)
        expected = gsc.solve(gsc.SphereProblem(L, b))
        assert result.status == "optimal"
        assert result.bound <= expected.objective == pytest.approx(result.objective)


@pytest.mark.parametrize("method", ["eigen", "krylov"])
def test_nearly_dependent_immutable_columns_of_an_operator_are_not_passed_over(method):
    X = np.random.default_rng(0).normal(size=(200, 3))
    e, noise = np.random.default_rng(1).normal(size=(2, 200))
    X[:, 2], y = X[:, 1] + 1e-7 * e, X[:, 0] + 3 * e
    cost = gsc.NormCost(immutable=[1, 2])
    result = gsc.solve(gsc.StackelbergProblem(thrifty(X), y, y + noise, cost=cost), method)
    good = gsc.StackelbergProblem(X, y, y + noise, cost=cost).objective([1, -3e7, 3e7])
    assert result.status == "unproven"
    assert result.bound <= good < result.objective


def test_an_operator_whose_transpose_has_gone_stale_is_refused():
    L = np.random.default_rng(0).normal(size=(9, 2))
    problem = gsc.SphereProblem(LinearOperator(L.shape, L.dot, L.T.copy().dot), np.ones(9))
    L[:, 0] *= 100
    with pytest.raises(gsc.InvalidInput, match="not the transpose"):
        gsc.solve(problem)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array, lambda X: pd.DataFrame(X, copy=False)])
def test_a_change_in_place_is_seen_by_every_later_call(store):
    random = np.random.default_rng(0)
    X, (y, z) = random.normal(size=(50, 3)), random.normal(size=(2, 50))
    given = store(values := X.copy())
    problem, values = gsc.StackelbergProblem(given, y, z), getattr(given, "data", values)
    before = gsc.solve(problem), gsc.solve_gamma_path(problem, [0.1])
    np.asarray(values).reshape(50, 3)[:, 0] *= 100
    expected = gsc.solve(gsc.StackelbergProblem(X * [100, 1, 1], y, z))
    assert abs(expected.objective / before[0].objective - 1) > 1e-3
    for result in gsc.solve(problem), *gsc.solve_gamma_path(problem, [0.1]):
        assert result.bound == pytest.approx(expected.objective)
    assert problem.objective(expected) == pytest.approx(expected.objective)
    assert gsc.verify(problem, before[0].certificate) <= expected.objective
    np.asarray(values).reshape(50, 3)[4, 1] = np.nan
    for call in gsc.solve, lambda _: problem.objective(expected), lambda _: problem.predict(X[0]):
        with pytest.raises(gsc.InvalidInput, match="NaN in row 4, column 1"):
            call(problem)


def test_a_bad_entry_of_a_large_array_is_named_by_the_first_call():
    X = np.ones((2**17, 5))
    X[99_999, 3] = np.inf
    with pytest.raises(gsc.InvalidInput, match="inf in row 99999, column 3"):
        gsc.solve(gsc.SphereProblem(X, X[:, 0]))


@pytest.mark.parametrize(("entry", "weight"), [(np.nan, 1), (np.inf, 0), (1e101, 1e-9), (1e101, 0)])
@pytest.mark.parametrize("rows", [100, 2**17])
def test_a_bad_entry_is_named_by_its_column_whatever_its_weight(rows, entry, weight):
    X, weights = np.ones((rows, 5)), np.ones(rows)
    X[99, 3], weights[99] = entry, weight
    table = pd.DataFrame(X, columns=list("abcde"))
    for call in gsc.solve, lambda problem: problem.objective(np.ones(5)):
        with pytest.raises(gsc.InvalidInput, match="in row 99, column 'd'"):
            call(gsc.StackelbergProblem(table, X[:, 0], 1, sample_weight=weights))


def test_a_bad_entry_of_a_sparse_frame_is_named_by_its_column():
    table = pd.DataFrame({"a": [0, 1.0], "b": [np.inf, 0]}).astype(pd.SparseDtype(float, 0))
    with pytest.raises(gsc.InvalidInput, match="inf in row 0, column 'b'"):
        gsc.SphereProblem(table, [1, 1])
