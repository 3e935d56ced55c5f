"""Losses, penalties, constraints, room and budgets: bounds and allowances worked by hand."""

import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.certificate import examine
from gsc_cvx.certificate.margin.duals import sum_duals
from gsc_cvx.problem import standard_form
from tests.certificate.margin.exact import ExactChecker, Refused
from tests.certificate.margin.samples import changed, comb, from_duals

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
        # Here g = 1/16 is left over, and a model below U has |w| ≤ 4U.
        (LASSO, [0.125, 0.125, 0, 0.1875], 0.25 / (1 + 1.01 / 4)),
        (LASSO, [0.25, 0.25, 0, 9], 0.5 / 2.01),  # cut back to ¼, so that g = ¼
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


# In units of ε. Each class of users has a mass of ¼.
HINGE_DRIFT = (2 + 3) / 4 + 1 / 4


def soft_allowance(error, value):
    """For λ = ¼, g = ½ and the error e: the value, the norm and its square, and the weights."""
    return error + (2 * (2 * error + 5 + 4) + 8) / 4 + (2 + 4) * (value - 0.25)


@pytest.mark.parametrize(
    ("problem", "alpha", "exact", "epsilons"),
    [
        (soft(), [0.25] * 2, 0.25, soft_allowance(4 * HINGE_DRIFT + 9 / 2, 0.5)),
        # Each conjugate is 1/32, and counts in its class's size. The leverage is 9/8.
        (
            soft(loss="squared_hinge"),
            [0.25] * 2,
            0.1875,
            soft_allowance((2 + 1 / 8) * 2 * 18 * 9 / 32 + 9 * 9 / 16, 7 / 16),
        ),
        # A term of size 1 in the class without b. Adding the users rounds each class once.
        (
            soft(constraints=SIGNED),
            [0.25, 0.25, 1],
            0.25,
            soft_allowance(2 * (2 * (HINGE_DRIFT + 1 / 4) + 17 + 1) + 9 * 1.5, 0.5),
        ),
    ],
)
def test_the_allowances_of_a_soft_bound(problem, alpha, exact, epsilons):
    given = (Fraction(exact) - Fraction(gsc.verify(problem, from_duals(alpha)))) / Fraction(EPS)
    assert float(given) == pytest.approx(epsilons, abs=0.6)


SIZE = 1 / 4 + LOG_2 / 2  # of a class under the logistic loss


@pytest.mark.parametrize(
    ("problem", "alpha", "epsilons"),
    [
        (soft(loss="logistic"), [0.25] * 2, (1 + 4 * SIZE) * 2 * 18 * SIZE + 9 * 2 * SIZE),
        (soft(budget=gsc.Budgets([0, 0])), [1 / 8] * 4, 2 * 2 * (4 + 2 + 2 + 1) / 4 + 9 / 2),
        # With no users, n terms have e = 2(n + 16 + 1) + 9 times their size.
        (soft(constraints=rule(1, 0, lower=-4)), [0, 0, 2], 45 * (2 + 8)),
        (soft(4 * X, constraints=SIGNED), [0, 0, 2], 45 * 2 / 4),
        (soft(budget=4, penalty=gsc.Penalty(norm=1)), [0, 0, 1], 45 / 4),
        (LASSO, [0, 0, 0.25, 0.25], 47 / 2),
        (soft(penalty=RIDGE, cost=gsc.NormCost(scale=[2])), [0, 0, 0.5, 0], 47 * (0.5 + 0.25)),
        (LASSO, [0] * 4, 2 * 1e-150 / EPS),
    ],
)
def test_the_error_of_a_duals_sums(problem, alpha, epsilons):
    error = sum_duals(standard_form(problem), from_duals(alpha)).error
    assert error / EPS == pytest.approx([epsilons], abs=0)


def test_changes_that_cancel_still_drift():
    problem = gsc.SoftMarginProblem(np.r_[X, X], np.r_[Y, Y], 1)
    duals = from_duals([0.25, 0.25, 0, 0], [0, 0.25, 0.25, 0])
    drift = 2 * HINGE_DRIFT + (2 + 3) / 2 + 2 / 4
    assert sum_duals(standard_form(problem), duals).error[1] / EPS == 2 * drift + 9 / 2


def test_the_ceiling_takes_each_features_largest_room():
    problem = gsc.HardMarginProblem(np.zeros((2, 2)), Y, -Y, budget=1, cost=gsc.BoxCost([3, 4]))
    assert gsc.verify(problem, from_duals([0, 0])) == pytest.approx(5)


def test_the_allowances_of_a_hard_bound():
    error = 2 * 2 * 2 * HINGE_DRIFT + 9
    # Under a box cost: three errors in each of g and of the room's sum, whose unit is 2.
    boxed = gsc.verify(hard(budget=2, cost=RISING), from_duals([0.5, 0.5]))
    assert (boxed - 2) / EPS == pytest.approx(3 * error * (1 + 2) + 2 * 5, abs=2)
    falling = hard(-X, budget=2, cost=gsc.BoxCost(down=1))
    assert gsc.verify(falling, from_duals([0.5, 0.5])) == boxed
    # With a term, the error comes once for g and once for the users' mass.
    error = 2 * (2 * 2 * (HINGE_DRIFT + 1 / 4) + (17 + 1) / 2) + 9 * 1.5
    signed = gsc.verify(hard(constraints=SIGNED), from_duals([0.5, 0.5, 0.5]))
    assert (signed - 0.5) / EPS == pytest.approx(error + 5 / 2 + error / 2, abs=1)
    # A negative bound is divided by the larger mass.
    fleeing = gsc.HardMarginProblem(X, Y, -Y, budget=4, constraints=SIGNED)
    signed = gsc.verify(fleeing, from_duals([0.5, 0.5, 0.5]))
    assert (signed + 3.5) / EPS == pytest.approx(error * (1 + 2 * 4 + 3.5) + 5 / 2, abs=6)


def test_the_error_of_an_objective_follows_the_slope_of_its_loss():
    """At w = ½ each residual is ½ and the slope is 1. The lasso is one more sum."""
    problem = soft(loss="squared_hinge", penalty=gsc.Penalty(lasso=0.5))
    found = examine(problem, [0.5], 0, from_duals([0] * 4))
    assert found.objective == 1 / 16 + 1 / 4 + 1 / 4
    assert found.objective_error / EPS == pytest.approx(9 / 2 + (2 + 2 + 8) * found.objective)


def test_a_ridge_that_is_no_part_of_lam_limits_the_size():
    """With t = 2|w| and g = ¼ in plain coordinates, T(U) is 4.04√U."""
    problem = soft(lam=0, penalty=RIDGE, cost=gsc.NormCost(scale=[0.5]))
    level = 0.5 / (1 + 1.01 * math.sqrt(2))
    expected = min(level, 0.5 - 1.01 * math.sqrt(level))
    assert gsc.verify(problem, from_duals([0.25, 0.25, 0, 0])) == pytest.approx(expected)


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
    form = standard_form(soft(np.c_[X, X, X], lam=0, cost=cost, penalty=penalty))
    for w in np.array([[0, 1, 0], [1, 1, 1], [1, -1, 0.0]]):
        level = penalty.ridge * w @ w + penalty.lasso * abs(w).sum()
        assert form.geometry.size(w) <= form.size_limit(level)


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
    assert found.floor == pytest.approx(6e-4)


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
    with pytest.raises(Refused):
        ExactChecker(problem).bound(changed(certificate, **fields))


def test_sizes_past_a_limit_are_refused_at_once():
    rows = 2**17
    x, y = np.arange(rows)[:, None], np.resize(Y, rows)
    nothing = gsc.MarginCertificate(np.zeros(2**15 + 3, int), np.empty(0, int), np.empty(0))
    with pytest.raises(gsc.InvalidCertificate, match="duals times rows exceed"):
        gsc.verify(gsc.SoftMarginProblem(x, y, y, loss="logistic"), nothing)
    with pytest.raises(gsc.InvalidCertificate, match="duals times rows exceed"):
        gsc.verify(soft(constraints=gsc.Constraints(matrix=np.ones((rows, 2)), lower=0)), nothing)
    with pytest.raises(gsc.InvalidInput, match="131,072 × 1,000 is above the limit"):
        gsc.verify(gsc.SoftMarginProblem(x, y, y, budget=gsc.Budgets(range(1000))), nothing)
    with pytest.raises(gsc.InvalidInput, match="held in full"):
        gsc.Constraints(matrix=sp.eye_array(10**5), lower=0)
