"""Algorithms 1 and 2 of Levanon and Rosenfeld as cone programs.

Both write t for ‖w‖ and relax ‖w‖ = t to ‖w‖ ≤ t, since DCP refuses the norm wherever a user's
move helps them. The program's optimum is a classifier only if it ends with ‖w‖ = t. Under a box
cost, t is a vector that stands for |w| in the same way, entry by entry.
"""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from gsc_cvx.conic.run import run_solver
from gsc_cvx.control.limits import Control
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem, StandardForm, standard_form
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.losses import HINGE, LOGISTIC, SQUARED_HINGE, Loss
from gsc_cvx.problem.validation import Array

_ATOMS = {SQUARED_HINGE: cp.square, LOGISTIC: cp.logistic}


@dataclass(frozen=True, eq=False)
class MarginForm:
    """A cvxpy problem, with the expressions needed to read it or to add constraints to it.

    Attributes:
        program: The relaxation. Its value bounds the true optimum.
        coef: The weights w.
        intercept: The intercept b.
        reach: t, which stands for the norm of the movable weights, or under a `BoxCost` for
            their absolute values.
        rows: The constraint with one entry for each user and budget; its dual value is α.
        terms: Those of the penalty and of the problem's own constraints; their duals continue α.
    """

    program: cp.Problem
    coef: cp.Expression
    intercept: cp.Expression
    reach: cp.Expression
    rows: cp.Constraint
    terms: tuple[cp.Constraint, ...] = ()


def hard_margin_form(problem: HardMarginProblem) -> MarginForm:
    """Algorithm 1: maximise the least s-margin over weights of norm at most 1."""
    form = standard_form(check.require_kind("problem", problem, HardMarginProblem))
    return _hard_form(form.in_memory("a cvxpy form"))


def soft_margin_form(problem: SoftMarginProblem) -> MarginForm:
    """Algorithm 2: minimise λt², plus the mean loss of the s-margins and the penalty."""
    form = standard_form(check.require_kind("problem", problem, SoftMarginProblem))
    return _soft_form(form.in_memory("a cvxpy form"))


def solve_relaxation(form: StandardForm, solver: str, control: Control) -> tuple[Array, Any, Array]:
    """w, t and α, for the users and then the terms, from the named solver; zero if it fails."""
    conic = _hard_form(form) if form.is_hard else _soft_form(form)
    is_solved = run_solver(conic.program, solver, control)

    def read(value: Any, shape: tuple[int, ...]) -> Array:
        return np.nan_to_num(np.full(shape, value if is_solved else 0, float))

    duals = [read(rows.dual_value, rows.shape) for rows in (conic.rows, *conic.terms)]
    mass = duals[0].sum() if form.is_hard and duals[0].sum() > 0 else 1.0
    coef, reach = (read(part.value, part.shape) for part in (conic.coef, conic.reach))
    return coef, reach, np.concatenate(duals) / mass


def _hard_form(form: StandardForm) -> MarginForm:
    model, margin = _Model(form), cp.Variable(name="margin")
    rows = model.margins >= margin
    terms = tuple(residuals <= 0 for residuals in model.residuals)
    constraints = [rows, *terms, *model.cone, cp.norm(model.regularised) <= 1]
    program = cp.Problem(cp.Maximize(model.unit * margin), constraints)
    coef, intercept, reach = (model.unit * part for part in model.parts)
    return MarginForm(program, coef, intercept, reach, rows, terms)


def _soft_form(form: StandardForm) -> MarginForm:
    model = _Model(form)
    cost, rows = _epigraph(form.loss, form.weights, form.loss.level - model.margins)
    pairs = [
        _epigraph(terms.loss, np.full(residuals.size, terms.weight), residuals)
        for terms, residuals in zip(form.terms, model.residuals, strict=True)
    ]
    if form.lam:
        cost = form.lam / model.unit**2 * cp.sum_squares(model.regularised) + cost
    objective, terms = sum((part for part, _ in pairs), cost), tuple(rows for _, rows in pairs)
    program = cp.Problem(cp.Minimize(objective), [rows, *terms, *model.cone])
    return MarginForm(program, *model.parts, rows, terms)


def _epigraph(
    loss: Loss, weights: Array, residuals: cp.Expression
) -> tuple[cp.Expression, cp.Constraint]:
    """Σ Cᵢψ(rᵢ) in new variables, and the constraint that ties them to r, whose dual is α."""
    if np.isinf(weights).all():
        return cp.Constant(0.0), residuals <= 0
    slack = cp.Variable(residuals.size, nonneg=loss is HINGE, name=loss.name)
    return weights @ (slack if loss is HINGE else _ATOMS[loss](slack)), slack >= residuals


class _Model:
    """Variables for data that is centred and divided by one common `unit`, as solvers need."""

    def __init__(self, form: StandardForm) -> None:
        geometry, centred, users = form.geometry, form.centred, form.X.shape[0]
        movable, self.unit = len(geometry.movable), form.unit
        weights = cp.Variable(form.features, name="weights")
        offset = cp.Variable(name="offset") if form.has_intercept else cp.Constant(0.0)
        # Rows of no weight stay in place, but as zeros, lest an outlier upset the solver.
        counted = form.weights > 0
        signs = (form.labels * counted)[:users]
        rows = sp.diags_array(signs / self.unit) @ geometry.plain_features(centred.whole())
        scores = cp.hstack([rows @ weights + signs * offset] * form.repeats)
        norm: cp.Expression
        if form.box_shifts is None:
            reach = norm = cp.Variable(name="t", nonneg=True)
            gains = form.shifts * counted / self.unit * reach
            order: int | str = "inf" if geometry.q == np.inf else int(geometry.q)
            self.cone = [cp.norm(weights[:movable], order) <= reach] if movable else []
        else:
            reach, norm = cp.Variable(movable, name="t"), cp.Constant(0.0)  # no term reads the norm
            parts = cp.hstack([reach + weights[:movable], reach - weights[:movable]]) / 2
            gains = form.box_shifts * counted[:, None] / self.unit @ parts
            self.cone = [parts >= 0]
        self.margins = scores + gains
        has_immutable = movable < form.features
        self.regularised = cp.hstack([reach, weights[movable:]]) if has_immutable else reach
        coef = geometry.to_user_matrix() @ weights / self.unit
        intercept = offset - centred.centre @ coef
        self.parts = (coef, intercept, reach / self.unit)
        point = cp.hstack([coef, intercept, norm / self.unit])
        self.residuals = [terms.levels - terms.matrix @ point for terms in form.terms]
