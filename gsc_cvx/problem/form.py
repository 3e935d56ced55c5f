"""A margin problem as rows: all that the solvers and the checker read of it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from gsc_cvx.data.centred import CentredRows
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.problem.constraints import Polyhedron
from gsc_cvx.problem.cost import Geometry
from gsc_cvx.problem.losses import Loss
from gsc_cvx.problem.penalty import Penalty, Terms
from gsc_cvx.problem.validation import Array, Matrix


@dataclass(frozen=True, eq=False)
class StandardForm:
    """The users' rows, each with the margin mᵢ = yᵢ(w·xᵢ + b) + cᵢt, and then `terms`.

    t is the dual norm of the cost. The soft problem minimises λ(t² + ‖w_I‖²) + Σ Cᵢψ(level − mᵢ)
    and the terms. The hard one maximises the least mᵢ subject to t² + ‖w_I‖² = 1.

    Under a mixture of budgets the rows of X come once for each, so row i has the features
    X[i % len(X)]. Under a box cost, cᵢt gives way to box_shiftsᵢ·(w⁺, w⁻) over the movable weights.
    A form is made anew for each call of the public API, as the caller may have changed X.
    """

    X: Matrix
    centred: CentredRows
    labels: Array  # y
    shifts: Array  # c = y·z·budget: what a user's own move adds to their margin, per unit of t
    box_shifts: Array | None
    weights: Array  # C, which sums to 1; infinite in the hard problem
    loss: Loss
    lam: float  # with the ridge, where `folds_ridge`
    penalty: Penalty
    constraints: Polyhedron
    terms: tuple[Terms, ...]  # the penalty and the constraints as rows
    geometry: Geometry
    has_intercept: bool
    is_hard: bool
    feature_names: tuple[str, ...] | None
    classes: tuple[Any, ...]  # the caller's labels for −1 and +1

    @property
    def features(self) -> int:
        """The length of w."""
        return int(self.X.shape[1])

    @property
    def repeats(self) -> int:
        """How often each row of X comes."""
        return len(self.labels) // int(self.X.shape[0])

    @property
    def shift_matrix(self) -> Array:
        """The rows' coefficients of t, or of (w⁺, w⁻)."""
        return self.shifts[:, None] if self.box_shifts is None else self.box_shifts

    @cached_property
    def largest_shift(self) -> float:
        """A bound on what a move adds to a margin, per unit of t."""
        if self.box_shifts is None:
            return float(max(self.shifts.max(), -self.shifts.min()))
        sizes = np.maximum(self.box_shifts.max(axis=0), -self.box_shifts.min(axis=0))
        return float(np.hypot.reduce(sizes.reshape(2, -1).max(axis=0))) * (1 + 1e-9)

    @property
    def unit(self) -> float:
        """A power of two about the size of a centred feature or a move, to divide by."""
        sizes = self.geometry.plain_sizes(self.centred.radius)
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
        if self.box_shifts is None:
            return self.shifts * self.geometry.dual_norm(coef)
        movable = coef[self.geometry.movable]
        return self.box_shifts @ np.maximum(np.append(movable, -movable), 0)

    def objective(self, coef: Array, intercept: float, margins: Array) -> float:
        """The objective of a model that has these margins, whether or not it is feasible."""
        if self.is_hard:
            return float(margins.min() / self.geometry.size(coef))
        total = self.lam * self.geometry.size(coef) ** 2
        total += self.weights @ self.loss.value(self.loss.level - margins)
        for terms in self.terms:
            if terms.weight < math.inf:
                point = np.append(coef, [intercept, self.geometry.dual_norm(coef)])
                total += terms.weight * terms.loss.value(terms.residuals(point)).sum()
        return float(total)

    def size_limit(self, objective: Array) -> Array:
        """A bound on √(t² + ‖w_I‖²) among models whose penalty is at most `objective`."""
        geometry, penalty = self.geometry, self.penalty
        factor = geometry.factor
        # t ≤ stretch·‖w‖₂, and ‖w‖₂ is at most the length.
        if factor.ndim == 2:
            inverse = scipy.linalg.solve_triangular(factor, np.eye(len(factor)), lower=True)
            stretch = np.linalg.norm(inverse) * (1 + 2 * geometry.distortion)
        else:
            stretch = np.linalg.norm(np.append(1 / factor, 0), 2 if geometry.q == 1 else np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            by_ridge = np.sqrt(np.divide(objective, penalty.ridge))
            length = np.fmin(by_ridge, np.divide(objective, penalty.lasso + penalty.norm))
        return 1.01 * max(float(stretch), float(len(geometry.immutable) > 0)) * length


def folds_ridge(geometry: Geometry) -> bool:
    """Whether ‖w‖₂² is t² + ‖w_I‖², so that a ridge is a part of λ."""
    is_unscaled = geometry.factor.ndim == 1 and bool((geometry.factor == 1).all())
    return is_unscaled and (geometry.p == 2 or len(geometry.movable) < 2)
