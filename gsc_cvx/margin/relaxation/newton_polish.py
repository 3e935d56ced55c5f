"""The last digits of a soft-margin classifier under any loss, penalty and constraints.

Sequential quadratic programming in x = (w, b, t), with the active rows and t = ‖w‖ as equations.
"""

import math
from dataclasses import replace

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.penalty import Terms
from gsc_cvx.problem.validation import Array

_MOST_ENTRIES, _MOST_KINKS = 2**18, 500
_STEPS = 3
_AT_KINK = 1e-6
_RANK_CUTOFF = 1e-10
_ROUNDING = 1e-13  # relative to the objective


def newton_polished(form: StandardForm, attempt: Attempt) -> Attempt:
    """`attempt` with its model refined, if the problem is small and that makes it no worse.

    The cost must have p = 2, and t must not be zero.
    """
    if (
        form.is_hard
        or form.box_shifts is not None
        or len(form.labels) * form.features > _MOST_ENTRIES
    ):
        return attempt
    X = np.tile(form.X.toarray() if sp.issparse(form.X) else form.X, (form.repeats, 1))
    users = np.column_stack([form.labels[:, None] * X, form.labels, form.shifts])
    levels = np.full(len(users), form.loss.level)
    terms = [replace(each, matrix=each.matrix.toarray()) for each in form.terms]
    terms.append(Terms(users, levels, form.weights, form.loss))  # type: ignore[arg-type]
    x = np.append(attempt.coef, [attempt.intercept, form.geometry.dual_norm(attempt.coef)])
    kinks = [(np.abs(each.residuals(x)) <= _AT_KINK) & (not each.loss.is_smooth) for each in terms]
    if sum(each.sum() for each in kinks) > _MOST_KINKS:
        return attempt
    # Zeros stay exact.
    free = np.append((attempt.coef != 0) | (not form.terms), [form.has_intercept, True])
    for _ in range(_STEPS):
        x[free] += _newton_step(form, terms, kinks, x, free)
        x[-1] = form.geometry.dual_norm(x[:-2])
        if not 0 < x[-1] < math.inf:
            return attempt
    coef, intercept = x[:-2], float(x[-2])
    before, after = (
        form.objective(*model, form.margins(*model))
        for model in ((attempt.coef, attempt.intercept), (coef, intercept))
    )
    if form.constraints.violation(coef, intercept) or not after <= before * (1 + _ROUNDING):
        return attempt
    return replace(attempt, coef=coef, intercept=intercept)


def _newton_step(
    form: StandardForm, terms: list[Terms], kinks: list[Array], x: Array, free: Array
) -> Array:
    plain = np.pad(form.geometry.plain_coef(np.eye(form.features)), ((0, 2), (0, 0)))
    movable, immutable = np.hsplit(plain, [len(form.geometry.movable)])
    hessian = 2 * form.lam * immutable @ immutable.T
    hessian[-1, -1] = 2 * form.lam
    gradient, metric = hessian @ x, movable @ movable.T
    equations, errors = [], []
    for each, at_kink in zip(terms, kinks, strict=True):
        residuals, weights = each.residuals(x), np.nan_to_num(each.weight, posinf=0) * ~at_kink
        gradient -= (weights * each.loss.slope(residuals)) @ each.matrix
        hessian += each.matrix.T * (weights * each.loss.curvature(residuals)) @ each.matrix
        active = at_kink & (np.asarray(each.weight) > 0)
        equations.append(each.matrix[active])
        errors.append(residuals[active])
    radial = metric @ x / x[-1]
    matrix = np.vstack([*equations, np.append(radial[:-1], -1)])[:, free]
    inverse = np.linalg.pinv(matrix, _RANK_CUTOFF)
    multiplier = -gradient[free] @ inverse[:, -1]  # of t = ‖w‖
    hessian += multiplier / x[-1] * (metric - np.outer(radial, radial))
    hessian, onto = hessian[np.ix_(free, free)], inverse @ np.concatenate([*errors, [0]])
    along = scipy.linalg.null_space(matrix, _RANK_CUTOFF)
    slope = along.T @ (gradient[free] + hessian @ onto)
    return onto - along @ np.linalg.lstsq(along.T @ hessian @ along, slope, _RANK_CUTOFF)[0]
