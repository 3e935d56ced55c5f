"""Algorithms 1 and 2 of Levanon and Rosenfeld as cone programs.

Both write t for ‖w‖ and relax ‖w‖ = t to ‖w‖ ≤ t, since DCP refuses the norm wherever a user's
move helps them. The program's optimum is a classifier only if it ends with ‖w‖ = t. Other costs
relax their own convex functions of w in the same way.
"""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from gsc_cvx.conic.run import run_solver
from gsc_cvx.control.limits import Control
from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem, StandardForm, standard_form
from gsc_cvx.problem.losses import Loss

_LEAST_CELL = 1e-9  # of the largest; a smaller one is what centring left of a zero


@dataclass(frozen=True, eq=False)
class MarginForm:
    """A cvxpy problem, with the expressions needed to read it or to add constraints to it.

    Attributes:
        program: The relaxation. Its value bounds the true optimum.
        coef: The weights w.
        intercept: The intercept b.
        reach: t, which stands for the norm of the movable weights. Under a `BoxCost` it stands
            for their absolute values, and under a `QuadraticCost` for the square of their norm.
        rows: The constraint with one entry for each user and budget; its dual value is α.
        terms: Those of the penalty and of the problem's own constraints; their duals continue α.
        budgets: Under `Budgets.worst_of`, the constraint that keeps each budget's mean loss below
            the largest. Its dual value holds the budgets' shares.
    """

    program: cp.Problem
    coef: cp.Expression
    intercept: cp.Expression
    reach: cp.Expression
    rows: cp.Constraint
    terms: tuple[cp.Constraint, ...] = ()
    budgets: cp.Constraint | None = None


def hard_margin_form(problem: HardMarginProblem) -> MarginForm:
    """Algorithm 1: maximise the least s-margin over weights of norm at most 1.

    Args:
        problem: The hard-margin problem to write for cvxpy.
    """
    form = standard_form(check.require_kind("problem", problem, HardMarginProblem))
    return _hard_form(form.in_memory("a cvxpy form"))


def soft_margin_form(problem: SoftMarginProblem) -> MarginForm:
    """Algorithm 2: minimise λt², plus the mean loss of the s-margins and the penalty.

    Args:
        problem: The soft-margin problem to write for cvxpy.
    """
    form = standard_form(check.require_kind("problem", problem, SoftMarginProblem))
    return _soft_form(form.in_memory("a cvxpy form"))


def solve_relaxation(
    form: StandardForm, solver: str, control: Control
) -> tuple[Array, Array, Array, Array]:
    """w, t, α and any shares of the budgets, from the named solver; all zero if it fails."""
    conic = _hard_form(form) if form.is_hard else _soft_form(form)
    is_solved = run_solver(conic.program, solver, control)

    def read(value: Any, shape: tuple[int, ...]) -> Array:
        return np.nan_to_num(np.full(shape, value if is_solved else 0, float))

    duals = [read(rows.dual_value, rows.shape) for rows in (conic.rows, *conic.terms)]
    mass = duals[0].sum() if form.is_hard and duals[0].sum() > 0 else 1.0
    coef, reach = (read(part.value, part.shape) for part in (conic.coef, conic.reach))
    shares = np.empty(0)
    if conic.budgets is not None:
        shares = np.maximum(read(conic.budgets.dual_value, conic.budgets.shape), 0)
    return coef, reach, np.concatenate(duals) / mass, shares


def _hard_form(form: StandardForm) -> MarginForm:
    model, margin = _Model(form), cp.Variable(name="margin")
    rows = model.margins >= margin
    terms = tuple(residuals <= 0 for residuals in model.residuals)
    constraints = [rows, *terms, *model.cone, model.regulariser <= 1]
    program = cp.Problem(cp.Maximize(model.unit * margin), constraints)
    coef, intercept, reach = (model.unit * part for part in model.parts)
    return MarginForm(program, coef, intercept, reach, rows, terms)


def _soft_form(form: StandardForm) -> MarginForm:
    model = _Model(form)
    losses, rows = _epigraph(form.loss, form.loss.level - model.margins)
    if form.is_worst:
        by_budget = cp.reshape(cp.multiply(form.weights, losses), (form.repeats, -1), order="C")
        cost = cp.Variable(name="worst")
        budgets = form.repeats * cp.sum(by_budget, axis=1) <= cost
        own = [budgets]
    else:
        cost, budgets, own = form.weights @ losses, None, []
    terms = []
    for term, residuals in zip(form.terms, model.residuals, strict=True):
        if term.weight == np.inf:
            terms.append(residuals <= 0)
        else:
            losses, tie = _epigraph(term.loss, residuals)
            cost += term.weight * cp.sum(losses)
            terms.append(tie)
    if form.lam:
        cost = form.lam / model.unit**2 * model.regulariser + cost
    program = cp.Problem(cp.Minimize(cost), [rows, *terms, *own, *model.cone])
    return MarginForm(program, *model.parts, rows, tuple(terms), budgets)


def _epigraph(loss: Loss, residuals: cp.Expression) -> tuple[cp.Expression, cp.Constraint]:
    """Each ψ(rᵢ) in a new variable, and the constraint that ties those to r, whose dual is α."""
    # Where ψ is 0 below 0, the variable need not go there, and cvxpy then knows its sign.
    slack = cp.Variable(residuals.size, nonneg=loss.has_margin, name=loss.name)
    return loss.expression(slack), slack >= residuals


def _units(form: StandardForm, features: Matrix) -> tuple[float, Array]:
    """The movable columns' common unit, and its ratio to each column's own. All are powers of two.

    A column's size is the geometric mean of its nonzero cells, which one huge cell hardly moves.
    """
    cells = abs(sp.csc_array(features))
    counts, movable = np.diff(cells.indptr), len(form.cost.movable)
    cells.data = np.log(np.maximum(cells.data, _LEAST_CELL * cells.data.max(initial=0)))
    sizes = np.exp(cells.sum(axis=0) / np.maximum(counts, 1)) * (counts > 0)
    common = np.sqrt(np.mean(sizes[: movable or None] ** 2)) + form.largest_shift or 1.0
    own = np.where(sizes > 0, np.maximum(sizes, np.sqrt(form.lam)), common)
    own[:movable] = common
    exponent = np.frexp(common)[1]
    return float(2.0**exponent), np.ldexp(1.0, exponent - np.frexp(own)[1])


class _Model:
    """Variables for data that is centred and in units of its typical cells, as solvers need."""

    def __init__(self, form: StandardForm) -> None:
        cost, centred, users = form.cost, form.centred, form.X.shape[0]
        movable, features = len(cost.movable), cost.plain_features(centred.whole())
        self.unit, stretches = _units(form, features)
        weights = cp.multiply(stretches, cp.Variable(form.features, name="weights"))
        offset = cp.Variable(name="offset") if form.has_intercept else cp.Constant(0.0)
        # Rows of no weight stay in place, but as zeros, lest an outlier upset the solver.
        counted = form.weights > 0
        signs = (form.labels * counted)[:users]
        rows = sp.diags_array(signs / self.unit) @ features
        scores = cp.hstack([rows @ weights + signs * offset] * form.repeats)
        relaxed = cost.relaxation(weights[:movable] if movable else None, self.unit)
        self.margins = scores + (form.shift_matrix * counted[:, None]) @ relaxed.phi
        self.cone, self.regulariser = relaxed.constraints, relaxed.square
        if movable < form.features:
            self.regulariser += cp.sum_squares(weights[movable:])
        coef = cost.to_user_matrix() @ weights / self.unit
        intercept = offset - centred.centre @ coef
        self.parts = (coef, intercept, relaxed.reach)
        point = cp.hstack([coef, intercept, relaxed.norm])
        self.residuals = [terms.levels - terms.matrix @ point for terms in form.terms]
