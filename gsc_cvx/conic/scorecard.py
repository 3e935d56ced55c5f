"""A scorecard's problem as a cone program: relaxed over its options, or under one choice."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import ScorecardProblem
from gsc_cvx.problem import scorecard_form as standard_form
from gsc_cvx.problem.names import column_index
from gsc_cvx.problem.scorecard.form import Column, ScorecardForm


@dataclass(frozen=True, eq=False)
class CardForm:
    """A scorecard's cvxpy problem, with the expressions needed to read it or to add constraints.

    Attributes:
        program: The relaxation. Its value bounds the optimum from below, and is the optimum once
            every column has one direction and every self-declared column its best category.
        coef: The weights, in the order of a `Result`'s.
        intercept: The intercept.
        margins: Each user's label times their best score, for one budget after another.
    """

    program: cp.Problem
    coef: cp.Expression
    intercept: cp.Expression
    margins: cp.Expression


def scorecard_form(problem: ScorecardProblem, best: Mapping[Any, str] | None = None) -> CardForm:
    """The convex relaxation, in which a column may use rising and falling steps at once.

    Such a column pays λ(‖rising‖ + ‖falling‖)². To fix its direction, give the problem
    `directions`.

    Args:
        problem: A scorecard's problem.
        best: A mapping from self-declared columns to the category that must have the weight 0.
            Without it, the weights of such a column only have their sign.
    """
    form = standard_form(check.require_kind("problem", problem, ScorecardProblem))
    intercept = cp.Variable(name="intercept")
    parts = [_ColumnPart(form, column) for column in form.columns if column.bins.weight_count]
    coef = cp.hstack([part.weights for part in parts])
    rules = [rule for part in parts for rule in part.rules]
    for key, category in (best or {}).items():
        column = form.columns[column_index("best", key, len(form.columns), problem.feature_names)]
        if not column.can_switch or category not in column.bins.labels():
            raise InvalidInput(f"nobody can switch the column {column.title} to {category!r}")
        scoring = column.score_matrix[column.bins.labels().index(category)]
        rules.append(scoring @ coef[column.weights] == 0)
    labels = np.tile(form.labels, len(form.scenarios))
    margins = cp.multiply(labels, intercept + sum(part.scores for part in parts))
    weights = np.outer([share for share, _ in form.scenarios], form.row_weights).ravel()
    objective = weights @ form.loss.expression(form.loss.level - margins)
    objective += sum(part.penalty for part in parts)
    return CardForm(cp.Problem(cp.Minimize(objective), rules), coef, intercept, margins)


class _ColumnPart:
    """One column's variables, with a copy of its weights for each allowed direction."""

    def __init__(self, form: ScorecardForm, column: Column) -> None:
        count, steps = column.bins.weight_count, column.steps.stop - column.steps.start
        copies = {direction: cp.Variable(count) for direction in column.directions or (1,)}
        first, *others = copies.values()
        self.weights = sum(others, start=first)
        self.scores = sum(_rows(form, column, sign) @ copy for sign, copy in copies.items())
        self.rules: list[cp.Constraint] = []
        square = cp.sum_squares(first)
        if column.can_switch:
            self.rules.append(form.wanted * first <= 0)
        if column.directions and steps:
            self.rules += [sign * copy[:steps] >= 0 for sign, copy in copies.items()]
            square = cp.square(sum(cp.norm(copy[:steps]) for copy in copies.values()))
            square += cp.sum_squares(first[steps:]) if steps < count else 0
        if steps < count:  # special and empty cells cannot move, so they have one weight
            self.rules += [copy[steps:] == 0 for copy in others]
        self.penalty = form.lam * square + form.lasso * sum(map(cp.norm1, copies.values()))


def _rows(form: ScorecardForm, column: Column, direction: int) -> Array:
    """For each budget and user, the weights that count once the user has moved."""
    # The negative bin numbers pick rows of zeros.
    table = sp.csr_array(np.pad(column.score_matrix, ((0, 2), (0, 0))))
    numbers = [column.bin_numbers(direction, form.wishes, budget) for _, budget in form.scenarios]
    return table[np.concatenate(numbers)]
