"""Stackelberg regression as spherically constrained least squares (SCLS).

With α = t²/γ, the point is (w̃, α̃) = (2w/√γ, α − 1)/(1 + α), L = [(√γ/2)X, z/2] and b = y − z/2.
The pole α̃ = 1 is the limit of ever larger w, and belongs to no model.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from ..errors import require
from ..rounding import EPS, Array, exact_dot
from .design import ROUNDING, Design
from .free import FreeColumns
from .reduction import Reduction
from .statement import StackelbergStatement


@dataclass(frozen=True, eq=False)
class Geometry:
    """The cost. The movable weights are factor·v for *plain* weights v, whose norm is t."""

    movable: Array
    immutable: Array
    factor: Array  # the movable columns' scales, or the Cholesky factor of their metric
    distortion: float = 0.0  # bounds the relative error that a computed factor puts in t

    @classmethod
    def of(cls, statement: StackelbergStatement) -> "Geometry":
        """A statement's cost. If every price is infinite, that is as if no column could move."""
        is_fixed = np.full(statement.design.features, statement.prices[-1] == math.inf)
        is_fixed[np.asarray(statement.immutable, dtype=int)] = True
        movable, immutable = np.flatnonzero(~is_fixed), np.flatnonzero(is_fixed)
        if statement.metric is None or not len(movable):
            scale = np.ones(len(movable)) if statement.scale is None else statement.scale[movable]
            require((scale > 0).all(), "scale must be positive")
            return cls(movable, immutable, scale)
        metric = statement.metric[np.ix_(movable, movable)]
        metric, units = (metric + metric.T) / 2, np.sqrt(np.diag(metric))
        lowest = np.linalg.eigvalsh(metric / np.outer(units, units))[0]
        require(lowest > 1e-11 * len(movable), "metric must be well clear of singular")
        distortion = 4 * (len(movable) + 2) ** 2 * EPS / float(lowest)
        return cls(movable, immutable, np.linalg.cholesky(metric), distortion)

    def plain(self, coef: Array) -> Array:
        """v."""
        if self.factor.ndim == 1:
            return coef[self.movable] / self.factor
        return scipy.linalg.solve_triangular(self.factor, coef[self.movable], lower=True)

    def alpha(self, coef: Array, gamma: Any) -> Any:
        """α = t²/γ at one price or several, divided first so that t² cannot underflow."""
        length = scipy.linalg.norm(self.plain(coef)) if len(self.movable) else 0.0
        return (length / np.sqrt(gamma)) ** 2


class Scls(Reduction):
    """The reduction of a design whose extra columns are z and y.

    With no movable feature the problem is ordinary least squares. Then L is one column of zeros,
    so that either point of its sphere stands for the one answer.
    """

    def __init__(self, free: FreeColumns, geometry: Geometry, gamma: float) -> None:
        design, self.geometry, self.gamma = free.design, geometry, gamma
        self.z, self.y = design.features, design.features + 1
        half = 0.5 if len(geometry.movable) else 0.0
        join: Any = np.append if geometry.factor.ndim == 1 else scipy.linalg.block_diag
        factor = join(math.sqrt(gamma) / 2 * geometry.factor, half)
        constant = np.zeros(design.width)
        constant[[self.z, self.y]] = half, -1.0
        columns = np.append(geometry.movable, self.z)
        super().__init__(free, columns, factor, constant, geometry.distortion + 4 * ROUNDING)

    @classmethod
    def of(cls, statement: StackelbergStatement) -> "Scls":
        """A statement at its largest finite price, without its ridge."""
        geometry, prices = Geometry.of(statement), statement.prices
        free = FreeColumns(statement.design, geometry.immutable, statement.fit_intercept)
        return cls(free, geometry, float(next(iter(prices[prices < math.inf]), 1.0)))

    @property
    def pole(self) -> Array:
        """The point α̃ = 1."""
        return np.eye(1, self.size, self.size - 1)[0]

    def model_columns(self, coef: Array, intercept: float) -> tuple[Array, float]:
        return self.columns_at(coef, self.geometry.alpha(coef, self.gamma), intercept)

    def columns_at(self, coef: Array, alpha: float, intercept: float) -> tuple[Array, float]:
        """`model_columns` for providers of any price, given their α."""
        v = error_columns(self.design, coef, alpha, intercept)
        magnitude = float(np.abs(v) @ self.design.norms)
        # An error in α moves the predictions towards z, and ‖z − prediction‖ ≤ ‖z − y‖ + ‖Av‖.
        alpha_error = (self.size + 8) * ROUNDING + 3 * self.geometry.distortion
        moved = alpha_error * v[self.z] * (self.disagreement_magnitude + magnitude)
        return v, float(4 * ROUNDING * magnitude + moved)

    def disagreement_columns(self) -> Array:
        """v such that Av = z − y."""
        v, shift = np.zeros(self.design.width), self.design.shift
        v[self.z], v[self.y], v[self.y + 1 :] = 1, -1, shift[self.z] - shift[self.y]
        return v

    @property
    def disagreement_magnitude(self) -> float:
        """An upper bound on ‖z − y‖."""
        norms, shift = self.design.norms, self.design.shift
        return float(norms[self.z] + norms[self.y] + abs(shift[self.z] - shift[self.y]) * norms[-1])


def error_columns(design: Design, coef: Array, alpha: float, intercept: float) -> Array:
    """v such that Av = (αz + Xw + b)/(1 + α) − y, whether or not α belongs to w."""
    has_ones = design.width > len(coef) + 2
    offset = [offset_at_shift(design, coef, alpha, intercept)] if has_ones else []
    v = np.concatenate([coef, [alpha, 0.0, *offset]]) / (1 + alpha)
    v[len(coef) + 1] = -1.0
    return v


def offset_at_shift(design: Design, coef: Array, alpha: float, intercept: float) -> float:
    """(1 + α) times the error of a row at the shift, rounded once, as its terms cancel."""
    left = np.concatenate([design.shift[:-1], [design.shift[-2], intercept]])
    right = np.concatenate([coef, [alpha, -alpha, -1, 1]])
    return exact_dot(left[left != 0], right[left != 0])
