"""The strategic SVM, hard and soft."""

from typing import Any

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.cost import Geometry, NormCost, fit_cost
from gsc_cvx.problem.data.centred import CentredRows
from gsc_cvx.problem.form import StandardForm
from gsc_cvx.problem.immutable import ImmutableProblem
from gsc_cvx.problem.labels import SIGNS, Classes, as_signs, two_classes
from gsc_cvx.problem.model_readers import checked_model
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.problem.validation import Array, Matrix


class MarginProblem(ImmutableProblem):
    """What the hard and soft problems share: users, their wishes and how far they can move."""

    X: Matrix
    y: Array
    z: Array
    classes: Classes = SIGNS  # the caller's labels for −1 and +1
    budget: Array
    cost: NormCost
    fit_intercept: bool
    feature_names: tuple[str, ...] | None
    _geometry: Geometry

    def __init__(
        self,
        X: Any,
        y: Any,
        z: Any,
        *,
        budget: Any = 2.0,
        cost: NormCost | None = None,
        fit_intercept: bool = True,
    ) -> None:
        require_same_rows(X=X, y=y, z=z, budget=budget)
        names = check.column_names(X)
        X = check.as_matrix("X", X)
        rows = X.shape[0]
        classes = two_classes("y", y)
        y = as_signs("y", y, rows, classes)
        if (y == y[0]).all():
            raise InvalidInput(f"y has one class: every row is {y[0]:+g}; it needs -1 and +1")
        self._set(
            X=X,
            y=y,
            z=as_signs("z", z, rows, classes),
            classes=classes,
            budget=_as_budget(budget, rows),
            cost=NormCost() if cost is None else cost,
            fit_intercept=bool(fit_intercept),
            feature_names=names,
        )
        self._derive()

    def _derive(self) -> None:
        self._set(_geometry=fit_cost(self.cost, self.X.shape[1], self.feature_names))

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """A classifier's s-margin, whatever its scale, or its regularised mean s-hinge."""
        form, (coef, intercept) = standard_form(self), checked_model(self, coef, intercept)
        if form.is_hard and not coef.any():
            raise InvalidInput("coef is zero, and a classifier with no direction has no margin")
        return form.objective(coef, form.margins(coef, intercept))

    def _model(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        return check.as_model(coef, intercept, self.X.shape[1], self.fit_intercept)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.X.shape[0]} rows, {self.X.shape[1]} features>"


class HardMarginProblem(MarginProblem):
    """Maximise the s-margin minᵢ yᵢ(w·xᵢ + b + zᵢρᵢ‖w‖) / ‖w‖.

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
            An array of doubles is not copied: each call reads it as it then stands.
        y: The true labels: any two values. The greater becomes +1, and `classes` keeps both.
        z: The label that each user wants, in y's values, or one value for all.
        budget: ρ, the most that a user spends on moving: one number, or one per row.
        cost: The cost of moving; Euclidean distance by default.
        fit_intercept: Whether b is free or zero.
    """


class SoftMarginProblem(MarginProblem):
    """Minimise λ‖w‖² plus the mean s-hinge max(0, 1 − yᵢ(w·xᵢ + b + zᵢρᵢ‖w‖)).

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
            An array of doubles is not copied: each call reads it as it then stands.
        y: The true labels: any two values. The greater becomes +1, and `classes` keeps both.
        z: The label that each user wants, in y's values, or one value for all.
        lam: λ, the weight of the regulariser.
        budget: ρ, the most that a user spends on moving: one number, or one per row.
        cost: The cost of moving; Euclidean distance by default.
        fit_intercept: Whether b is free or zero. It is never regularised.
        sample_weight: The weights of the mean; only their ratios matter.
    """

    lam: float
    sample_weight: Array

    def __init__(
        self,
        X: Any,
        y: Any,
        z: Any,
        *,
        lam: float = 0.01,
        budget: Any = 2.0,
        cost: NormCost | None = None,
        fit_intercept: bool = True,
        sample_weight: Any = None,
    ) -> None:
        require_same_rows(X=X, y=y, sample_weight=sample_weight)
        super().__init__(X, y, z, budget=budget, cost=cost, fit_intercept=fit_intercept)
        weights = check.as_weights(sample_weight, len(self.y))
        for label in (-1, 1):
            if not (weights * (self.y == label)).any():
                raise InvalidInput(
                    f"sample_weight leaves one class: it is zero in every row where y is {label:+}"
                )
        self._set(lam=check.as_positive("lam", lam), sample_weight=weights)


def standard_form(problem: MarginProblem) -> StandardForm:
    """The problem as rows, on its data as that stands now."""
    if isinstance(problem, SoftMarginProblem):
        lam, weights = problem.lam, problem.sample_weight / problem.sample_weight.sum()
    else:
        lam, weights = 0.0, np.broadcast_to(np.inf, len(problem.y))
    return StandardForm(
        X=problem.X,
        centred=CentredRows(problem.X, may_shift=problem.fit_intercept, counted=weights > 0),
        labels=problem.y,
        shifts=shifts(problem, problem.budget),
        weights=check.read_only(weights),
        lam=lam,
        geometry=problem._geometry,
        has_intercept=problem.fit_intercept,
        is_hard=isinstance(problem, HardMarginProblem),
        feature_names=problem.feature_names,
    )


def shifts(problem: MarginProblem, budget: Any) -> Array:
    """The c of the standard form, if the problem's users had this budget."""
    can_move = len(problem._geometry.movable) > 0
    return check.read_only(problem.y * problem.z * _as_budget(budget, len(problem.y)) * can_move)


def _as_budget(budget: Any, rows: int) -> Array:
    budget = check.as_row_values("budget", budget, rows)
    check.require_rows("budget", budget, budget >= 0, "must not be negative")
    return budget
