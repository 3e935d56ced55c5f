"""A regression as least squares on the unit sphere, in terms of its design A.

Minimise ‖A(Tx + constant) + Fu‖² over ‖x‖ = 1 and free u. That is ‖Lx + Fu − b‖², with L = AT and
b = −A·constant. Solvers may read a reduction too, and so share its AᵀA.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.linalg import norm

from ..errors import require
from ..rounding import Array
from .design import ROUNDING, Moments, Residual
from .free import FreeColumns
from .statement import SphereStatement

# Squares of norms in this range, and their rounding errors, neither overflow nor vanish.
_SMALLEST_NORM, _LARGEST_NORM = 1e-110, 1e140
_OFF_SPHERE = 2e-7  # a point of the sphere, stored in single precision, is nearer than this


class ReducedForm:
    """What a checker has derived from a statement. It holds for the data as that stood then."""

    feature_names: tuple[str, ...] | None = None  # for callers' messages

    def __init__(self, free: FreeColumns) -> None:
        self.design, self.free, self.deadline = free.design, free, free.deadline
        self.features, self.has_intercept = free.design.features, free.has_intercept


class Reduction(ReducedForm, ABC):
    """T is `factor`, a diagonal or a square matrix, in the rows `columns` and 0 elsewhere.

    Rounding in T may move the sphere's radius by the fraction `distortion`.
    """

    # A path over γ sets this: a `Curvature` that is quick to factorise.
    shared_curvature: Any = None

    def __init__(
        self, free: FreeColumns, columns: Array, factor: Array, constant: Array, distortion: float
    ) -> None:
        super().__init__(free)
        design, self.size = free.design, len(columns)
        self.factor, self.constant, self.distortion = factor, constant, distortion
        self._index = slice(self.size) if columns[-1] == self.size - 1 else columns
        self.roundings = 4 if factor.ndim == 1 else 2 * self.size + 4  # in a product with T
        self.norms = self._bound_norms(design.norms)  # of L's columns
        self.norm = float(norm(self.norms, check_finite=False))
        self.right_norm = float(np.abs(constant) @ design.norms)
        # AᵀA stands in for the data where it gives the objective to this relative error.
        self.precision, self.prefers_gram = design.precision, design.is_tall
        # A solver and the checker ask about one point, so the last answers are kept.
        self.last_residual: tuple[Array, Residual] | None = None
        self.last_bound: tuple[Any, float] | None = None

        # Entries are squared before T multiplies them, and so before it multiplies what was lost.
        gain = design.underflow_gain * max(float(np.abs(factor).max()), 1.0)
        self.underflow = (1e-140 * gain) ** 2  # the most that it can add to a bound
        scale = self.norm + self.right_norm
        require(scale < _LARGEST_NORM, "the data is too large to square; change its units")
        is_clear = scale > _SMALLEST_NORM * gain or (not scale and self._is_zero())
        require(is_clear, "the data is too small to square; change its units")

    def _is_zero(self) -> bool:
        """Whether L and b are, since entries whose squares vanish leave norms of zero too."""
        blocks = self.design.blocks()
        return not any((A @ self.constant).any() or self.lift_adjoint(A).any() for A in blocks)

    @abstractmethod
    def model_columns(self, coef: Array, intercept: float) -> tuple[Array, float] | None:
        """v such that Av is a model's residual, and how far rounding may have moved Av.

        It is None for a model that breaks the problem's constraint.
        """

    def point_columns(self, point: Array) -> tuple[Array, float]:
        """v such that Av is a point's residual, and how far rounding may have moved Av."""
        magnitude = np.abs(point) @ self.norms + self.right_norm
        v = self.free.complete(self.lift(point) + self.constant)
        return v, float(self.roundings * ROUNDING * magnitude)

    def residual(self, v: Array) -> Residual:
        """Av, to the precision that this problem asks for."""
        if self.last_residual is None or not np.array_equal(v, self.last_residual[0]):
            precision = self.precision if self.prefers_gram else 0.0
            self.last_residual = v.copy(), self.design.residual(v, precision)
        return self.last_residual[1]

    def lift(self, point: Array) -> Array:
        """Tx."""
        v = np.zeros(self.design.width)
        v[self._index] = self.factor * point if self.factor.ndim == 1 else self.factor @ point
        return v

    def lift_adjoint(self, values: Array) -> Array:
        """values·T, along the last axis."""
        values = values[..., self._index]
        return values * self.factor if self.factor.ndim == 1 else values @ self.factor

    def congruence(self, gram: Array) -> Array:
        """Tᵀ·gram·T, as a new matrix."""
        if self.factor.ndim == 2:
            return self.lift_adjoint(self.lift_adjoint(gram).T)
        matrix = self.lift_adjoint(gram[self._index])
        matrix *= self.factor[:, None]
        return matrix

    def hessian(self) -> Moments:
        """The Gram matrix of [L, F], as a new matrix."""
        moments, free = self.design.moments, self.free.columns
        matrix = self.congruence(moments.gram)
        if len(free):
            cross = self.lift_adjoint(moments.gram[free])
            matrix = np.block([[matrix, cross.T], [cross, moments.gram[np.ix_(free, free)]]])
        norms = np.maximum(moments.norms, self.design.norms)
        norms = np.append(self._bound_norms(norms), norms[free])
        return Moments(matrix, norms, moments.error + 2 * self.roundings * ROUNDING)

    def _bound_norms(self, norms: Array) -> Array:
        """Upper bounds on the norms of AT's columns, from those of A's."""
        norms, factor = norms[self._index], np.abs(self.factor)
        return norms * factor if factor.ndim == 1 else norms @ factor


class UnitSphere(Reduction):
    """A sphere problem, whose x is the solution over the radius."""

    def __init__(self, statement: SphereStatement) -> None:
        design, self.radius = statement.design, statement.radius
        free = FreeColumns(design, np.empty(0, int), False)
        columns, factor = np.arange(design.features), np.full(design.features, self.radius)
        super().__init__(free, columns, factor, np.append(np.zeros(design.features), -1.0), 0.0)

    def model_columns(self, coef: Array, intercept: float) -> tuple[Array, float] | None:
        length = norm(coef)
        if intercept or not abs(length / self.radius - 1) <= _OFF_SPHERE:
            return None
        v, drift = self.point_columns(coef / length)
        return v, drift * (self.size + 8) / self.roundings  # for the rounding of ‖coef‖
