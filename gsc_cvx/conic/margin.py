"""Algorithms 1 and 2 of Levanon and Rosenfeld as cone programs.

Both write t for ‖w‖ and relax ‖w‖ = t to ‖w‖ ≤ t, since DCP refuses the norm wherever a user's
move helps them. The program's optimum is a classifier only if it ends with ‖w‖ = t.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from gsc_cvx.conic.run import run_solver
from gsc_cvx.control.limits import Control
from gsc_cvx.problem import (
    HardMarginProblem,
    SoftMarginProblem,
    StandardForm,
    standard_form,
)
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array


@dataclass(frozen=True, eq=False)
class MarginForm:
    """A cvxpy problem, with the expressions needed to read it or to add constraints to it.

    Attributes:
        program: The relaxation. Its value bounds the true optimum.
        coef: The weights w.
        intercept: The intercept b.
        reach: t, which stands for the norm of the movable weights.
        rows: The constraint with one entry for each user; its dual value is α.
    """

    program: cp.Problem
    coef: cp.Expression
    intercept: cp.Expression
    reach: cp.Expression
    rows: cp.Constraint


def hard_margin_form(problem: HardMarginProblem) -> MarginForm:
    """Algorithm 1: maximise the least s-margin over weights of norm at most 1."""
    return _hard_form(standard_form(check.require_kind("problem", problem, HardMarginProblem)))


def _hard_form(form: StandardForm) -> MarginForm:
    model, margin = _Model(form), cp.Variable(name="margin")
    rows = model.margins >= margin
    constraints = [rows, *model.cone, cp.norm(model.regularised) <= 1]
    program = cp.Problem(cp.Maximize(model.unit * margin), constraints)
    coef, intercept, reach = (model.unit * part for part in model.parts)
    return MarginForm(program, coef, intercept, reach, rows)


def soft_margin_form(problem: SoftMarginProblem) -> MarginForm:
    """Algorithm 2: minimise λt² plus the mean s-hinge."""
    return _soft_form(standard_form(check.require_kind("problem", problem, SoftMarginProblem)))


def _soft_form(form: StandardForm) -> MarginForm:
    # Rows of no weight stay in place, but as zeros, lest an outlier among them upset the solver.
    model = _Model(form, counted=form.weights > 0)
    hinge = cp.Variable(len(form.labels), nonneg=True, name="hinge")
    rows = hinge >= 1 - model.margins
    penalty = form.lam / model.unit**2 * cp.sum_squares(model.regularised)
    program = cp.Problem(cp.Minimize(penalty + form.weights @ hinge), [rows, *model.cone])
    return MarginForm(program, *model.parts, rows)


def solve_relaxation(
    form: StandardForm, solver: str, control: Control
) -> tuple[Array, float, Array]:
    """w, t and α from the named solver; all zero if it fails."""
    conic = _hard_form(form) if form.is_hard else _soft_form(form)
    if not run_solver(conic.program, solver, control):
        return np.zeros(form.features), 0.0, np.zeros(len(form.labels))
    parts = (conic.coef.value, conic.reach.value, conic.rows.dual_value)
    coef, reach, alpha = (np.nan_to_num(np.asarray(part, dtype=float)) for part in parts)
    if form.is_hard and alpha.sum() > 0:
        alpha = alpha / alpha.sum()
    return coef, float(reach), alpha


class _Model:
    """Variables for data that is centred and divided by one common `unit`, as solvers need."""

    def __init__(self, form: StandardForm, counted: Array | bool = True) -> None:
        geometry, centred = form.geometry, form.centred
        movable, columns = len(geometry.movable), form.features
        self.unit = form.unit
        weights, reach = cp.Variable(columns, name="weights"), cp.Variable(name="t", nonneg=True)
        offset = cp.Variable(name="offset") if form.has_intercept else cp.Constant(0.0)
        signs = form.labels * counted
        rows = sp.diags_array(signs / self.unit) @ geometry.plain_features(centred.whole())
        self.margins = rows @ weights + signs * offset + form.shifts * counted / self.unit * reach
        order: int | str = "inf" if geometry.q == np.inf else int(geometry.q)
        self.cone = [cp.norm(weights[:movable], order) <= reach] if movable else []
        self.regularised = cp.hstack([reach, weights[movable:]]) if movable < columns else reach
        coef = geometry.to_user_matrix() @ weights / self.unit
        self.parts = (coef, offset - centred.centre @ coef, reach / self.unit)
