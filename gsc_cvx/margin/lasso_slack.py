"""Leave a little of a lasso unused, so that it can pay for rounding.

With next to no λ, a bound holds only if each column's aggregate is within the lasso's weight. At
the optimum it is exactly at that weight, and the least error takes it past. So the solvers get a
slightly weaker lasso, and a slight ridge that keeps their own bounds finite. The checker then
spends the unused part on its own rounding, and on the aggregate that the ridge leaves.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.heuristics.incumbent import Incumbent
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.scaling import Scaling

_LEAST_SPREAD = 10.0  # of a good model's scores, in case the best one so far is nearly constant
# The shares of the tolerance by which the slack is meant to lower the optimum, and may at most.
_AIM, _LIMIT = 0.02, 0.07


class SlackTooLarge(Exception):
    """A better model has been found, beside which the slack would keep the gap open."""


@dataclass(frozen=True)
class LassoSlack:
    """A program, and by how much its lasso is weaker than the problem's on each weight."""

    program: Program
    slack: Array
    tol: float

    def require_small(self, best: Incumbent) -> None:
        """Raise `SlackTooLarge` if the slack lowers this model's objective by too much."""
        if self.slack @ np.abs(best.coef) > _LIMIT * self.tol * best.objective:
            raise SlackTooLarge


def lasso_slack(scaling: Scaling, best: Incumbent, tol: float) -> LassoSlack | None:
    """The slack that suits a good model, or `None` if there is no lasso or λ is large enough."""
    form, program, cost = scaling.form, scaling.program, scaling.form.cost
    lasso, budget = form.penalty.lasso, _AIM * tol * best.objective
    if not (lasso and 0 < budget < math.inf):
        return None
    # What one unit of each weight adds to a model's size, and what it can add to a margin.
    reach, effects = np.ones(form.features), form.centred.radius.copy()
    reach[cost.movable] = 1 / (cost.factor if cost.factor.ndim == 1 else np.diag(cost.factor))
    effects[cost.movable] += form.largest_shift * reach[cost.movable]
    if not effects.any():
        return None
    effects = np.where(effects > 0, effects, effects.max())
    spread = max(effects @ np.abs(best.coef), _LEAST_SPREAD)
    slack = np.minimum(budget * effects / spread, lasso / 2)
    # With this ridge, an aggregate as large as the slack costs a solver several whole objectives.
    ridge = np.min(slack / reach) ** 2 / (16 * best.objective)
    if ridge <= form.lam:
        return None
    caps = program.caps.copy()
    caps[program.users : program.users + 2 * form.features] = np.tile(lasso - slack, 2)
    largest_t = 8 * spread * np.max(reach / effects) * scaling.scale
    curvature = 2 * ridge / scaling.scale**2
    program = replace(program, caps=caps, curvature=curvature, largest_t=largest_t)
    return LassoSlack(program, slack, tol)
