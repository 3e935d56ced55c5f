"""Newton's method on the rows at their kinks, which finds the last digits of a classifier.

A gap of 1e-10 pins the weights down only to about its square root.
"""

from dataclasses import replace

import numpy as np

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.costs import has_cone
from gsc_cvx.margin.heuristics.incumbent import Incumbent
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.problem import StandardForm

_MOST_FEATURES, _MOST_KINKS = 200, 2000
_STEPS = 3
_AT_KINK = 1e-6
_RANK_CUTOFF = 1e-10
_ROUNDING = 1e-13  # relative to the value


def polished(form: StandardForm, attempt: Attempt) -> Attempt:
    """`attempt` with its model refined, where that is cheap and makes it no worse."""
    model, has_norm = (attempt.coef, attempt.intercept), form.cost.dual_norm(attempt.coef) > 0
    if form.is_worst or not (form.features <= _MOST_FEATURES and has_norm and has_cone(form.cost)):
        return attempt
    scaling, best = Scaling(form), Incumbent(form)
    program, x = scaling.program, scaling.point(*model)
    before = scaling.value(form.objective(*model, form.margins(*model)))
    if scaling.is_hard:
        x *= np.sqrt(-2 * before) / scaling.scale
        x[-1] = program.times(x)[: program.users].min()
    residuals = program.residuals(x)
    is_hinge = True if program.losses is None else program.losses == 0
    kinks = np.flatnonzero(is_hinge & (np.abs(residuals) <= _AT_KINK))
    if len(kinks) > _MOST_KINKS or not before:
        return attempt
    at_caps = np.where(is_hinge & (residuals > _AT_KINK), program.caps, 0.0)
    linear = program.linear - program.combine(at_caps)
    for _ in range(_STEPS):
        x = x + _newton_step(program, kinks, linear, x)
    coef = np.where((attempt.coef == 0) & bool(form.terms), 0.0, scaling.coef(x))
    best.offer(coef, x[program.b] if form.has_intercept else 0.0)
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
    if program.smooth_rows:
        residuals = program.residuals(x)
        gradient -= program.combine(program.slopes(residuals))
        hessian += program.gram(program.curvatures(residuals))
    across = np.eye(movable) - np.outer(normal[:movable], normal[:movable])
    hessian[:movable, :movable] -= gradient @ inverse[:, -1] / length * across
    weights, axes = np.linalg.eigh(inverse @ constraints)
    free = axes[:, weights < 0.5]
    right = free.T @ (gradient + hessian @ onto)
    return onto - free @ np.linalg.lstsq(free.T @ hessian @ free, right, _RANK_CUTOFF)[0]
