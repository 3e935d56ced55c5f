"""Scorecards, the quadratic cost, the worst budget and the dual norm, under both checkers."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx.checking import examine
from tests.certificate.margin.samples import changed, comb, corrupt, exact_checker, from_duals
from tests.margin.test_other_users import HALF, Plane
from tests.problem.outside import HuberHinge
from tests.scorecard import enumeration

X, Y = np.c_[[-1.0, 1]], np.r_[-1, 1]
QUADRATIC = gsc.SoftMarginProblem(X, Y, Y, budget=2, lam=0.25, cost=gsc.QuadraticCost())
CONVEX = gsc.SoftMarginProblem(X, Y, -Y, budget=0.25, lam=0.125, cost=gsc.QuadraticCost())
WORST = gsc.SoftMarginProblem(X, Y, Y, budget=gsc.Budgets.worst_of([0, 1]), lam=0.25)
PLAIN = gsc.SoftMarginProblem(X, Y, Y, budget=0, lam=0.25)


def card(cells, cost, **options):
    options = {"budget": 1, "lam": 0.25, "loss": "hinge"} | options
    return gsc.ScorecardProblem(pd.DataFrame({"a": cells}), Y, 1, cost=cost, **options)


STEP = card([-1.0, 1.0], gsc.BoxCost(up=0.5), bins={"a": [0]})
RISING = card([-1.0, 1.0], gsc.BoxCost(up=0.5), bins={"a": [0]}, directions={"a": 1})
SWITCH = card(["x", "y"], gsc.BoxCost(switch={"a": 2}))


@pytest.mark.parametrize(
    ("problem", "certificate", "expected"),
    [
        # D = g = ½ and κ = ¼.
        (CONVEX, from_duals([0.25, 0.25]), 0.25),
        # κ = ¼ − ½ is negative, so only a radius gives a bound.
        (QUADRATIC, from_duals([1 / 8] * 2), 0),
        (QUADRATIC, from_duals([1 / 8] * 2, radius=[0.5]), 1 / 4 - 1 / 16 - 1 / 8),
        # The models beyond a smaller radius may cost as little as λR².
        (QUADRATIC, from_duals([1 / 8] * 2, radius=[0.25]), 1 / 64),
        # The first budget is the worst, and gives the plain problem.
        (WORST, from_duals([0.25, 0.25, 0, 0], shares=[[3.0, 0]]), 0.25),
        # Under equal shares, α is cut back to ¼.
        (WORST, from_duals([0.5, 0.5, 0, 0], shares=[[1.0, 1]]), 0.25),
        (WORST, from_duals([0.25, 0.25, 0, 0], shares=[[0.0, 1]]), 0),
        # Only the second user has the budget 2, and in half of the mixture: c·α = ⅛ and g = ¼.
        (
            gsc.SoftMarginProblem(X, Y, Y, budget=gsc.Budgets([0, [0, 2]]), lam=0.25),
            from_duals([1 / 16] * 4),
            1 / 4 - (3 / 8) ** 2,
        ),
        # t = |w|/2, so t/2 + (1 − w)₊ is least at w = 1.
        (
            gsc.SoftMarginProblem(
                X,
                Y,
                Y,
                budget=0,
                lam=0,
                cost=gsc.NormCost(1, scale=[2]),
                penalty=gsc.Penalty(dual_norm=0.5),
            ),
            from_duals([1 / 8, 1 / 8, 0.5]),
            0.25,
        ),
        # The step has g = ½ if it rises. If it falls, that is of no use, and the bound is D = 1.
        (STEP, from_duals([0.5, 0.5]), 0.75),
        (STEP, from_duals([0.5, 0.5], [0.25, 0.25], **comb([(0, 0.5)], [1, 0])), 0.5),
        (RISING, from_duals([0.5, 0.5], **comb([(0, 0.5)], [-1, 0])), 0.75),
        (card([-1.0, 1.0], gsc.BoxCost(up=1), bins={"a": [0]}), from_duals([0.5, 0.5]), 1),
        (
            card([-1.0, 1.0], gsc.BoxCost(), bins={"a": [0]}, penalty=gsc.Penalty(lasso=0.25)),
            from_duals([0.5, 0.5]),
            1 - 1 / 16,
        ),
        # If y is the best category, x's weight may fall. If x is, nothing can be gained.
        (SWITCH, from_duals([0.5, 0.5]), 0.75),
        (SWITCH, from_duals([0.5, 0.5], [0.25, 0.25], **comb([(0, 0.5)], [1, 0])), 0.5),
        (card(["x", "y"], gsc.BoxCost(switch={"a": 1})), from_duals([0.5, 0.5]), 1),
    ],
)
@pytest.mark.parametrize("exact", [False, True])
def test_a_bound_worked_by_hand(problem, certificate, expected, exact):
    assert gsc.verify(problem, certificate, exact=exact) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("problem", "fields", "message"),
    [
        (WORST, {}, "a share for each budget"),
        (WORST, {"shares": [[1.0]]}, "a share for each budget"),
        (WORST, {"shares": [[1.0, 0]] * 2}, "a share for each budget"),
        (WORST, {"shares": [[2.0, -1]]}, "share is negative"),
        (WORST, {"shares": [[0.0, 0]]}, "all zero"),
        (WORST, {"shares": [[math.nan, 1]]}, "shares holds NaN"),
        (WORST, {"shares": [1.0, 0]}, "shares has shape"),
        (PLAIN, {"shares": [[1.0, 0]]}, "takes shares"),
        (PLAIN, {"radius": [1.0]}, "takes a radius"),
        (QUADRATIC, {"radius": [0.0]}, "one positive number"),
        (QUADRATIC, {"radius": [-1.0]}, "one positive number"),
        (QUADRATIC, {"radius": [1.0, 1]}, "one positive number"),
        (QUADRATIC, {"radius": [math.inf]}, "radius holds NaN"),
        (QUADRATIC, comb([(0, 0)], [0, 0]), "needs a radius"),
        # A box inside the ball holds no unit vector, but it does hold models.
        (QUADRATIC, comb([(0, -0.5), (0, 0.5)], [0, -1, 0]) | {"radius": [1.0]}, "need one"),
        (STEP, comb([(0, 0.5)], [-1, 0]), "need one"),
        (RISING, comb([(0, 0.5)], [0, -1]), "need one"),
        (RISING, comb([(0, 1)], [0, -1]), "need one"),
        (STEP, comb([(0, 1.5)], [0, 0]), "outside the box"),
        (STEP, comb([(1, 0.5)], [0, 0]), "axis is out of range"),
        (SWITCH, comb([(0, 0.5)], [0, -1]), "need one"),
        (STEP, {"basis": [[1.0]]}, "takes a basis"),
        (STEP, {"radius": [1.0]}, "takes a radius"),
        (STEP, {"rows": [0, 2]}, "row that the data does not have"),
    ],
)
def test_a_broken_rule_is_refused_by_both(problem, fields, message):
    certificate = changed(from_duals([0.125, 0.125]), **fields)
    with pytest.raises(gsc.InvalidCertificate, match=message):
        gsc.verify(problem, certificate)
    with pytest.raises(gsc.InvalidCertificate):
        gsc.verify(problem, certificate, exact=True)


def assert_no_corruption_proves_too_much(problem, optimum, tol, count):
    result, exact, rng = (
        gsc.solve(problem, tol=tol),
        exact_checker(problem),
        np.random.default_rng(0),
    )
    found = examine(problem, result.coef, result.intercept, result.certificate, exact=True)
    assert result.bound <= found.bound == pytest.approx(result.bound, rel=1e-8)
    assert found.objective == pytest.approx(result.objective, rel=1e-12)
    assert found.status(tol) == result.status == "optimal"
    accepted = 0
    for _ in range(count):
        certificate = corrupt(result.certificate, rng)
        try:
            bound = gsc.verify(problem, certificate)
        except gsc.InvalidCertificate:
            continue
        accepted += 1
        assert bound <= exact.proven_bound(certificate) <= optimum * (1 + 1e-7)
    assert accepted > count / 4


@pytest.mark.parametrize(
    "plane",
    [
        Plane(0, "aligned", "hinge", "quadratic", (1.5,)),
        Plane(0, "aligned", "squared_hinge", "quadratic", (1.5,), {"lasso": 0.01, "ridge": 0.01}),
        Plane(1, "adversarial", "logistic", "quadratic", (0, 3)),
        Plane(0, "aligned", "hinge", 2, (2 * HALF, 2 - 2 * HALF)),
        Plane(1, "gaming", "logistic", "box", (0, 0.3, 0.6)),
        Plane(0, "noisy", "hinge", math.inf, (1,), {"dual_norm": 0.05}, lam=0),
    ],
    ids=lambda plane: f"{plane.loss} {plane.cost}",
)
def test_corrupted_proofs_stay_below_the_brute_force_optimum(plane):
    assert_no_corruption_proves_too_much(plane.problem(), plane.optimum(), 0.02, 30)


@pytest.mark.parametrize(
    "arguments", [(5, "mixed", "squared_hinge", 0.005), (4, "hiding", "hinge", 0, 0.9)]
)
def test_corrupted_proofs_of_a_scorecard_stay_below_the_best_of_all_options(arguments):
    case = enumeration.case(*arguments, rows=24)
    assert_no_corruption_proves_too_much(case.problem(), case.optimum(), 1e-4, 20)


@pytest.mark.parametrize("seed", range(12))
def test_made_up_boxes_of_weights_are_worth_what_the_exact_checker_says(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(6, 3)) / 4, np.resize(Y, 6)
    cost = gsc.QuadraticCost(scale=[1, 2, 1], immutable=[2])
    problem = gsc.SoftMarginProblem(x, y, y, budget=rng.uniform(0.5, 1.5), lam=1, cost=cost)
    cuts = [(axis, rng.uniform(-0.5, 0.5)) for axis in (0, 1)]
    tree = comb(cuts, [0, 1, 1], rng.uniform(0, 0.5, 3)) | {"radius": [1.0]}
    tree["basis"] = np.linalg.qr(rng.normal(size=(2, 2)))[0] * (1 - 1e-8)
    certificate = from_duals(*rng.uniform(0.1, 1 / 6, (2, 6)), **tree)
    bound, worth = (gsc.verify(problem, certificate, exact=exact) for exact in (False, True))
    assert 0 < bound <= worth == pytest.approx(bound, rel=1e-10)


@pytest.mark.parametrize(
    ("problem", "coef", "is_allowed"),
    [
        (STEP, [-1], True),
        (RISING, [-1e-300], False),
        (SWITCH, [-1, 0], True),
        (SWITCH, [-1, -1], False),
    ],
)
@pytest.mark.parametrize("exact", [False, True])
def test_a_card_that_no_option_fits_is_worth_nothing(problem, coef, is_allowed, exact):
    found = examine(problem, coef, 0, from_duals([0, 0]), exact=exact)
    assert math.isfinite(found.objective) == is_allowed


@pytest.mark.parametrize("exact", [False, True])
def test_the_objective_has_the_worst_budgets_loss(exact):
    found = examine(WORST, [0.5], 0, from_duals([0], shares=[[1.0, 1]]), exact=exact)
    assert found.objective == pytest.approx(1 / 16 + 1 / 2)


def test_a_loss_from_outside_is_checked_by_its_own_conjugate():
    """w²/4 + (1 − w)²/2 is least at w = 2/3."""
    problem = gsc.SoftMarginProblem(X, Y, Y, budget=0, lam=0.25, loss=HuberHinge())
    certificate = from_duals([1 / 6, 1 / 6])
    assert gsc.verify(problem, certificate) == pytest.approx(1 / 6)
    by_point = replace(from_duals([0, 0]), points=np.array([[2 / 3, 0, 0]]))
    assert gsc.verify(problem, by_point) == pytest.approx(1 / 6)
    with pytest.raises(gsc.InvalidInput, match="knows only the hinge"):
        gsc.verify(problem, certificate, exact=True)
