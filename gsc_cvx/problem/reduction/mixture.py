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

from gsc_cvx.data.design import LARGEST_GRAM, ROUNDING, Moments
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.cost import Geometry
from gsc_cvx.problem.prices import Prices, as_prices
from gsc_cvx.problem.reduction.base import ReducedForm
from gsc_cvx.problem.reduction.free import FreeColumns
from gsc_cvx.problem.reduction.scls import Scls
from gsc_cvx.problem.validation import Array


@dataclass(frozen=True, eq=False)
class Factors:
    """What the prices come to at some values of s. Each is off by at most `Mixture.error`."""

    top: Array  # the a of the largest price
    mean: Array  # ā/top
    weight: Array  # K, which falls as s grows
    rest: Array  # 1 − K, without the cancellation, and rounded down
    kappa: Array  # κ, which rises

    @property
    def scale(self) -> Array:
        """φ."""
        return self.top * self.mean / self.weight


class Mixture(ReducedForm):
    """The form of such a problem. All that is proven of it comes from AᵀA."""

    def __init__(
        self,
        free: FreeColumns,
        names: tuple[str, ...] | None,
        geometry: Geometry,
        gamma: float | Prices,
        ridge: float,
    ) -> None:
        if not (design := free.design).has_gram:
            raise InvalidInput(
                f"several prices, or a ridge, need XᵀX, which is too large for {design.rows:,} "
                f"rows and {design.features:,} columns; the limit is about {LARGEST_GRAM:,} columns"
            )
        super().__init__(free, names)
        self.geometry, self.prices, self.ridge = geometry, as_prices(gamma), ridge
        self.movable = len(geometry.movable)
        self.finite_prices = self.prices.values[self.prices.values < math.inf]
        self.error = 8 * (len(self.prices.values) + 8) * ROUNDING  # relative
        # One of the prices alone, for all that does not depend on which.
        self.scls = Scls(free, names, geometry, float(next(iter(self.finite_prices), 1)))
        ones = np.arange(self.scls.y + 1, design.width)
        # A ridge is lower where dependent columns share a weight, so none of them may be left out.
        self.fixed = np.append(geometry.immutable, ones) if ridge else free.columns
        self.cuts: dict[tuple[float, float], Any] = {}  # the checker's own record

    def with_gamma(self, gamma: float) -> "Mixture":
        """The same data and ridge at another γ."""
        return Mixture(self.free, self.feature_names, self.geometry, gamma, self.ridge)

    def factors(self, s: Array) -> Factors:
        """For each s, from 0 to infinity."""
        values, shares = self.prices.values, self.prices.shares
        a = np.ones((len(s), len(values)))
        with np.errstate(over="ignore"):
            a[:, values < math.inf] = 1 / (1 + s[:, None] / self.finite_prices)
        limits = np.append(1.0, values[1:] / values[0])
        ratios = limits + (1 - limits) * a  # aₖ/top, also where both are 0
        mean, square = ratios @ shares, ratios**2 @ shares
        deviation = np.sqrt((ratios - mean[:, None]) ** 2 @ shares)
        rest = np.maximum(deviation - self.error * np.sqrt(square), 0) ** 2 / square
        kappa = self.ridge / np.maximum(a[:, 0] ** 2 * square, 1e-100)
        return Factors(a[:, 0], mean, mean**2 / square, rest, kappa)

    @cached_property
    def moments(self) -> Moments:
        """Of the movable columns in plain coordinates, the `fixed` ones, and then z and y."""
        whole, factor, count = self.design.moments, self.geometry.factor, self.movable
        order = np.concatenate([self.geometry.movable, self.fixed, [self.scls.z, self.scls.y]])
        gram, norms = whole.gram[np.ix_(order, order)], whole.norms[order]
        product = np.multiply if factor.ndim == 1 else np.matmul
        for side in gram, gram.T:
            side[:, :count] = product(side[:, :count], factor)
        norms[:count] = product(norms[:count], np.abs(factor))
        return Moments(gram, norms, whole.error + 2 * self.scls.roundings * ROUNDING)

    @cached_property
    def penalty(self) -> Array:
        """The matrix of ‖w‖² in the same coordinates, without z and y."""
        factor, count = self.geometry.factor, self.movable
        matrix = np.diag(np.append(np.zeros(count), self.fixed < self.features))
        matrix[:count, :count] = np.diag(factor**2) if factor.ndim == 1 else factor.T @ factor
        return matrix

    @cached_property
    def every_column(self) -> FreeColumns:
        """An independent choice among all the columns, for plain least squares."""
        columns = np.arange(self.features)
        return FreeColumns(self.design, columns, self.has_intercept, self.deadline)

    @cached_property
    def disagreement(self) -> tuple[float, float]:
        """Bounds on ‖z − y‖² from both sides."""
        at = self.scls.residual(self.scls.disagreement_columns())
        error = at.error(0.0) + self.underflow
        return max(at.value - error, 0.0), at.value + error

    @property
    def underflow(self) -> float:
        """The most that underflow can add to a diagonal entry of `moments`, or of their errors."""
        largest = np.abs(self.geometry.factor).max(initial=1.0)
        return float(1e-140 * self.design.underflow_gain * largest) ** 2
