"""The method of multipliers on the relaxation, by Newton steps that form no matrix.

Each round minimises a smooth function of x, in which the hinges are rounded about the present α
and the cone is a penalty. Its Hessian involves only the rows whose α is between its limits.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

from gsc_cvx.margin.relaxation.best_iterate import Bracket
from gsc_cvx.problem.validation import Array

_FIRST_WEIGHT, _LAST_WEIGHT = 10.0, 1e7  # of the penalties, against the problem's own curvature
_NEWTON_STEPS, _EASY_STEPS = 40, 10
_CG_STEPS, _CG_ACCURACY = 1000, 0.05
_PATIENCE = 12  # rounds in which the gap fails to fall


class _Stopped(Exception):
    """The caller wants the answer now."""


def close_by_newton(bracket: Bracket, row_square: float, should_stop: Callable[[], bool]) -> None:
    """Narrow `bracket` from where it stands. `row_square` is a row's mean squared length."""
    method = _Multipliers(bracket, row_square, should_stop)
    weight, stalled = _FIRST_WEIGHT, 0
    with suppress(_Stopped):
        while not bracket.is_closed and stalled < _PATIENCE:
            before = bracket.gap
            steps = method.advance(weight)
            stalled = 0 if bracket.gap < 0.9 * before else stalled + 1
            # Heavier penalties make each round gain more, and cost more.
            if bracket.gap > 0.1 * before and (steps <= _EASY_STEPS or stalled > 1):
                weight = min(4 * weight, _LAST_WEIGHT)


class _Multipliers:
    """x, α and the cone's multiplier, from one round to the next."""

    def __init__(
        self, bracket: Bracket, row_square: float, should_stop: Callable[[], bool]
    ) -> None:
        self.bracket, self.row_square, self.should_stop = bracket, row_square, should_stop
        self.hinges = hinges = bracket.hinges
        self.in_cone = np.append(hinges.t, np.arange(hinges.movable))
        self.x, self.alpha = bracket.x, bracket.alpha
        pull = hinges.combine(self.alpha)[: hinges.movable]
        self.cone_dual = np.append(np.linalg.norm(pull), -pull)
        # The weights feel a curvature of ‖g‖/t, which comes from the cone.
        tension = hinges.curvature * self.x[hinges.t]
        ratio = np.clip(self.cone_dual[0] / tension, 1e-3, 1e3) if tension else 1.0
        self.unit = float(ratio * hinges.curvature)

    def advance(self, weight: float) -> int:
        """One round. Returns the number of Newton steps that it took."""
        hinges = self.hinges
        self.row_weight = weight * self.unit / self.row_square
        self.cone_weight = weight * max(self.unit, hinges.curvature)
        self.anchor, self.anchor_weight = self.x, self.unit / weight
        shortfalls, steps, is_solved = hinges.shortfalls(self.x), 0, False
        alpha, cone_dual, rest = self._multipliers(self.x, shortfalls)
        while not is_solved and steps < _NEWTON_STEPS:
            gradient = rest - hinges.combine(alpha)
            step = self._newton_step(alpha, gradient)
            change = hinges.times(step)
            length = self._step_length(shortfalls, step, change)
            self.x, shortfalls = self.x + length * step, shortfalls - length * change
            alpha, cone_dual, rest = self._multipliers(self.x, shortfalls)
            is_solved = not length or -(gradient @ step) <= 0.1 * self._travel(alpha, cone_dual)
            steps += 1
        self.alpha, self.cone_dual = alpha, cone_dual
        self.bracket.offer_point(self.x, shortfalls)
        self.bracket.offer_dual(alpha)
        return steps

    def _multipliers(self, x: Array, shortfalls: Array) -> tuple[Array, Array, Array]:
        """The α and the cone's multiplier at x, and the gradient but for the hinges' part."""
        hinges = self.hinges
        alpha = np.clip(self.alpha + self.row_weight * shortfalls, 0, hinges.caps)
        cone_dual = _project(self.cone_dual - self.cone_weight * x[self.in_cone])
        rest = hinges.quadratic * x + hinges.linear + self.anchor_weight * (x - self.anchor)
        rest[self.in_cone] -= cone_dual
        return alpha, cone_dual, rest

    def _travel(self, alpha: Array, cone_dual: Array) -> float:
        """How far this round has moved, in units of the objective; its error must be less."""
        return float(
            np.sum((alpha - self.alpha) ** 2) / self.row_weight
            + np.sum((cone_dual - self.cone_dual) ** 2) / self.cone_weight
            + np.sum((self.x - self.anchor) ** 2) * self.anchor_weight
        )

    def _newton_step(self, alpha: Array, gradient: Array) -> Array:
        hinges, movable, t = self.hinges, self.hinges.movable, self.hinges.t
        kinks = hinges.subset(np.flatnonzero((alpha > 0) & (alpha < hinges.caps)))
        slopes, axis = _projection_slopes(self.cone_dual - self.cone_weight * self.x[self.in_cone])
        across, radial, mixed = self.cone_weight * slopes
        diagonal = hinges.quadratic + self.anchor_weight
        diagonal[:movable] += across
        diagonal[t] += radial
        squares = np.append(kinks.signs**2 @ kinks.features**2, np.sum(kinks.tail**2, axis=1))
        # Only large columns are scaled: the small ones share eigenvalues, which costs few steps.
        sizes = diagonal + self.row_weight * squares
        scales = np.maximum(sizes, np.median(sizes)) ** -0.5

        def hessian_times(scaled: Array) -> Array:
            if self.should_stop():
                raise _Stopped
            v = scales * scaled
            product = diagonal * v + kinks.combine(self.row_weight * kinks.times(v))
            along = axis @ v[:movable]
            product[:movable] += ((radial - across) * along + mixed * v[t]) * axis
            product[t] += mixed * along
            return scales * product

        hessian = LinearOperator((hinges.size, hinges.size), hessian_times, dtype=float)
        return scales * cg(hessian, -scales * gradient, rtol=_CG_ACCURACY, maxiter=_CG_STEPS)[0]

    def _step_length(self, shortfalls: Array, step: Array, change: Array) -> float:
        def slope(length: float) -> float:
            alpha, _, rest = self._multipliers(self.x + length * step, shortfalls - length * change)
            return float(rest @ step - alpha @ change)

        if (at_end := slope(1.0)) <= 0:
            return 1.0
        return brentq(slope, 0, 1, rtol=0.02, disp=False) if slope(0.0) < 0 < at_end else 0.0


def _project(point: Array) -> Array:
    """The nearest point of the cone {(t, w): t ≥ ‖w‖}."""
    length = math.sqrt(point[1:] @ point[1:])
    if length <= abs(point[0]):
        return point * (point[0] > 0)
    height = (point[0] + length) / 2
    return np.append(height, point[1:] * (height / length))


def _projection_slopes(point: Array) -> tuple[Array, Array]:
    """The Jacobian of `_project`: across w, along w or t, between those two; and w's direction."""
    length = math.sqrt(point[1:] @ point[1:])
    if length <= abs(point[0]):
        return np.array([1.0, 1.0, 0.0]) * (point[0] > 0), np.zeros(len(point) - 1)
    return np.array([1 + point[0] / length, 1.0, 1.0]) / 2, point[1:] / length
