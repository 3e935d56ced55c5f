"""A loss and a cost from outside the package go through the search as its own do."""

import numpy as np
import pytest
import scipy.optimize

import gsc_cvx as gsc
from tests.margin.outside import CubicCost
from tests.problem.outside import HuberHinge

RNG = np.random.default_rng(3)
CENTRES = np.repeat([[-2.4, -1.2], [-0.6, 1.3], [0.6, -1.3], [2.4, 1.2]], 10, axis=0)
X, Y = CENTRES + RNG.normal(size=(40, 2)) * 0.4, np.repeat([1, -1, -1, 1], 10)
LOSSES = {
    "hinge": lambda m: np.maximum(1 - m, 0),
    "huber": lambda m: np.where(m > 0, np.maximum(1 - m, 0) ** 2 / 2, 0.5 - m),
}


def brute_force(loss, q):
    """The least objective for aligned users with the budget 2: a grid, and then Nelder-Mead."""

    def objective(v):
        t = np.linalg.norm(v[..., :2], q, axis=-1)
        margins = Y * (v[..., :2] @ X.T + v[..., 2:]) + 2 * t[..., None]
        return 0.1 * t**2 + LOSSES[loss](margins).mean(axis=-1)

    grid = np.stack(np.meshgrid(*[np.linspace(-2, 2, 21)] * 3), axis=-1).reshape(-1, 3)
    starts, options = grid[np.argsort(objective(grid))[:6]], {"xatol": 1e-8, "fatol": 1e-10}
    ends = (
        scipy.optimize.minimize(objective, v, method="Nelder-Mead", options=options) for v in starts
    )
    return min(end.fun for end in ends)


def test_an_outside_loss_gets_a_checked_proof():
    problem = gsc.SoftMarginProblem(X, Y, Y, lam=0.1, loss=HuberHinge())
    result = gsc.solve(problem)
    assert (result.status, result.objective) == (
        "optimal",
        pytest.approx(brute_force("huber", 2), 1e-4),
    )
    assert len(result.certificate.leaf_dual) > 1
    assert gsc.verify(problem, result.certificate) == result.bound


@pytest.mark.parametrize("loss", LOSSES)
def test_an_outside_cost_gets_its_optimum_but_no_proof(loss):
    """The checker does not know this cost, so the bound that counts stays at 0."""
    stated, seen = HuberHinge() if loss == "huber" else loss, []
    problem = gsc.SoftMarginProblem(X, Y, Y, lam=0.1, loss=stated, cost=CubicCost())
    with pytest.warns(gsc.UnprovenWarning):
        result = gsc.solve(problem, callback=seen.append)
    optimum = brute_force(loss, 3)
    assert (result.status, result.bound) == ("unproven", 0)
    assert result.objective == pytest.approx(optimum, rel=1e-4)
    assert seen[0].bound < 0.5 * optimum < optimum * (1 - 2e-4) <= seen[-1].bound <= optimum
