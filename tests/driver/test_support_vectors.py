import numpy as np
import pytest
from sklearn.svm import SVC

import gsc_cvx as gsc
from gsc_cvx.driver.support_vectors import support_vectors
from gsc_cvx.problem import prepare


def rows_of(problem):
    return gsc.solve(problem).support_vectors


def test_without_moves_they_are_those_of_a_plain_svm():
    rng = np.random.default_rng(0)
    y = np.tile([-1, 1], 40)
    X = rng.normal(size=(80, 3)) + y[:, None]
    plain = SVC(kernel="linear", C=1 / (2 * 0.01 * 80), tol=1e-10).fit(X, y)
    assert rows_of(gsc.SoftMarginProblem(X, y, 1, budget=0)).tolist() == sorted(plain.support_)


@pytest.mark.parametrize("kind", [gsc.HardMarginProblem, gsc.SoftMarginProblem])
def test_they_are_nearest_to_their_own_shifted_boundary(kind):
    # After a move of 2, the users at −4 and 9 are at −2 and 7, and those at −7 and 6 at −9 and 8.
    problem = kind([[-7], [-4], [6], [9]], [-1, -1, 1, 1], [-1, 1, 1, -1])
    assert rows_of(problem).tolist() == [1, 3]


def test_a_row_without_weight_supports_nothing():
    problem = gsc.SoftMarginProblem([[-4], [0], [4]], [-1, 1, 1], 1, sample_weight=[1, 0, 1])
    assert rows_of(problem).tolist() == [0, 2]


@pytest.mark.parametrize(("loss", "rows"), [("squared_hinge", [1, 2]), ("logistic", [0, 1, 2, 3])])
def test_a_row_counts_once_if_it_does_under_any_budget(loss, rows):
    budgets = gsc.Budgets([0, 2])
    problem = gsc.SoftMarginProblem(
        [[-4], [-2], [1], [2]], [-1, -1, 1, 1], 1, budget=budgets, loss=loss
    )
    assert support_vectors(prepare(problem), np.ones(1), 0.0).tolist() == rows


def test_a_regression_has_none():
    assert gsc.solve(gsc.SphereProblem(np.eye(2), [1, 2])).support_vectors is None
