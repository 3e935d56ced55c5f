"""The strategic SVM, hard and soft."""

import copy
import math
from functools import cached_property
from typing import Any, Self

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.cost import Geometry, NormCost, fit_cost
from gsc_cvx.problem.data.centred import CentredRows
from gsc_cvx.problem.immutable import Immutable
from gsc_cvx.problem.validation import Array, Matrix


class MarginProblem(Immutable):
    """What the hard and soft problems share: users, their wishes and how far they can move."""

    X: Matrix
    y: Array
    z: Array
    budget: Array
    cost: NormCost
    fit_intercept: bool
    feature_names: tuple[str, ...] | None
    _geometry: Geometry
    _push: Array  # c = y·z·budget: what a user's own move adds to their margin, per unit of t
    _largest_push: float  # max|c|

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
        names = check.column_names(X)
        X = check.as_matrix("X", X)
        rows, columns = X.shape
        y = check.as_signs("y", y, rows)
        if (y == y[0]).all():
            raise InvalidInput(f"y has one class: every row is {y[0]:+g}; it needs -1 and +1")
        self._set(
            X=X,
            y=y,
            z=check.as_signs("z", z, rows),
            cost=cost or NormCost(),
            fit_intercept=bool(fit_intercept),
            feature_names=names,
            _geometry=fit_cost(cost, columns, names),
        )
        self._set_budget(budget)

    def _set_budget(self, budget: Any) -> None:
        budget = check.as_row_values("budget", budget, len(self.y))
        check.require_rows("budget", budget, budget >= 0, "must not be negative")
        can_move = len(self._geometry.movable) > 0
        push = check.read_only(self.y * self.z * budget * can_move)
        self._set(budget=budget, _push=push, _largest_push=float(budget.max() * can_move))

    def _twin(self) -> Self:
        """A copy that shares the data, and what has been computed from the data alone."""
        twin = copy.copy(self)
        twin._set(_centred=self._centred)
        return twin

    def _with_budget(self, budget: Any) -> Self:
        twin = self._twin()
        twin._set_budget(budget)
        return twin

    @cached_property
    def _centred(self) -> CentredRows:
        return CentredRows(self.X, may_shift=self.fit_intercept)

    @property
    def _unit(self) -> float:
        """A power of two about the size of a centred feature or a move, to divide by."""
        sizes = self._geometry.plain_sizes(self._centred.radius)
        return 2.0 ** math.frexp(math.sqrt(np.mean(sizes**2)) + self._largest_push)[1]

    def _model(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        coef = check.as_vector("coef", coef, self.X.shape[1], per="column of X")
        intercept = check.as_number("intercept", intercept)
        if intercept and not self.fit_intercept:
            raise InvalidInput(f"intercept is {intercept:g}, but the problem has no intercept")
        return coef, intercept

    def _margins(self, coef: Array, intercept: float, products: Array | None = None) -> Array:
        """yᵢ(w·xᵢ + b) + cᵢt: positive for users who are labelled rightly after moving.

        `products` saves a pass over the data for a caller that has `_centred.times(coef)`.
        """
        products = self._centred.times(coef) if products is None else products
        scores = products + self._centred.score_at_centre(coef, intercept)
        return self.y * scores + self._push * self._geometry.reach(coef)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.X.shape[0]} rows, {self.X.shape[1]} features>"


class HardMarginProblem(MarginProblem):
    """Maximise the s-margin minᵢ yᵢ(w·xᵢ + b + zᵢρᵢ‖w‖) / ‖w‖.

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
            An array of doubles is not copied, so do not change it afterwards.
        y: The true labels, −1 or +1.
        z: The label that each user wants, −1 or +1, or one value for all.
        budget: ρ, the most that a user spends on moving: one number, or one per row.
        cost: The cost of moving; Euclidean distance by default.
        fit_intercept: Whether b is free or zero.
    """

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """The s-margin of a classifier, which does not depend on its scale."""
        coef, intercept = self._model(coef, intercept)
        if not coef.any():
            raise InvalidInput("coef is zero, and a classifier with no direction has no margin")
        return float(self._margins(coef, intercept).min() / self._geometry.size(coef))


class SoftMarginProblem(MarginProblem):
    """Minimise λ‖w‖² plus the mean s-hinge max(0, 1 − yᵢ(w·xᵢ + b + zᵢρᵢ‖w‖)).

    Args:
        X: The users' features before they move: an array, a data frame or a sparse matrix.
            An array of doubles is not copied, so do not change it afterwards.
        y: The true labels, −1 or +1.
        z: The label that each user wants, −1 or +1, or one value for all.
        lam: λ, the weight of the regulariser.
        budget: ρ, the most that a user spends on moving: one number, or one per row.
        cost: The cost of moving; Euclidean distance by default.
        fit_intercept: Whether b is free or zero. It is never regularised.
        sample_weight: The weights of the mean; only their ratios matter.
    """

    lam: float
    sample_weight: Array
    _caps: Array  # C: the weights, scaled to sum to 1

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
        super().__init__(X, y, z, budget=budget, cost=cost, fit_intercept=fit_intercept)
        weights = check.as_weights(sample_weight, len(self.y))
        for label in (-1, 1):
            if not (weights * (self.y == label)).any():
                raise InvalidInput(
                    f"sample_weight leaves one class: it is zero in every row where y is {label:+}"
                )
        self._set(
            lam=check.as_positive("lam", lam),
            sample_weight=weights,
            _caps=check.read_only(weights / weights.sum()),
        )

    @cached_property
    def _centred(self) -> CentredRows:
        return CentredRows(self.X, may_shift=self.fit_intercept, counted=self._caps > 0)

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """The regularised mean s-hinge of a classifier."""
        coef, intercept = self._model(coef, intercept)
        return self._loss(coef, self._margins(coef, intercept))

    def _with_lam(self, lam: Any) -> Self:
        twin = self._twin()
        twin._set(lam=check.as_positive("lam", lam))
        return twin

    def _loss(self, coef: Array, margins: Array) -> float:
        hinge = self._caps @ np.maximum(1 - margins, 0)
        return float(self.lam * self._geometry.size(coef) ** 2 + hinge)
