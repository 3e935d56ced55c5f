"""A margin problem as rows: all that the solvers read of it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from gsc_cvx.data.centred import CentredRows
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.constraints import Polyhedron
from gsc_cvx.problem.costs.base import FittedCost
from gsc_cvx.problem.losses import Loss
from gsc_cvx.problem.penalty import Penalty, Terms


@dataclass(frozen=True, eq=False)
class StandardForm:
    """The users' rows, each with the margin mᵢ = yᵢ(w·xᵢ + b) + cᵢ·φ(w), and then `terms`.

    φ and t are the cost's, and cᵢ is a row of `shift_matrix`. The soft problem minimises
    λ(t² + ‖w_I‖²) + Σ Cᵢψ(level − mᵢ) and the terms. The hard one maximises the least mᵢ subject
    to t² + ‖w_I‖² = 1.

    Under several budgets the rows of X come once for each, so row i has the features
    X[i % len(X)]. A form is made anew for each call of the public API, as the caller may have
    changed X.
    """

    problem: Any  # as it was stated, which is what the checker reads
    X: Matrix
    centred: CentredRows
    labels: Array  # y
    shift_matrix: (
        Any  # c: for each row, the coefficients of φ in its margin; an array or `Factored`
    )
    weights: Array  # C, which sums to 1; infinite in the hard problem
    loss: Loss
    lam: float  # with the ridge, where the cost `has_ridge_regulariser`
    penalty: Penalty
    constraints: Polyhedron
    terms: tuple[Terms, ...]  # the penalty and the constraints as rows
    cost: FittedCost
    has_intercept: bool
    is_hard: bool
    feature_names: tuple[str, ...] | None
    classes: tuple[Any, ...]  # the caller's labels for −1 and +1
    is_worst: bool = False  # whether only the budget with the largest mean loss counts

    @property
    def features(self) -> int:
        """The length of w."""
        return int(self.X.shape[1])

    @property
    def repeats(self) -> int:
        """How often each row of X comes."""
        return len(self.labels) // int(self.X.shape[0])

    def with_shifts(self, shift_matrix: Array) -> "StandardForm":
        """This form with another `shift_matrix`."""
        return replace(self, shift_matrix=shift_matrix)

    @cached_property
    def largest_shift(self) -> float:
        """About the length of the longest move, in plain coordinates."""
        return self.cost.largest_shift(self.shift_matrix)

    @property
    def unit(self) -> float:
        """A power of two about the size of a centred feature or a move, to divide by."""
        sizes = self.cost.plain_sizes(self.centred.radius)
        return 2.0 ** math.frexp(math.sqrt(np.mean(sizes**2)) + self.largest_shift)[1]

    def in_memory(self, purpose: str) -> "StandardForm":
        """This form, with any rows that are in Dask chunks fetched."""
        if not isinstance(self.X, ChunkedRows):
            return self
        X = self.X.fetched(purpose)
        return replace(self, X=X, centred=self.centred.of(X))

    def margins(self, coef: Array, intercept: float, products: Array | None = None) -> Array:
        """m: positive for users who are labelled rightly after moving.

        `products` saves a pass over the data for a caller that has `centred.times(coef)`.
        """
        products = self.centred.times(coef) if products is None else products
        scores = products + self.centred.score_at_centre(coef, intercept)
        return (self.labels.reshape(self.repeats, -1) * scores).ravel() + self.gains(coef)

    def gains(self, coef: Array) -> Array:
        """What each user's move adds to their margin."""
        return self.shift_matrix.dot(self.cost.phi(coef))

    def mean_losses(self, margins: Array) -> Array:
        """The users' mean loss under each of the budgets."""
        losses = self.loss.value(self.loss.level - margins).reshape(self.repeats, -1)
        return losses @ self.weights.reshape(self.repeats, -1).sum(axis=0)

    def objective(self, coef: Array, intercept: float, margins: Array) -> float:
        """The objective of a model that has these margins, whether or not it is feasible."""
        if self.is_hard:
            return float(margins.min() / self.cost.size(coef))
        total = self.lam * self.cost.size(coef) ** 2
        if self.is_worst:
            total += self.mean_losses(margins).max()
        else:
            total += self.weights @ self.loss.value(self.loss.level - margins)
        for terms in self.terms:
            if terms.weight < math.inf:
                point = np.append(coef, [intercept, self.cost.dual_norm(coef)])
                total += terms.weight * terms.loss.value(terms.residuals(point)).sum()
        return float(total)

    def size_limit(self, objective: Array) -> Array:
        """A bound on √(t² + ‖w_I‖²) among models whose penalty is at most `objective`."""
        cost, penalty = self.cost, self.penalty
        factor = cost.factor
        # t ≤ stretch·‖w‖₂, and ‖w‖₂ is at most the length.
        if factor.ndim == 2:
            inverse = scipy.linalg.solve_triangular(factor, np.eye(len(factor)), lower=True)
            stretch = np.linalg.norm(inverse) * (1 + 2 * cost.distortion)
        else:
            stretch = np.linalg.norm(np.append(1 / factor, 0), 2 if cost.q < 2 else np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            by_ridge = np.sqrt(np.divide(objective, penalty.ridge))
            length = np.fmin(by_ridge, np.divide(objective, penalty.lasso + penalty.norm))
        limit = max(float(stretch), float(len(cost.immutable) > 0)) * length
        if penalty.dual_norm and not len(cost.immutable):
            limit = np.fmin(limit, objective / penalty.dual_norm)
        return 1.01 * limit
