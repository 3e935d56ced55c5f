"""A margin problem as rows: all that the solvers and the checker read of it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gsc_cvx.problem.cost import Geometry
from gsc_cvx.problem.data.centred import CentredRows
from gsc_cvx.problem.validation import Array, Matrix


@dataclass(frozen=True, eq=False)
class StandardForm:
    """Row i has the margin mᵢ = yᵢ(w·xᵢ + b) + cᵢt, where t is the dual norm of the cost.

    The soft problem minimises λ(t² + ‖w_I‖²) + Σ Cᵢ max(0, 1 − mᵢ). The hard one maximises the
    least mᵢ subject to t² + ‖w_I‖² = 1. A form is made anew for each call of the public API, as
    the caller may have changed X since the last.
    """

    X: Matrix
    centred: CentredRows
    labels: Array  # y
    shifts: Array  # c = y·z·budget: what a user's own move adds to their margin, per unit of t
    weights: Array  # C, which sums to 1; infinite in the hard problem
    lam: float
    geometry: Geometry
    has_intercept: bool
    is_hard: bool
    feature_names: tuple[str, ...] | None

    @property
    def features(self) -> int:
        """The length of w."""
        return int(self.X.shape[1])

    @cached_property
    def largest_shift(self) -> float:
        """max|c|."""
        return float(max(self.shifts.max(), -self.shifts.min()))

    @property
    def unit(self) -> float:
        """A power of two about the size of a centred feature or a move, to divide by."""
        sizes = self.geometry.plain_sizes(self.centred.radius)
        return 2.0 ** math.frexp(math.sqrt(np.mean(sizes**2)) + self.largest_shift)[1]

    def margins(self, coef: Array, intercept: float, products: Array | None = None) -> Array:
        """m: positive for users who are labelled rightly after moving.

        `products` saves a pass over the data for a caller that has `centred.times(coef)`.
        """
        products = self.centred.times(coef) if products is None else products
        scores = products + self.centred.score_at_centre(coef, intercept)
        return self.labels * scores + self.shifts * self.geometry.dual_norm(coef)

    def objective(self, coef: Array, margins: Array) -> float:
        """The objective of a model that has these margins."""
        if self.is_hard:
            return float(margins.min() / self.geometry.size(coef))
        loss = self.weights @ np.maximum(1 - margins, 0)
        return float(self.lam * self.geometry.size(coef) ** 2 + loss)
