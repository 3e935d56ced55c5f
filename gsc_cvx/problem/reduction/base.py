"""A regression as least squares on the unit sphere, in terms of its design A.

Minimise ‖A(Tx + constant) + Fu‖² over ‖x‖ = 1 and free u. Once F is projected out, that is
‖Lx − b‖² with L = AT and b = −A·constant, and H = LᵀL.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from gsc_cvx.data.design import ROUNDING, Residual
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.reduction.curvature import Curvature
from gsc_cvx.problem.reduction.free import FreeColumns
from gsc_cvx.problem.validation import Array, as_model

# Squares of norms in this range, and their rounding errors, neither overflow nor vanish.
_SMALLEST_NORM, _LARGEST_NORM = 1e-110, 1e140
_LARGEST_REFINEMENT = 1e10  # rows times the square of the columns


class ReducedForm:
    """What the solvers and the checker read of a regression, during one call of the public API.

    It is made anew for each call, as the caller may have changed X since the last.
    """

    def __init__(self, free: FreeColumns, names: tuple[str, ...] | None) -> None:
        self.design, self.free, self.deadline = free.design, free, free.deadline
        self.features, self.feature_names = self.design.features, names
        self.has_intercept = free.has_intercept

    def checked(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        """A model of the right size, with finite entries."""
        return as_model(coef, intercept, self.features, self.has_intercept)

    def column_name(self, column: int) -> str | int:
        """A column's name if it has one, else its index."""
        return self.feature_names[column] if self.feature_names else column


class Reduction(ReducedForm, ABC):
    """A sphere problem, or a Stackelberg problem with one price and no ridge.

    T is `factor`, a diagonal or a square matrix, in the rows `columns`. Rounding in T may move
    the sphere's radius by the fraction `distortion`. AᵀA stands in for the data wherever it gives
    the objective to the relative error `precision`.
    """

    def __init__(
        self,
        free: FreeColumns,
        names: tuple[str, ...] | None,
        columns: Array,
        factor: Array,
        constant: Array,
        precision: float,
        distortion: float = 0.0,
    ) -> None:
        super().__init__(free, names)
        design, self.constant = self.design, constant
        self.columns, self.factor, self.size = columns, factor, len(columns)
        self.distortion, self.precision = distortion, precision
        self.prefers_gram = design.is_tall
        self._last: tuple[Array, Residual] | None = None
        self.proven: tuple[bytes, float, float] | None = None  # the checker's last bound
        self.roundings = 4 if factor.ndim == 1 else 2 * self.size + 4  # in a product with T
        is_leading = np.array_equal(columns, np.arange(self.size))
        self._index = slice(self.size) if is_leading else columns
        self.norms = self.bound_norms(design.norms)  # of L's columns
        self.norm = float(scipy.linalg.norm(self.norms))
        self.right_norm = float(np.abs(constant) @ design.norms)
        scale = self.norm + self.right_norm
        # Entries are squared before T multiplies them, and so before it multiplies what was lost.
        gain = design.underflow_gain * max(float(np.abs(factor).max()), 1.0)
        self.underflow = (1e-140 * gain) ** 2  # the most that it can add to a bound
        if not (_SMALLEST_NORM * gain < scale < _LARGEST_NORM or (not scale and self._is_zero())):
            size = "small" if scale < _LARGEST_NORM else "large"
            raise InvalidInput(f"the data is too {size} to square; change its units")

    def _is_zero(self) -> bool:
        """Whether L and b are, since entries whose squares vanish leave norms of zero too."""
        blocks = self.design.blocks()
        return not any((A @ self.constant).any() or self.lift_adjoint(A).any() for A in blocks)

    def is_feasible(self, coef: Array) -> bool:
        """Whether these weights meet the problem's constraint, if it has one."""
        return True

    @abstractmethod
    def model(self, point: Array) -> tuple[Array, float]:
        """The user's `coef` and `intercept` for a point of the unit sphere."""

    @abstractmethod
    def point(self, coef: Array) -> Array:
        """The point of the unit sphere for the user's `coef`."""

    @abstractmethod
    def model_columns(self, coef: Array, intercept: float) -> tuple[Array, float]:
        """v such that Av is a model's residual, and how far rounding may have moved Av."""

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
        """Tᵀ·gram·T."""
        if self.factor.ndim == 2:
            return self.lift_adjoint(self.lift_adjoint(gram).T)
        matrix = self.lift_adjoint(gram[self._index])
        matrix *= self.factor[:, None]
        return matrix

    def bound_norms(self, norms: Array) -> Array:
        """Upper bounds on the norms of AT's columns, from those of A's."""
        norms, factor = norms[self._index], np.abs(self.factor)
        return norms * factor if factor.ndim == 1 else norms @ factor

    def point_columns(self, point: Array) -> tuple[Array, float]:
        """v such that Av is a point's residual, and how far rounding may have moved Av."""
        size = np.abs(point) @ self.norms + self.right_norm
        v = self.free.complete(self.lift(point) + self.constant)
        return v, float(self.roundings * ROUNDING * size)

    def residual(self, v: Array) -> Residual:
        """Av, to the precision that this problem asks for."""
        # A solver, its warning and the checker all ask about one point.
        if self._last is None or not np.array_equal(v, self._last[0]):
            precision = self.precision if self.prefers_gram else 0.0
            self._last = v.copy(), self.design.residual(v, precision)
        return self._last[1]

    def curvatures(self) -> Iterator[Callable[[], Curvature]]:
        """The Hessian in (x, u), in each basis that is at hand, the cheapest to factorise first.

        Each call makes a matrix of its own, for a factorisation to overwrite.
        """
        if self.design.gram_flops and not self.deadline.allows(self.design.gram_flops):
            return
        yield self.curvature
        work, free = self.design.rows * self.size**2, self.free.columns
        if work <= _LARGEST_REFINEMENT and self.deadline.allows(3 * work + 10 * self.size**3):
            rows = (np.hstack([self.lift_adjoint(x), x[:, free]]) for x in self.design.blocks())
            yield self.curvature().refined(self.size, rows).copy

    def curvature(self) -> Curvature:
        """The Hessian in (x, u), from AᵀA."""
        moments, free = self.design.moments, self.free.columns
        matrix = self.congruence(moments.gram)
        if self.has_free:
            cross = self.lift_adjoint(moments.gram[free])
            matrix = np.block([[matrix, cross.T], [cross, moments.gram[np.ix_(free, free)]]])
        norms = np.append(self.bound_norms(moments.norms), moments.norms[free])
        return Curvature.dense(matrix, norms, moments.error + 2 * self.roundings * ROUNDING)

    @property
    def has_free(self) -> bool:
        """Whether there is anything to project out."""
        return len(self.free.columns) > 0

    @cached_property
    def rounding_level(self) -> float:
        """The size of a residual that rounding alone can cause."""
        right = 4 * math.sqrt(1 + len(self.free.columns)) * self._right_level()
        level = 8 * (self.design.width + self.roundings + 8) * ROUNDING
        return (level + min(4 * self.distortion, 1e-10)) * (self.norm + right)

    @cached_property
    def least_rounding(self) -> float:
        """The same for L's smallest column alone, which no choice of x can avoid."""
        return 8 * (self.design.width + 8) * ROUNDING * self.least_norm

    @property
    def least_norm(self) -> float:
        """The norm of L's smallest column, among those that are not zero."""
        return float(np.where(self.norms > 0, self.norms, self.norm).min())

    def target_norm(self) -> float:
        """The size of what is to be fitted, which large columns of L do not raise."""
        return self.right_norm + self.least_norm

    def _right_level(self) -> float:
        return self.right_norm
