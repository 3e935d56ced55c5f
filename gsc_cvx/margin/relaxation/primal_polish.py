"""Newton's method on the rows at their kinks, which finds the last digits of a classifier.

A gap of 1e-10 pins the weights down only to about its square root.
"""

from dataclasses import replace

import numpy as np

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.margin.heuristics.incumbent import Incumbent
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.relaxation.newton_polish import newton_polished
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.validation import Array

_MOST_FEATURES, _MOST_KINKS = 200, 2000
_AT_KINK = 1e-6
_RANK_CUTOFF = 1e-10
_ROUNDING = 1e-13  # relative to the value


def polished(form: StandardForm, attempt: Attempt) -> Attempt:
    """`attempt` with its model refined, where that is cheap and makes it no worse."""
    geometry = form.geometry
    if (
        geometry.p != 2
        or len(attempt.coef) > _MOST_FEATURES
        or not geometry.dual_norm(attempt.coef)
    ):
        return attempt
    scaling, best = Scaling(form), Incumbent(form)
    program, x = scaling.program, scaling.point(attempt.coef, attempt.intercept)
    if not program.is_svm:
        return newton_polished(form, attempt)
    before = scaling.value(
        form.objective(
            attempt.coef, attempt.intercept, form.margins(attempt.coef, attempt.intercept)
        )
    )
    if scaling.is_hard:
        if not before:
            return attempt
        x *= np.sqrt(-2 * before) / scaling.scale
        x[-1] = program.times(x).min()
    residuals = program.residuals(x)
    kinks = np.flatnonzero(np.abs(residuals) <= _AT_KINK)
    if len(kinks) > _MOST_KINKS:
        return attempt
    linear = program.linear - program.combine(program.caps * (residuals > _AT_KINK))
    for _ in range(2):
        x = x + _newton_step(program, kinks, linear, x)
    best.offer(scaling.coef(x))
    if scaling.value(best.objective) > before + _ROUNDING * abs(before):
        return attempt
    return replace(attempt, coef=best.coef, intercept=best.intercept)


def _newton_step(program: Program, kinks: Array, linear: Array, x: Array) -> Array:
    """Towards the least objective with the rows `kinks` at their levels and ‖w‖ = t."""
    movable, length = program.movable, np.linalg.norm(x[: program.movable])
    if not length:
        return np.zeros(len(x))
    normal = np.zeros(len(x))
    normal[:movable], normal[program.t] = x[:movable] / length, -1.0
    constraints = np.vstack([program.dense(kinks), normal])
    inverse = np.linalg.pinv(constraints, _RANK_CUTOFF)
    onto = inverse @ (np.append(program.levels[kinks], 0.0) - constraints @ x)
    gradient, hessian = program.quadratic * x + linear, np.diag(program.quadratic)
    across = np.eye(movable) - np.outer(normal[:movable], normal[:movable])
    hessian[:movable, :movable] -= gradient @ inverse[:, -1] / length * across
    weights, axes = np.linalg.eigh(inverse @ constraints)
    free = axes[:, weights < 0.5]
    right = free.T @ (gradient + hessian @ onto)
    return onto - free @ np.linalg.lstsq(free.T @ hessian @ free, right, _RANK_CUTOFF)[0]
