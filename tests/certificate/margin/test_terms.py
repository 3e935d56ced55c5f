"""Losses, penalties, constraints, room and budgets: bounds and allowances worked by hand."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.certificate.exact.errors import Rejected
from gsc_cvx.certificate.margin.problem import problem_of
from gsc_cvx.checking import examine
from gsc_cvx.checking.margin import statement_of
from gsc_cvx.problem import cost_of, standard_form
from tests.certificate.margin.samples import changed, comb, exact_checker, from_duals

pytestmark = pytest.mark.filterwarnings("error")

EPS = 2.0**-52
X, Y = np.c_[[-1.0, 1]], np.r_[-1, 1]  # each margin is w ∓ b, and r = 1


def soft(x=X, budget=0, lam=0.25, **options):
    return gsc.SoftMarginProblem(x, Y, Y, budget=budget, lam=lam, **options)


def hard(x=X, budget=0, **options):
    return gsc.HardMarginProblem(x, Y, Y, budget=budget, **options)


def rule(*row, lower=0):
    return gsc.Constraints(matrix=[row], lower=lower)


LASSO = soft(lam=0, penalty=gsc.Penalty(lasso=0.25))
RIDGE, LOG_2 = gsc.Penalty(ridge=0.25), math.log(2)
SIGNED = gsc.Constraints(nonpositive=[0])
RISING = gsc.BoxCost(up=[1], down=[0])


@pytest.mark.parametrize(
    ("problem", "alpha", "expected"),
    [
        # w²/4 + (1 − w)² is least at w = 4/5.
        (soft(loss="squared_hinge"), [0.2, 0.2], 0.2),
        # The slopes at w = 0 have the value log 2, and g = ½.
        (soft(loss="logistic"), [0.25, 0.25], LOG_2 - 0.25),
        # A row at its limit is worth 0, and one halfway log 2 times its weight.
        (soft(0 * X, gsc.Budgets([0, 0]), loss="logistic"), [2 / 8] * 2 + [1 / 8] * 2, LOG_2 / 2),
        # Under p = 1, t is 1 at w = (1, 1), and a ridge is no multiple of t².
        (
            soft(np.c_[X, X], lam=0, penalty=RIDGE, cost=gsc.NormCost(1)),
            [1 / 8] * 2 + [0] * 2 + [1 / 4] * 2,
            1 / 8,
        ),
        # |w|/4 + (1 − w)₊ is least at w = 1. The rows are +w and then −w.
        (LASSO, [0.125, 0.125, 0, 0.25], 0.25),
        # Here g = 1/16 is left over, and the unused part of the lasso pays for it.
        (LASSO, [0.125, 0.125, 0, 0.1875], 0.25),
        (LASSO, [0.25, 0.25, 0, 9], 0.5 / 2),  # cut back to ¼, so that g = ¼
        # Only the first column has a lasso to spare, and the second has g = 1/16 left over.
        (
            soft(np.c_[0 * X, X], lam=0, penalty=gsc.Penalty(lasso=0.25)),
            [5 / 32] * 2 + [0, 0, 0, 0.25],
            (5 / 16) / (1 + 1 / 4),
        ),
        (soft(fit_intercept=False), [0.25, -0.02], 0.25 - 0.25**2),  # cut back to 0
        (soft(lam=0, penalty=gsc.Penalty(norm=0.25)), [0.125, 0.125, 0.25], 0.25),
        (soft(lam=0, penalty=gsc.Penalty(ridge=0.25)), [0.25, 0.25], 0.25),  # a part of λ
        (soft(constraints=SIGNED), [0.5, 0.5, 1], 1),
        # w ≥ 4 costs 4.
        (soft(constraints=rule(1, 0, lower=4)), [0, 0, 2], 4),
        # b ≥ 3: the second user is free, and w²/4 + (4 − w)/2 is least at w = 1.
        (soft(constraints=rule(0, 2, lower=6)), [0.5, 0, 0.25], 1.75),
        (soft(constraints=rule(0, 2, lower=6)), [0.5, 0, 8], 1.75),  # balanced first
        (soft(constraints=rule(0, -2, lower=6)), [0, 0.5, 0.25], 1.75),
        # Budgets of 0 and 2 give c·α = 1/16 and g = 3/32.
        (soft(budget=gsc.Budgets([0, 2])), [1 / 32] * 2 + [1 / 64] * 2, 3 / 32 - (5 / 32) ** 2),
        (hard(constraints=SIGNED), [1, 1, 2], 0),
        # Only the second user gains by rising, and only if w > 0.
        (hard(budget=2, cost=RISING), [1, 1], 2),
        (hard(budget=2, cost=gsc.BoxCost(up=1, upper=1.5)), [1, 1], 1.25),
        (hard(budget=1.9, cost=gsc.BoxCost(up=1, integer=0)), [1, 1], 1.5),
        (hard(budget=gsc.Budgets([1, 5])), [1, 1], 2),
    ],
)
def test_a_bound(problem, alpha, expected):
    assert gsc.verify(problem, from_duals(alpha)) == pytest.approx(expected, abs=1e-12)


def test_a_sign_split_drops_one_side():
    """With g = ±1, each half of the line takes the dual that points away from it."""
    problem = gsc.HardMarginProblem(
        [[-1], [1], [-1], [1]], [-1, -1, 1, 1], 1, budget=0, cost=RISING
    )
    duals = [1, 0, 0, 1], [0, 1, 1, 0]
    for cut, leaves, expected in (
        (0, [0, 1], 0),
        (0, [1, 0], 1),
        (1e-9, [0, 1], 1),
        (-1e-9, [0, 1], 1),
    ):
        bound = gsc.verify(problem, from_duals(*duals, **comb([(0, cut)], leaves)))
        assert bound == pytest.approx(expected, abs=1e-12)


def test_the_ceiling_takes_each_features_largest_room():
    problem = gsc.HardMarginProblem(np.zeros((2, 2)), Y, -Y, budget=1, cost=gsc.BoxCost([3, 4]))
    assert gsc.verify(problem, from_duals([0, 0])) == pytest.approx(5)


@pytest.mark.parametrize("exact", [False, True])
def test_a_ridge_that_is_no_part_of_lam_limits_the_size(exact):
    """With t = 2|w| and a plain g of ¼, the penalty t²/16 meets ½ − t/4 at t = 2√3 − 2."""
    problem = soft(lam=0, penalty=RIDGE, cost=gsc.NormCost(metric=[[0.25]]))
    bound = gsc.verify(problem, from_duals([0.25, 0.25, 0, 0]), exact=exact)
    assert bound == pytest.approx(1 - math.sqrt(3) / 2)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("beta", [0, 0.01])
def test_most_of_a_scaled_ridge_may_count_as_lam(beta, exact):
    """With t = 2|w|, λ takes 97% of t²/16, and the ridge's rows keep a weight of 3% of ¼."""
    problem = soft(lam=0, penalty=RIDGE, cost=gsc.NormCost(scale=[0.5]))
    expected = 0.5 - beta**2 / 0.03 - ((0.5 - beta) / 2) ** 2 / (0.97 / 4)
    bound = gsc.verify(problem, from_duals([0.25, 0.25, 0, beta]), exact=exact)
    assert bound == pytest.approx(expected, rel=1e-11)


def test_a_negative_value_proves_nothing_where_lam_is_zero():
    """Nor does the negative limit on the size that would follow from it."""
    problem = soft(loss="squared_hinge", lam=0, penalty=gsc.Penalty(lasso=0.25))
    assert gsc.verify(problem, from_duals([8, 8, 0, 0])) == 0


@pytest.mark.parametrize("penalty", [gsc.Penalty(ridge=0.5), gsc.Penalty(lasso=0.5)])
@pytest.mark.parametrize(
    "cost",
    [
        gsc.NormCost(scale=[0.1, 0.1, 0.1]),
        gsc.NormCost(math.inf, scale=[0.1, 0.1, 0.1]),
        gsc.NormCost(1, scale=[9, 0.1, 9]),
        gsc.NormCost(scale=[9, 9, 9], immutable=[1]),
        gsc.NormCost(metric=[[1, 0.99, 0], [0.99, 1, 0], [0, 0, 1]]),
    ],
)
def test_no_model_is_larger_than_its_penalty_allows(cost, penalty):
    problem = soft(np.c_[X, X, X], lam=0, cost=cost, penalty=penalty)
    linear, square = problem_of(statement_of(standard_form(problem))).growth
    for w in np.array([[0, 1, 0], [1, 1, 1], [1, -1, 0.0]]):
        size = cost_of(problem).size(w)
        assert (
            0
            < linear * size + square * size**2
            <= penalty.ridge * w @ w + penalty.lasso * abs(w).sum()
        )


def test_a_scale_that_underflows_leaves_no_class_unbalanced():
    """The rule b ≤ w has a mass of 1e200. The first user alone would have g = 0."""
    problem = gsc.HardMarginProblem(X - 1, Y, 1, budget=0, constraints=rule(1e100, -1e100))
    assert problem.objective([1], 1) == 1
    assert gsc.verify(problem, from_duals([0, 1e-130, 1e100])) >= 1


def test_a_column_that_is_constant_but_for_rounding_costs_a_lasso_nothing():
    problem = soft(np.c_[X, [0.3, 0.1 + 0.2]], lam=0, penalty=gsc.Penalty(lasso=0.25))
    assert gsc.verify(problem, from_duals([0.125, 0.125, 0, 0.1, 0.25, 0.1])) > 0.25 - 1e-9


def test_a_rule_on_the_intercept_does_not_let_an_offset_hide_a_gap():
    problem = hard(1.7e12 + 6 * X, constraints=rule(0, -1))
    found = examine(problem, [1], -1.7e12 - 0.1, from_duals([0.5, 0.5, 0]))
    assert found.objective == pytest.approx(5.9, abs=1e-3)
    assert found.floor == pytest.approx(64 * 9 * EPS * 6)


@pytest.mark.parametrize(
    ("constraints", "coef", "is_feasible"),
    [
        (SIGNED, -0.0, True),
        (SIGNED, 5e-324, False),
        (gsc.Constraints(nonnegative=0), -5e-324, False),
        (rule(2, 0, lower=2), 1 - 0.9e-9, True),
        (rule(2, 0, lower=2), 1 - 1.1e-9, False),
        (gsc.Constraints(matrix=[[2, 0]], upper=2), 1 + 0.9e-9, True),
        (gsc.Constraints(matrix=[[2, 0]], upper=2), 1 + 1.1e-9, False),
    ],
)
def test_a_model_that_breaks_a_constraint_is_worth_nothing(constraints, coef, is_feasible):
    found = examine(soft(constraints=constraints), [coef], 0, from_duals([0] * 3))
    assert math.isfinite(found.objective) == is_feasible


def test_a_hard_model_that_breaks_a_constraint_is_not_optimal():
    found = examine(hard(constraints=SIGNED), [1], 0, from_duals([1, 1, 0]))
    assert (found.objective, found.status(1e-4)) == (-math.inf, "unproven")
    found = examine(hard(constraints=SIGNED), [-1], 0, from_duals([1, 1, 2]))
    assert found.status(1e-4) == "not_separable"
    assert "that meets the constraints" in found.explanation


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
def test_a_row_of_no_weight_has_no_say(loss):
    problem = gsc.SoftMarginProblem(
        [[-1], [1], [-1e30]], [-1, 1, 1], 1, budget=0, lam=0.25, loss=loss, sample_weight=[1, 1, 0]
    )
    expected = gsc.verify(soft(loss=loss), from_duals([0.25, 0.25]))
    assert gsc.verify(problem, from_duals([0.25, 0.25, 0.04])) == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["squared_hinge", "logistic"])
@pytest.mark.parametrize("point", [[1e100, 0, 0], [-1e100, 0, 0], [-1e100, 1e100, -1e100]])
def test_a_point_whose_slopes_overflow_proves_nothing(loss, point):
    problem = soft(1e100 * X, budget=1e100, loss=loss)
    assert gsc.verify(problem, from_duals([0, 0], points=[point])) == 0


SMOOTH = soft(loss="logistic", constraints=SIGNED)


@pytest.mark.parametrize(
    ("problem", "fields", "message"),
    [
        (SMOOTH, {"rows": [3]}, "row that the data does not have"),
        (SMOOTH, {"rows": [1], "values": [0.56]}, "exceeds its row's weight"),
        (SMOOTH, {"rows": [1], "points": [[0.0] * 3]}, "both by points and by values"),
        (SMOOTH, {"points": [[0.0] * 4]}, "each dual needs a point"),
        (SMOOTH, {"points": [[0.0] * 3] * 2}, "each dual needs a point"),
        (SMOOTH, {"points": [0.0] * 3}, "points has shape"),
        (SMOOTH, {"points": [[0, math.nan, 0]]}, "points holds NaN"),
        (LASSO, {"points": [[0.0] * 3]}, "only a smooth loss takes points"),
        (hard(cost=RISING, constraints=SIGNED), {"basis": [[1.0]]}, "takes a basis"),
    ],
)
def test_a_broken_rule_is_named(problem, fields, message):
    certificate = from_duals([0, 0, 0.5])
    assert gsc.verify(problem, certificate) >= 0
    with pytest.raises(gsc.InvalidCertificate, match=message):
        gsc.verify(problem, changed(certificate, **fields))
    with pytest.raises(Rejected):
        exact_checker(problem).bound(changed(certificate, **fields))


def test_sizes_past_a_limit_are_refused_at_once():
    rows = 2**17
    x, y = np.arange(rows)[:, None], np.resize(Y, rows)
    nothing = gsc.MarginCertificate(np.zeros(2**15 + 3, int), np.empty(0, int), np.empty(0))
    with pytest.raises(gsc.InvalidCertificate, match="duals times rows exceed"):
        gsc.verify(gsc.SoftMarginProblem(x, y, y, loss="logistic"), nothing)
    with pytest.raises(gsc.InvalidCertificate, match="duals times rows exceed"):
        gsc.verify(soft(constraints=gsc.Constraints(matrix=np.ones((rows, 2)), lower=0)), nothing)
    with pytest.raises(gsc.InvalidCertificate, match="rows times budgets exceed"):
        gsc.verify(gsc.SoftMarginProblem(x, y, y, budget=gsc.Budgets(range(1000))), nothing)
    with pytest.raises(gsc.InvalidInput, match="held in full"):
        gsc.Constraints(matrix=sp.eye_array(10**5), lower=0)
