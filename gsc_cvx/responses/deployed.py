"""The data that a classifier collects once it is deployed."""

import numpy as np

from gsc_cvx.data.matrix import vstack
from gsc_cvx.data.validation import Array
from gsc_cvx.problem import SoftMarginProblem, cost_of
from gsc_cvx.problem.rows import Rows
from gsc_cvx.responses.scene import Scene


def rows_after(problem: SoftMarginProblem, coef: Array, intercept: float) -> Rows:
    """A problem's users once they have responded, each once for every budget they may have."""
    y, z, weights = problem.y, problem.z, problem.sample_weight
    scene = Scene(problem.X, coef, intercept, problem.budget, cost_of(problem))
    moves, budgets = scene.moves(z), scene.budgets(z, y, weights)
    points = [moves.points(moves.moved(budget), budget) for _, budget in budgets]
    weights = np.outer([share for share, _ in budgets], weights / weights.sum()).ravel()
    return Rows(vstack(points), np.tile(y, len(points)), np.tile(z, len(points)), weights)
