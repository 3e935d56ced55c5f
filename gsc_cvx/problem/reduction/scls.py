"""Stackelberg regression as spherically constrained least squares (SCLS), and the way back.

With α = ‖w‖²/γ, the point is (w̃, α̃) = (2w/√γ, α − 1)/(1 + α), L = [(√γ/2)X, z/2] and
b = y − z/2. The pole α̃ = 1 is the limit of ever larger w, and belongs to no model.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.linalg

from gsc_cvx.data.centred import exact_dot
from gsc_cvx.data.design import ROUNDING, Design
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.cost import Geometry
from gsc_cvx.problem.reduction.base import Reduction
from gsc_cvx.problem.reduction.curvature import Curvature
from gsc_cvx.problem.reduction.free import FreeColumns
from gsc_cvx.problem.validation import Array

_PATH_PRECISION = 1e-7


def to_sphere(weights: Array, gamma: float) -> Array:
    """(w̃, α̃) from the movable weights in plain coordinates."""
    scaled = weights / math.sqrt(gamma)
    alpha = scaled @ scaled
    return np.append(2 * scaled, alpha - 1) / (1 + alpha)


def from_sphere(point: Array, gamma: float) -> Array:
    """The inverse of `to_sphere`, for any point but the pole."""
    head, height = point[:-1], point[-1]
    # Near the pole, 1 − α̃ has lost its digits, and w̃ has not.
    depth = head @ head / (1 + height) if height > 0 else 1 - height
    if not depth:
        raise InvalidInput("the point is the pole α̃ = 1, which stands for no finite model")
    return math.sqrt(gamma) * head / depth


def error_columns(design: Design, coef: Array, alpha: float, intercept: float) -> Array:
    """v such that Av = (αz + Xw + b)/(1 + α) − y, whether or not α belongs to w."""
    offset = [_offset(design, coef, alpha, intercept)] if design.width > len(coef) + 2 else []
    v = np.concatenate([coef, [alpha, 0.0, *offset]]) / (1 + alpha)
    v[len(coef) + 1] = -1.0
    return v


def _offset(design: Design, coef: Array, alpha: float, intercept: float) -> float:
    """(1 + α) times the error of a row at the shift, rounded once, as its terms cancel."""
    left = np.concatenate([design.shift[:-1], [design.shift[-2], intercept]])
    right = np.concatenate([coef, [alpha, -alpha, -1, 1]])
    return exact_dot(left[left != 0], right[left != 0])


class Scls(Reduction):
    """The reduction of a design whose extra columns are z and y.

    With no movable feature the problem is ordinary least squares. Then L is one column of zeros,
    so that either point of its sphere stands for the one answer. `arrowhead` is the Hessian at
    γ = 1 in the eigenvectors of XᵀX, which serves every γ.
    """

    def __init__(
        self,
        free: FreeColumns,
        names: tuple[str, ...] | None,
        geometry: Geometry,
        gamma: float,
        arrowhead: Curvature | None = None,
    ) -> None:
        design, self.geometry, self.gamma, self._arrowhead = free.design, geometry, gamma, arrowhead
        self.z, self.y = design.features, design.features + 1
        half = 0.5 if len(geometry.movable) else 0.0
        join: Any = np.append if geometry.factor.ndim == 1 else scipy.linalg.block_diag
        factor = join(math.sqrt(gamma) / 2 * geometry.factor, half)
        constant = np.zeros(design.width)
        constant[[self.z, self.y]] = half, -1.0
        columns = np.append(geometry.movable, self.z)
        distortion = geometry.distortion + 4 * ROUNDING
        precision = max(design.precision, _PATH_PRECISION if arrowhead else 0.0)
        super().__init__(free, names, columns, factor, constant, precision, distortion)
        self.prefers_gram |= arrowhead is not None

    def with_gamma(self, gamma: float, arrowhead: Curvature | None = None) -> "Scls":
        """The same data at another γ, sharing all that has been computed from the data alone."""
        return Scls(self.free, self.feature_names, self.geometry, gamma, arrowhead)

    @property
    def pole(self) -> Array:
        """The point α̃ = 1."""
        return np.eye(1, self.size, self.size - 1)[0]

    def target_norm(self) -> float:
        design, labels = self.design, np.eye(1, self.design.width, self.y)[0]
        if self.has_intercept and design.norms[self.y]:
            ones = self.free.cross[-1]
            labels[-1] = -ones[self.y] / ones[-1]  # the weighted mean
        spread = math.sqrt(design.residual(labels, 1e-3 * self.prefers_gram).value)
        return spread or float(abs(design.shift[self.y]) * design.norms[-1])

    def curvatures(self) -> Iterator[Callable[[], Curvature]]:
        if self._arrowhead is not None:
            yield self._arrowhead.stretched(math.sqrt(self.gamma)).copy
        yield from super().curvatures()

    def model(self, point: Array) -> tuple[Array, float]:
        plain = np.zeros(self.design.features)
        if self.size > 1:
            plain[: self.size - 1] = from_sphere(point, self.gamma)
        coef = self.geometry.user_coef(plain)
        alpha = self.alpha(coef)
        v = np.zeros(self.design.width)
        v[: self.z], v[self.z], v[self.y] = coef / (1 + alpha), alpha / (1 + alpha), -1.0
        free = (1 + alpha) * self.free.complete(v)
        coef[self.geometry.immutable] = free[self.geometry.immutable]
        return coef, -_offset(self.design, coef, alpha, -free[-1]) if self.has_intercept else 0.0

    def point(self, coef: Array) -> Array:
        return to_sphere(self.geometry.plain_coef(coef)[: self.size - 1], self.gamma)

    def alpha(self, coef: Array) -> float:
        """α = t²/γ, divided first so that t² cannot underflow."""
        root = self.geometry.dual_norm(coef) / math.sqrt(self.gamma)
        return root * root

    def model_columns(self, coef: Array, intercept: float) -> tuple[Array, float]:
        return self.columns_at(coef, self.alpha(coef), intercept)

    def columns_at(self, coef: Array, alpha: float, intercept: float) -> tuple[Array, float]:
        """`model_columns` for providers of any price, given their α."""
        v = error_columns(self.design, coef, alpha, intercept)
        # An error in α moves the predictions towards z, and ‖z − prediction‖ ≤ ‖z − y‖ + ‖Av‖.
        size = float(np.abs(v) @ self.design.norms)
        alpha_error = (self.size + 8) * ROUNDING + 3 * self.geometry.distortion
        moved = alpha_error * v[self.z] * (self._right_level() + size)
        return v, float(4 * ROUNDING * size + moved)

    def disagreement_columns(self) -> Array:
        """v such that Av = z − y."""
        v, shift = np.zeros(self.design.width), self.design.shift
        v[self.z], v[self.y], v[self.y + 1 :] = 1, -1, shift[self.z] - shift[self.y]
        return v

    def _right_level(self) -> float:
        """An upper bound on ‖z − y‖."""
        norms, shift = self.design.norms, self.design.shift
        return float(norms[self.z] + norms[self.y] + abs(shift[self.z] - shift[self.y]) * norms[-1])
