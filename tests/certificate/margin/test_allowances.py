"""Each allowance for rounding, worked by hand from the specification.

Allowances overlap, so a bound stays true when one is lost. These cases use powers of two, which
round nothing, so that whatever a bound gives away is the sum of its allowances.
"""

import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.certificate.rounding import product
from gsc_cvx.checking import examine
from tests.certificate.margin.samples import comb, from_duals

EPS, TINY = 2.0**-52, 1e-150
X, Y = np.c_[[-4.0, -1, 1, 4]], np.r_[-1, -1, 1, 1]  # r = 4
INNER, NOTHING = np.r_[0, 0.5, 0.5, 0], np.zeros(4)  # g = 1 and 0
# In units of ε, like all that follows. A point has three entries, and k = 1.
SUMS, LATER, WEIGHTS = 200, 3 * 3 + 16, 80
E = SUMS + LATER  # the share of a sum that does not cancel
THETA = ETA = (1 + 2) ** 2


def hard(budget=0, x=X, **cost):
    return gsc.HardMarginProblem(x, Y, Y, budget=budget, cost=gsc.NormCost(**cost))


def soft(z=Y, budget=0, lam=0.25, **options):
    return gsc.SoftMarginProblem(X, Y, z, budget=budget, lam=lam, **options)


def assert_gives_away(bound, exact, epsilons):
    given = abs(Fraction(bound) - Fraction(exact)) / Fraction(EPS)
    assert float(given) == pytest.approx(epsilons, abs=2 * abs(exact))


@pytest.mark.parametrize(
    ("problem", "tree", "exact", "epsilons"),
    [
        # Once for L, and once for the division by D.
        (hard(), {}, 1, 2 * E),
        (hard(x=X + 2**30), {}, 1, 2 * E),
        (hard(budget=2), {}, 3, 3 * 2 * E),
        (hard(immutable=[0]), {}, 1, 2 * E),
        (hard(), {"basis": [[-1.0]]}, 1, 2 * E + ETA),
        (hard(metric=[[1]]), {}, 1, 2 * E + THETA),
        (hard(scale=[4]), {}, 4, 4 * 2 * E),
        # Under a box cost, a point has four entries.
        (gsc.HardMarginProblem(X, Y, Y, budget=1, cost=gsc.BoxCost(1, 1)), {}, 2, 4 * (E + 3)),
    ],
)
def test_a_hard_bound(problem, tree, exact, epsilons):
    assert_gives_away(gsc.verify(problem, from_duals(INNER, **tree)), exact, epsilons)


def test_an_error_follows_the_magnitude_of_a_sum_that_cancels():
    problem = gsc.HardMarginProblem([[-8], [-8], [0]], [-1, 1, 1], 1, budget=0)
    assert gsc.verify(problem, from_duals([0.5, 0.5, 0])) / EPS == pytest.approx(8 * SUMS)


@pytest.mark.parametrize("store", [np.array, sp.csr_array])
def test_an_error_does_not_grow_with_the_rows(store):
    y = np.resize([-1.0, 1.0], 2**16 + 1)
    x = np.append(y[:-1], -4)  # the last row has no α, and lifts the ceiling
    problem = gsc.HardMarginProblem(store(x[:, None]), y, y, budget=0)
    assert_gives_away(gsc.verify(problem, from_duals(np.full(2**16, 2.0**-16))), 1, 2 * E)


@pytest.mark.parametrize("store", [np.array, sp.csr_array])
def test_a_long_sum_keeps_terms_that_are_lost_when_added_in_turn(store):
    terms = np.append(1.0, np.full(2**17 + 4, EPS / 2))
    found = product(np.ones((2, len(terms))), store(np.c_[terms, terms]))
    assert abs(found - (1 + (2**16 + 2) * EPS)).max() <= 32 * EPS


def test_one_columns_size_costs_another_nothing():
    problem = hard(x=np.c_[X, [2.0**60, 0, 0, -(2.0**60)]])
    assert_gives_away(gsc.verify(problem, from_duals(INNER)), 1, 2 * (E + 3))


def test_a_dual_inherits_no_error_from_the_one_before():
    duals = from_duals([2.0**200] * 4, INNER, leaf_dual=[1])
    assert_gives_away(gsc.verify(hard(), duals), 1, 2 * E)


def test_a_skewed_basis():
    bound = gsc.verify(hard(), from_duals(INNER, basis=[[1 - 2.0**-30]]))
    assert bound == pytest.approx(1 + 2.0**-29 - 2.0**-30, abs=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_box(sign):
    """Each half of the line uses the dual whose g points away from it, and μ = 1."""
    problem = gsc.HardMarginProblem(np.c_[[-1, 1, -1, 1, 4]], [*Y, 1], 1, budget=0)
    duals = [0.5, 0, 0, 0.5, 0], [0, 0.5, 0.5, 0, 0]
    tree = comb([(0, 0)], [0, 1][::sign], [1, 1])
    bound = gsc.verify(problem, from_duals(*duals, **tree, basis=[[sign]]))
    assert_gives_away(bound, -1, 2 * E + (1 + 4) ** 2 + ETA)


SQUARE = 2 * (E + 8) / 4  # of L²/4λ = ¼


@pytest.mark.parametrize(
    ("problem", "exact", "epsilons"),
    [
        # Σα = g = ½.
        (soft(), 1 / 4, E / 2 + SQUARE + WEIGHTS / 4),
        # The conjugates take ⅛ off the value, and add ⅛ to its magnitude.
        (soft(loss="squared_hinge"), 1 / 8, SUMS * 5 / 8 + LATER * 3 / 8 + SQUARE + WEIGHTS / 8),
        # c·α = −⅛ and λ = ⅛ give κ = ¼, with an allowance for each of the two.
        (
            soft(-Y, 0.25, 1 / 8, cost=gsc.QuadraticCost()),
            1 / 4,
            E / 2 + (2 * E + (E + 2) / 2) / 4 + WEIGHTS / 4,
        ),
    ],
)
def test_a_soft_bound(problem, exact, epsilons):
    assert_gives_away(gsc.verify(problem, from_duals(INNER / 2)), exact, epsilons)


def test_a_box_of_weights():
    """With κ = 1 − 3/2 and g = 0, the least κt² in the unit ball is −½. D is 1, and μ is ¼."""
    cost = gsc.QuadraticCost()
    problem = gsc.SoftMarginProblem(0 * X, Y, Y, budget=1.5, lam=1, cost=cost)
    bound = gsc.verify(problem, from_duals([0.25] * 4, radius=[1.0], leaf_mu=[0.25]))
    assert_gives_away(bound, 0.5, E + (2 + 1.5 * E) + (1 + 4) ** 2 * 0.75 + WEIGHTS / 2)


def test_the_unused_part_of_a_lasso_pays_for_a_large_columns_error():
    x = 2.0**20 * np.c_[[-1.0, 1, -1, 1]]  # g = 0, and its magnitude is 2²⁰
    problem = gsc.SoftMarginProblem(x, Y, 1, budget=0, lam=0, penalty=gsc.Penalty(lasso=2.0**-24))
    assert_gives_away(gsc.verify(problem, from_duals([0.25] * 4)), 1, E + WEIGHTS)
    # Half of this lasso is in use, and the rest pays for half of the error.
    lasso = 2.0**20 * SUMS * EPS
    problem = gsc.SoftMarginProblem(x, Y, 1, budget=0, lam=0, penalty=gsc.Penalty(lasso=lasso))
    assert gsc.verify(problem, from_duals([0.25] * 4 + [lasso / 2, 0])) == pytest.approx(1 / 2)


@pytest.mark.parametrize(
    ("problem", "exact", "epsilons"),
    [
        (hard(), 4, 4 * (2 + 8)),
        (hard(budget=4), 8, 8 * (2 + 8)),
        (hard(immutable=[0]), 4, 4 * (2 + 8)),
        (hard(metric=[[1]]), 4, 4 * (2 + 8 + THETA)),
        (hard(x=X + 2**30), 4, 4 * (2 + 8)),
    ],
)
def test_the_ceiling(problem, exact, epsilons):
    assert_gives_away(gsc.verify(problem, from_duals(NOTHING)), exact, epsilons)


def test_a_box_that_barely_misses_the_sphere_needs_a_dual():
    problem = gsc.HardMarginProblem(np.c_[X, X], Y, Y, cost=gsc.NormCost(math.inf))

    def beyond(epsilons):
        return from_duals(INNER, **comb([(0, 0.5), (1, 0.5 + epsilons * EPS)], [0, 0, -1]))

    assert gsc.verify(problem, beyond(8)) == pytest.approx(1 + 2)
    with pytest.raises(gsc.InvalidCertificate):
        gsc.verify(problem, beyond(5))


def test_underflow():
    faint = np.c_[[-1e-140, 0, 0, 1e-140]]
    # τ for each of g and c·α, again for the change of coordinates, and once more for σ.
    assert gsc.verify(hard(x=faint), from_duals(INNER)) / TINY == pytest.approx(4)
    assert gsc.verify(hard(), from_duals(INNER * TINY)) == pytest.approx(4)
    problem = gsc.SoftMarginProblem(0 * X, Y, Y, budget=0, lam=100 * TINY**2)
    assert gsc.verify(problem, from_duals(INNER / 2)) == pytest.approx(0.5 - (16 + 1) / 400)


@pytest.mark.parametrize(("cost", "theta"), [({}, 0), ({"metric": [[1]]}, THETA)])
def test_the_error_of_an_objective(cost, theta):
    """At w = ½ and b = ¼, with a budget of 1, only the second margin is below 1. It is ¾."""
    each = (3 + 8 + theta) * (0.5 + 0.25 + 0.5)
    share = 176 + 3 + 3 * theta
    found = examine(hard(1, **cost), [0.5], 0.25, from_duals(INNER))
    assert found.objective == 1.5
    assert found.objective_error / EPS == pytest.approx(each / 0.5 + share * 1.5, abs=1)
    assert found.floor / EPS == pytest.approx(64 * (1 + 8) * 5)
    found = examine(
        soft(budget=1, lam=1, cost=gsc.NormCost(**cost)), [0.5], 0.25, from_duals(NOTHING)
    )
    assert (found.objective, found.floor) == (0.3125, 0)
    assert found.objective_error / EPS == pytest.approx(each / 4 + share * 0.3125, abs=0.3)


def test_the_error_of_an_objective_ignores_signs():
    first = examine(hard(1), [0.5], 0.25, from_duals(INNER))
    mirrored = gsc.HardMarginProblem(X, -Y, -Y, budget=1)
    second = examine(mirrored, [-0.5], -0.25, from_duals(INNER))
    assert second.objective_error == first.objective_error


def test_a_basis_turns_the_error_with_the_features():
    """V puts a column of zeros first, and the box from ¼ to ½ on the other axis decides."""
    problem = gsc.HardMarginProblem(np.c_[[-1, 1, -1, 1, 4], [0] * 5], [*Y, 1], 1, budget=0)
    duals = [0.5, 0, 0, 0.5, 0], [0, 0.5, 0.5, 0, 0]
    tree = comb([(1, 0.25), (1, 0.5)], [0, 0, 1]) | {"basis": [[0.0, 1], [1, 0]]}
    bound = gsc.verify(problem, from_duals(*duals, **tree))
    assert_gives_away(bound, 0.5, (2 * (E + 3) + (2 + 2) ** 2) / 2)


def test_a_metric_costs_more_the_nearer_it_is_to_singular():
    """The least eigenvalue is 2⁻²⁰, and g is (1, 0) in plain coordinates too."""
    near = 1 - 2.0**-20
    bound = gsc.verify(hard(x=np.c_[X, 0 * X], metric=[[1, near], [near, 1]]), from_duals(INNER))
    assert (bound - 1) / EPS == pytest.approx((2 + 2) ** 2 * 2**20, rel=1e-4)


def test_a_histogram_counts_as_a_deeper_sum():
    """One step has g = ½, and the bound is 1 − ¼."""
    problem = gsc.ScorecardProblem(
        X, Y, 1, budget=0, cost=gsc.BoxCost(), bins={0: [0]}, lam=0.25, loss="hinge"
    )
    deeper = SUMS * (2 + 2**14 / 64) + LATER
    epsilons = E + 2 * (deeper + 8) / 4 + WEIGHTS * 0.75
    assert_gives_away(gsc.verify(problem, from_duals([0.25] * 4)), 0.75, epsilons)


def test_a_score_whose_terms_cancel_has_their_error():
    """Both margins are −1, which sums from the left round to 0."""
    x = np.array([1e17, -1, -1e17])
    problem = gsc.SoftMarginProblem([x, -x], [1, -1], 1, budget=0, lam=1e-3, fit_intercept=False)
    found = examine(problem, np.ones(3), 0.0, from_duals(np.zeros(2)))
    assert found.objective + found.objective_error >= 2
