"""Users in front of a linear classifier, and the cheapest way across a boundary."""

from typing import Any

import numpy as np
import scipy.linalg

from gsc_cvx.problem import validation as check
from gsc_cvx.problem.cost import Geometry, NormCost, fit_cost
from gsc_cvx.problem.labels import as_signs, classes_for
from gsc_cvx.problem.model_readers import model_classes, model_inputs, read_model
from gsc_cvx.problem.names import Names, require_same_rows
from gsc_cvx.problem.validation import Array


class Scene:
    """The checked arguments that every response to a linear classifier takes."""

    def __init__(
        self,
        X: Any,
        model: Any,
        intercept: Any,
        budget: Any,
        cost: NormCost | Geometry | None,
        names: Names = None,
    ) -> None:
        require_same_rows(X=X, budget=budget)
        if not isinstance(cost, Geometry):  # a problem's X is what a pipeline's last step sees
            X, names = model_inputs(model, X)
        self.X, self.names, self.classes = check.as_matrix("X", X), names, model_classes(model)
        self.users, self.columns = self.X.shape
        coef, intercept = read_model(model, intercept, names)
        self.coef, self.intercept = check.as_model(
            coef, intercept, self.columns, has_intercept=True
        )
        self.budget = check.as_row_values("budget", budget, self.users)
        check.require_rows("budget", self.budget, self.budget >= 0, "must not be negative")
        self.geometry = cost if isinstance(cost, Geometry) else fit_cost(cost, self.columns, names)
        self.scores = self.X @ self.coef + self.intercept

    def signs(self, name: str, labels: Any) -> Array:
        """−1 and +1 for labels, whose two classes the scene then knows."""
        self.classes = classes_for(name, labels, self.classes)
        return as_signs(name, labels, self.users, self.classes)


def best_moves(geometry: Geometry, coefs: Array) -> Array:
    """For each row of weights, the move of cost 1 that raises its score most; zero if none does."""
    moves = np.zeros(coefs.shape)
    if not len(geometry.movable):
        return moves
    plain = plain_coefs(geometry, coefs)[:, : len(geometry.movable)]
    if geometry.p == 2:
        lengths = np.hypot.reduce(plain, axis=1, keepdims=True, initial=0.0)
        steps = plain / np.where(lengths, lengths, 1)
    elif geometry.p == 1:
        strongest = np.abs(plain).argmax(axis=1, keepdims=True)
        steps = np.sign(plain) * (np.arange(plain.shape[1]) == strongest)
    else:
        steps = np.sign(plain)
    moves[:, geometry.movable] = _divide(steps, geometry.factor, trans="T")
    return moves


def plain_coefs(geometry: Geometry, coefs: Array) -> Array:
    """`Geometry.plain_coef` for each row."""
    movable = _divide(coefs[:, geometry.movable], geometry.factor, trans="N")
    return np.hstack([movable, coefs[:, geometry.immutable]])


def rounding_allowance(magnitudes: Array, columns: int) -> Array:
    """How far past a boundary a score must be aimed, given the sum of its terms' sizes.

    It covers the rounding of the score, of the move, and of the score of the moved point.
    """
    return 4 * (columns + 2) * np.finfo(float).eps * magnitudes


def _divide(rows: Array, factor: Array, trans: str) -> Array:
    if factor.ndim == 1:
        return rows / factor
    return scipy.linalg.solve_triangular(factor, rows.T, lower=True, trans=trans).T
