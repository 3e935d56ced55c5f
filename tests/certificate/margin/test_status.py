"""From a model and a bound to a status that is never too good."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.certificate import Findings
from gsc_cvx.checking import examine
from tests.certificate.margin.samples import BASE, from_duals

X, Y, Z = BASE


def status(problem, coef, intercept, alpha, tol=1e-4):
    return examine(problem, coef, intercept, from_duals(alpha)).status(tol)


@pytest.mark.parametrize(
    ("findings", "gap"),
    [
        (Findings(2, 1), 0.5),
        (Findings(-2, 1), 1.5),
        (Findings(2, 1, floor=0.5, objective_error=0.25), 0.375),
        (Findings(0, 1e-20, floor=1e-16), 0),
        (Findings(0, 1e-20), math.inf),
        (Findings(2e-12, 1e-12), 0.5),
        (Findings(math.inf, 1), math.inf),
        (Findings(math.nan, 1), math.inf),
        (Findings(1, math.nan), math.inf),
    ],
)
def test_the_gap_is_relative(findings, gap):
    assert findings.gap == gap
    assert findings.status(0.49) == ("optimal" if gap < 0.49 else "unproven")


def test_only_the_best_model_is_optimal():
    problem, alpha = gsc.HardMarginProblem(*BASE), [0.5, 0, 0, 0.5]
    assert gsc.verify(problem, from_duals([0, 0.5, 0, 0.5])) == pytest.approx(4.5)
    assert status(problem, [1], -2.5, [0, 0.5, 0, 0.5]) == "optimal"
    assert status(problem, [1], -2.499, [0, 0.5, 0, 0.5]) == "unproven"
    assert status(problem, [1], -2.5, alpha) == "unproven"
    assert status(problem, [-1], 0, [0, 0.5, 0, 0.5]) == "unproven"


def test_an_unbalanced_alpha_is_balanced_first():
    assert gsc.verify(gsc.HardMarginProblem(*BASE), from_duals([0, 0.9, 0, 0.1])) >= 4.5
    soft = gsc.SoftMarginProblem(*BASE, lam=0.1)
    for alpha in ([0, 0.25, 0, 0.005], [0, 0.25, 0, 0], [0.25] * 4):
        assert 0 <= gsc.verify(soft, from_duals(alpha)) <= 0.4 / 81


@pytest.mark.parametrize(
    ("margin", "expected"), [(0, "not_separable"), (1e-13, "optimal"), (1e-9, "optimal")]
)
def test_a_margin_that_is_surely_positive_is_separable(margin, expected):
    problem = gsc.HardMarginProblem([[-2 - margin], [2 + margin]], [-1, 1], [1, -1])
    assert status(problem, [1], 0, [0.5, 0.5]) == expected


@pytest.mark.parametrize("margin", [5e-16, -1])
def test_a_margin_within_rounding_of_zero_or_below_it_is_not_separable(margin):
    problem = gsc.HardMarginProblem([[-2 - margin], [2 + margin]], [-1, 1], [1, -1])
    assert status(problem, [1], 0, [0.5, 0.5]) == "not_separable"


@pytest.mark.parametrize("budget", [0, 2])
@pytest.mark.parametrize("scale", [1, 1e30])
def test_identical_users_are_not_separable(budget, scale):
    cost = gsc.NormCost(scale=[scale])
    problem = gsc.HardMarginProblem([[5], [5]], [-1, 1], 1, budget=budget, cost=cost)
    assert status(problem, [1], -5, [0.5, 0.5]) == "not_separable"


def lopsided(kind, huge, store):
    """Data with a margin of 1 at the last weight, and one thing in it that is huge."""
    x, budget = np.c_[[-1.0, -1, 1, 1]], np.zeros(4)
    if kind == "cell":
        x[3] = huge
    elif kind == "columns":
        x = np.c_[np.tile([[huge], [-huge]], (2, 2)), x]
    elif kind == "budget":
        budget[3] = huge
    else:
        x, budget = 0 * x, [1, 1, 1, huge]
    return gsc.HardMarginProblem(store(x), Y, Y, budget=budget)


@pytest.mark.parametrize("store", [np.array, sp.csr_array])
@pytest.mark.parametrize("huge", [1e12, 1e16, 1e30])
@pytest.mark.parametrize("kind", ["cell", "columns", "budget", "budget alone"])
def test_one_huge_number_does_not_hide_a_margin(kind, huge, store):
    problem = lopsided(kind, huge, store)
    coef, alpha = np.eye(problem.X.shape[1])[-1], [0.5, 0, 0.5, 0]
    assert problem.objective(coef) == 1
    assert status(problem, coef, 0, alpha) != "not_separable"
    for intercept in (0.001, 0.5, 3):
        assert status(problem, coef, intercept, alpha) == "unproven"


def test_an_objective_that_underflows_is_not_optimal():
    problem = gsc.SoftMarginProblem([[-1e99], [1e99]], [-1, 1], 1, budget=0, lam=1e-200)
    assert problem.objective([1e-80]) == 0
    assert status(problem, [1e-80], 0, [0, 0]) == "unproven"


def test_a_margin_that_underflows_is_not_optimal():
    """1.6 times the least double rounds to twice it, which is the best margin."""
    problem = gsc.HardMarginProblem([[-1.6, -1.2], [1.6, 1.2]], [-1, 1], 1, budget=0)
    assert problem.objective([5e-324, 0]) == 2
    assert status(problem, [5e-324, 0], 0, [0.5, 0.5]) == "unproven"


def test_a_hinge_that_rounding_may_hide_is_allowed_for():
    """The margins are exactly 1, and the objective far smaller than their rounding."""
    problem = gsc.SoftMarginProblem([[-1], [1]], [-1, 1], 1, budget=0, lam=1e-20)
    assert status(problem, [1], 0, [1e-20, 1e-20]) == "unproven"
    assert status(problem, [1 + 1e-9], 0, [1e-20, 1e-20]) == "optimal"


def test_a_large_offset_costs_the_objective_no_digits():
    problem = gsc.HardMarginProblem([[3e15 - 2], [3e15 + 2]], [-1, 1], 1, budget=0)
    # 0.1 is stored 2⁻⁵⁵/5 too high, so the centre's score is not zero.
    expected = 2 - 3e15 * 2.0**-55 / 5 / 0.1
    assert problem.objective([0.1], -3e14) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("entry", [1e-70, 1e70])
def test_a_metric_whose_products_could_overflow_is_refused(entry):
    with pytest.raises(gsc.InvalidInput, match="metric must have a diagonal from"):
        gsc.HardMarginProblem(*BASE, cost=gsc.NormCost(metric=[[entry]]))


@pytest.mark.parametrize(
    ("metric", "message"),
    [([[1, 0.5], [0, 1]], "symmetric"), ([[1, 1 - 1e-12], [1 - 1e-12, 1]], "singular")],
)
def test_a_metric_that_cannot_be_factorised_reliably_is_refused(metric, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        gsc.HardMarginProblem(np.c_[X, X], Y, Z, cost=gsc.NormCost(metric=metric))


def test_the_last_row_of_tall_data_counts_towards_the_ceiling():
    x = np.zeros((2049, 1))
    x[-1] = 8
    problem = gsc.HardMarginProblem(x, np.where(x[:, 0], 1, -1), 1, budget=0)
    assert gsc.verify(problem, from_duals(np.zeros(len(x)))) >= problem.objective([1], -4) == 4
