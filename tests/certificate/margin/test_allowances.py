"""Each allowance for rounding, worked by hand from the specification's table.

Many allowances overlap, so a bound stays true when one is lost. These cases use powers of two,
which round nothing, so that whatever a bound gives away is the sum of its allowances.
"""

import math
from fractions import Fraction

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.certificate import examine
from tests.certificate.margin.samples import comb, from_duals

EPS, TINY = 2.0**-52, 1e-150
X, Y = np.c_[[-4.0, -1, 1, 4]], np.r_[-1, -1, 1, 1]  # r = 4
INNER, NOTHING = np.r_[0, 0.5, 0.5, 0], np.zeros(4)  # g = 1 and 0
AFRESH = (2 + 3) * 0.5  # the drift of each class, in units of ε like all that follows
E = 2 * 2 * (AFRESH + 0.5) + (1 + 8)
NORM = 1 + 4
G = 4 * E + NORM
THETA = 4 * (1 + 2) ** 2


def hard(budget=0, x=X, **cost):
    return gsc.HardMarginProblem(x, Y, Y, budget=budget, cost=gsc.NormCost(**cost))


def assert_gives_away(bound, exact, epsilons):
    given = abs(Fraction(bound) - Fraction(exact)) / Fraction(EPS)
    assert float(given) == pytest.approx(epsilons, abs=abs(exact))


@pytest.mark.parametrize(
    ("problem", "tree", "exact", "epsilons"),
    [
        (hard(), {}, 1, G),
        (hard(budget=2), {}, 3, G + 2 * E * 2),
        (hard(immutable=[0]), {}, 1, G + 4),
        (hard(), {"basis": [[-1.0]]}, 1, G + 3 * (1 + 2) ** 2),
        (hard(metric=[[1]]), {}, 1, G + THETA),
    ],
)
def test_a_hard_bound(problem, tree, exact, epsilons):
    assert_gives_away(gsc.verify(problem, from_duals(INNER, **tree)), exact, epsilons)


def test_a_skewed_basis():
    bound = gsc.verify(hard(), from_duals(INNER, basis=[[1 - 2.0**-30]]))
    assert bound == pytest.approx(1 + 3 * 2.0**-29 - 2.0**-30, abs=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_box(sign):
    """Each half of the line uses the dual whose g points away from it."""
    problem = gsc.HardMarginProblem(np.c_[[-1, 1, -1, 1, 4]], [*Y, 1], 1, budget=0)
    duals = [0.5, 0, 0, 0.5, 0], [0, 0.5, 0.5, 0, 0]
    tree = comb([(0, 0)], [0, 1][::sign], [1, 1])
    bound = gsc.verify(problem, from_duals(*duals, **tree, basis=[[sign]]))
    error = 2 * 2 * AFRESH + (1 + 8)  # the second dual inherits no drift from the first
    assert_gives_away(bound, -1, 3 * error * 4 + (1 + 4) ** 2 + 3 * (1 + 2) ** 2)


def test_a_soft_bound():
    problem = gsc.SoftMarginProblem(X, Y, Y, budget=0, lam=0.25)
    # Σα = g = ½ and e = E/2, so the bound is ½ − ¼.
    epsilons = E / 2 + (2 * (G + 4) + 8) / 4 + (4 + 4) / 4
    assert_gives_away(gsc.verify(problem, from_duals(INNER / 2)), 0.25, epsilons)


@pytest.mark.parametrize(
    ("problem", "exact", "epsilons"),
    [
        (hard(), 4, 4 * (3 + NORM + 4)),
        (hard(budget=4), 8, 4 * (3 + NORM) + 8 * 4),
        (hard(immutable=[0]), 4, 4 * (3 + NORM + 4)),
        (hard(metric=[[1]]), 4, 4 * (3 + NORM + THETA + 4)),
        (hard(x=X + 2**30), 4, 4 * (3 + NORM + 4)),
    ],
)
def test_the_ceiling(problem, exact, epsilons):
    assert_gives_away(gsc.verify(problem, from_duals(NOTHING)), exact, epsilons)


@pytest.mark.parametrize("drifts", [3, 5])
def test_a_mass_that_is_lost_in_its_drift_proves_nothing(drifts):
    """What is left of α after a cancellation; the drift is then 9ε."""
    problem = gsc.HardMarginProblem([[0], [-4]], [1, -1], 1, budget=0, fit_intercept=False)
    left = drifts * 9 * EPS
    # The duals that change nothing make differences cheaper than summing afresh.
    found = gsc.verify(problem, from_duals([1, 0], *[[left, 0]] * 4, leaf_dual=[1]))
    assert found == pytest.approx(4 if drifts < 4 else 2 / drifts * 4)


def test_a_box_that_barely_misses_the_sphere_needs_a_dual():
    problem = gsc.HardMarginProblem(np.c_[X, X], Y, Y, cost=gsc.NormCost(math.inf))

    def beyond(epsilons):
        return from_duals(INNER, **comb([(0, 0.5), (1, 0.5 + epsilons * EPS)], [0, 0, -1]))

    assert gsc.verify(problem, beyond(8)) == pytest.approx(1 + 2)
    with pytest.raises(gsc.InvalidCertificate):
        gsc.verify(problem, beyond(5))


def test_underflow():
    faint = np.c_[[-1e-140, 0, 0, 1e-140]]
    for immutable, taus in ([], 1), ([0], math.hypot(1, 1)):
        bound = gsc.verify(hard(x=faint, immutable=immutable), from_duals(INNER))
        assert bound / TINY == pytest.approx(taus, rel=1e-3)
    assert gsc.verify(hard(), from_duals(INNER * TINY)) == pytest.approx(4)
    soft = gsc.SoftMarginProblem(0 * X, Y, Y, budget=0, lam=10 * TINY**2)
    assert gsc.verify(soft, from_duals(INNER / 2)) == pytest.approx(0.5 - (1 + 1) / 40)


@pytest.mark.parametrize(("cost", "theta"), [({}, 0), ({"metric": [[1]]}, THETA)])
def test_the_error_of_an_objective(cost, theta):
    """At w = ½ and b = ¼, with a budget of 1, the margins are 2¼, ¾, 1¼ and 2¾."""
    each = (1 + 8) * (4 * 0.5 + 0.25 + 0.5) + theta * 0.5
    share = 4 + 1 + 8 + 3 * theta
    found = examine(hard(1, **cost), [0.5], 0.25, from_duals(INNER))
    assert found.objective == 1.5
    assert found.objective_error / EPS == pytest.approx(each / 0.5 + share * 1.5)
    assert found.floor / EPS == pytest.approx(64 * (1 + 8) * 5)
    soft = gsc.SoftMarginProblem(X, Y, Y, budget=1, lam=1, cost=gsc.NormCost(**cost))
    found = examine(soft, [0.5], 0.25, from_duals(NOTHING))
    assert (found.objective, found.floor) == (0.3125, 0)
    assert found.objective_error / EPS == pytest.approx(each / 4 + share * 0.3125)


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
    error = 2 * 2 * AFRESH + (2 + 8)
    bound = gsc.verify(problem, from_duals(*duals, **tree))
    assert_gives_away(bound, 0.5, 3 * error * 4 * 0.5 + 3 * (2 + 2) ** 2)


def test_a_metric_costs_more_the_nearer_it_is_to_singular():
    """The least eigenvalue is 2⁻²⁰, and r is (4, 0) in plain coordinates too."""
    near = 1 - 2.0**-20
    bound = gsc.verify(hard(x=np.c_[X, 0 * X], metric=[[1, near], [near, 1]]), from_duals(INNER))
    assert (bound - 1) / EPS == pytest.approx(4 * (2 + 2) ** 2 * 2**20, rel=1e-4)
