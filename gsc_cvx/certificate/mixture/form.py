"""Stackelberg regression for several prices, or with a ridge: a sphere problem for each s = t².

With aₖ = 1/(1 + s/γₖ), ā = Σπₖaₖ and A = Σπₖaₖ², let K = ā²/A, φ = A/ā and κ = ridge/A. In the
variables (w′, b′) = φ(w, b), whose t′² is φ²s, the objective is

    K(‖Xw′ + b′ + (1 − φ)z − y‖² + κ‖w′‖²) + (1 − K)‖z − y‖².

Unlike w, all of these stay finite as s grows.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import require
from ..rounding import Array
from ..sphere.design import LARGEST_GRAM, ROUNDING, Moments
from ..sphere.free import FreeColumns
from ..sphere.reduction import ReducedForm
from ..sphere.scls import Scls
from ..sphere.statement import StackelbergStatement

_MOSTLY_CANCELS = 1e-2  # y − βz stands in for y if its square is below this share of y's


def reduce(statement: StackelbergStatement) -> "Scls | Mixture":
    """A statement as one sphere problem if it is one, and else as a mixture."""
    scls = Scls.of(statement)
    if statement.ridge or (len(statement.prices) > 1 and len(scls.geometry.movable)):
        return Mixture(scls, statement.prices, statement.shares, statement.ridge)
    return scls


@dataclass(frozen=True, eq=False)
class Factors:
    """What the prices come to at some values of s. Each is off by at most `Mixture.error`."""

    top: Array  # the a of the largest price
    mean: Array  # ā/top
    weight: Array  # K, which falls as s grows
    rest: Array  # 1 − K, without the cancellation, and rounded down
    kappa: Array  # κ, which rises


class Mixture(ReducedForm):
    """`scls` is the problem at its largest finite price, for all that does not depend on it."""

    def __init__(self, scls: Scls, prices: Array, shares: Array, ridge: float) -> None:
        super().__init__(scls.free)
        design, self.scls, self.geometry = scls.design, scls, scls.geometry
        require(
            design.has_gram,
            f"several prices, or a ridge, need XᵀX, which is too large for {design.rows:,} "
            f"rows and {design.features:,} columns; the limit is about {LARGEST_GRAM:,} columns",
        )
        self.prices, self.shares, self.ridge = prices, shares, ridge
        self.finite_prices, self.movable = prices[prices < math.inf], len(self.geometry.movable)
        self.error = 8 * (len(prices) + 8) * ROUNDING  # relative
        # A ridge is lower where dependent columns share a weight, so none of them may be left out.
        ones = np.arange(scls.y + 1, design.width)
        self.fixed = np.append(self.geometry.immutable, ones) if ridge else self.free.columns
        largest = np.abs(self.geometry.factor).max(initial=1.0)
        self.underflow = float(1e-140 * design.underflow_gain * largest) ** 2
        self.cuts: dict[tuple[float, float], Any] = {}  # each that has been proven, by κ and μ

        # Where z is nearly a multiple of y, the two cancel before they are squared.
        (zz, zy), (_, yy) = design.moments.gram[scls.z : scls.y + 1, scls.z : scls.y + 1]
        self.beta, self.drift, self._labels = 0.0, 0.0, None
        if zz > 0 and zy > math.sqrt((1 - _MOSTLY_CANCELS) * zz) * math.sqrt(yy):
            self.beta, v = float(zy / zz), np.zeros(design.width)
            v[[scls.z, scls.y]] = -self.beta, 1.0
            self._labels = design.residual(v, 1e-9 if design.is_tall else 0.0)
            self.drift = self._labels.drift

    def factors(self, s: Array) -> Factors:
        """For each s, from 0 to infinity."""
        a = np.ones((len(self.prices), len(s)))  # NumPy is quickest along a long last axis
        with np.errstate(over="ignore"):
            a[self.prices < math.inf] = 1 / (1 + s / self.finite_prices[:, None])
        limits = np.append(1.0, self.prices[1:] / self.prices[0])[:, None]
        ratios = limits + (1 - limits) * a  # aₖ/top, also where both are 0
        mean, square = self.shares @ ratios, self.shares @ ratios**2
        deviation = np.sqrt(self.shares @ (ratios - mean) ** 2)
        rest = np.maximum(deviation - self.error * np.sqrt(square), 0) ** 2 / square
        kappa = self.ridge / np.maximum(a[0] ** 2 * square, 1e-100)
        return Factors(a[0], mean, mean**2 / square, rest, kappa)

    def moments_of(self, columns: Array) -> Moments:
        """Of some columns of the design, then z, then a vector within `drift` of y − βz."""
        whole, order = self.design.moments, np.append(columns, [self.scls.z, self.scls.y])
        gram, norms = whole.gram[np.ix_(order, order)], whole.norms[order]
        if (labels := self._labels) is None:
            return Moments(gram, norms, whole.error)
        gram[-1] = gram[:, -1] = np.append(labels.gradient[order[:-1]], labels.value)
        norms = np.append(np.maximum(norms, self.design.norms[order])[:-1], labels.norm)
        return Moments(gram, norms, max(whole.error, labels.error))

    @cached_property
    def moments(self) -> Moments:
        """`moments_of` the movable columns, in plain coordinates, and the `fixed` ones."""
        whole = self.moments_of(np.append(self.geometry.movable, self.fixed))
        gram, norms, factor, count = whole.gram, whole.norms, self.geometry.factor, self.movable
        product = np.multiply if factor.ndim == 1 else np.matmul
        for side in gram, gram.T:
            side[:, :count] = product(side[:, :count], factor)
        norms[:count] = product(norms[:count], np.abs(factor))
        return Moments(gram, norms, whole.error + 2 * self.scls.roundings * ROUNDING)

    @cached_property
    def penalty(self) -> Array:
        """The matrix of ‖w‖² in the coordinates of `moments`, without its last two."""
        factor, count = self.geometry.factor, self.movable
        matrix = np.diag(np.append(np.zeros(count), self.fixed < self.features))
        matrix[:count, :count] = np.diag(factor**2) if factor.ndim == 1 else factor.T @ factor
        return matrix

    @cached_property
    def every_column(self) -> FreeColumns:
        """An independent choice among all the columns, for plain least squares."""
        return FreeColumns(self.design, np.arange(self.features), self.has_intercept, self.deadline)

    @cached_property
    def disagreement(self) -> tuple[float, float]:
        """Bounds on ‖z − y‖² from both sides."""
        at = self.scls.residual(self.scls.disagreement_columns())
        error = at.value_error() + self.underflow
        return max(at.value - error, 0.0), at.value + error
