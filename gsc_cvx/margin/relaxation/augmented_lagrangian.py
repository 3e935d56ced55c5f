"""The method of multipliers on the relaxation, by Newton steps that form no matrix.

Each round minimises a smooth function of x, in which the hinges are rounded about the present α
and the cone is a penalty. Its Hessian involves only the rows whose α is between its limits.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.cones import Jacobian
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation.best_iterate import BestIterate
from gsc_cvx.margin.row_stack import squared

_LAST_WEIGHT = 1e7
_NEWTON_STEPS, _EASY_STEPS = 40, 10
_CG_STEPS, _CG_ACCURACY = 1000, 0.05
_PATIENCE = 12  # rounds in which the gap fails to fall


class _Stopped(Exception):
    """The caller wants the answer now."""


def solve_by_multipliers(
    program: Program, start: Array | None, should_stop: ShouldStop
) -> Solution:
    """Solve a wide program of any losses and terms, as far as time and rounding allow."""
    best, users = BestIterate(program), program.subset(slice(program.users))
    x = np.zeros(program.size) if start is None else start
    best.offer_point(x, program.residuals(x))
    row_square = float(np.sum(users.signs**2 @ squared(users.features))) / users.count
    close_by_newton(best, row_square or 1.0, should_stop)
    return Solution(best.x, best.alpha, best.lower)


def close_by_newton(best_iterate: BestIterate, row_square: float, should_stop: ShouldStop) -> None:
    """Narrow `best_iterate` from where it stands. `row_square` is a row's mean squared length."""
    Multipliers(best_iterate, row_square, should_stop).run()


class Multipliers:
    """x, α and the cone's multiplier, from one round to the next."""

    first_weight = 10.0  # of the penalties, against the problem's own curvature

    def __init__(
        self, best_iterate: BestIterate, row_square: float, should_stop: ShouldStop
    ) -> None:
        self.best_iterate, self.row_square, self.should_stop = best_iterate, row_square, should_stop
        self.program = program = best_iterate.program
        norms, weights = np.arange(program.t, program.b), np.arange(program.movable)
        self.x, self.alpha = best_iterate.x, best_iterate.alpha
        aggregate = program.combine(self.alpha)[weights]
        self.cone_dual = np.append(program.cone.support(aggregate), -aggregate)
        # The weights feel a curvature of about ‖g‖/t, which comes from the cone.
        cone_multiplier = program.curvature * self.x[norms].sum()
        gain = self.cone_dual[: len(norms)].sum()
        ratio = np.clip(gain / cone_multiplier, 1e-3, 1e3) if cone_multiplier else 1.0
        self.unit = max(float(ratio * program.curvature), 1 / program.largest_t**2)
        self.cone_unit = max(self.unit, program.curvature)

    def run(self) -> None:
        """Go on until the gap closes, stops falling, or the caller wants the answer."""
        best_iterate, weight, stalled = self.best_iterate, self.first_weight, 0
        with suppress(_Stopped):
            while not best_iterate.is_closed and stalled < _PATIENCE:
                before = best_iterate.gap
                steps = self.advance(weight)
                stalled = 0 if best_iterate.gap < 0.9 * before else stalled + 1
                # Heavier penalties make each round gain more, and cost more.
                if best_iterate.gap > 0.1 * before and (steps <= _EASY_STEPS or stalled > 1):
                    weight = min(4 * weight, _LAST_WEIGHT)

    def of_cone(self, v: Array) -> Array:
        """A vector's entries in the cone's order."""
        program = self.program
        return np.concatenate([v[program.t : program.b], v[: program.movable]])

    def add_to_cone(self, v: Array, entries: Array) -> None:
        """Add entries that are in the cone's order to a vector."""
        program = self.program
        v[program.t : program.b] += entries[: program.norms]
        v[: program.movable] += entries[program.norms :]

    def preconditioner(
        self, kinks: Program, weights: Array, diagonal: Array, cone: Jacobian
    ) -> Callable[[Array], Array]:
        """About the inverse square root of the Hessian that has these parts."""
        of_features = (weights * kinks.signs**2) @ squared(kinks.features)
        squares = np.append(of_features, kinks.tail**2 @ weights)
        # Only large columns are scaled: the small ones share eigenvalues, which costs few steps.
        sizes = diagonal + squares
        self.add_to_cone(sizes, self.cone_weight * cone.diagonal)
        scales = np.maximum(sizes, np.median(sizes)) ** -0.5
        return lambda v: scales * v

    def advance(self, weight: float) -> int:
        """One round. Returns the number of Newton steps that it took."""
        program = self.program
        self.row_weight = weight * self.unit / self.row_square
        self.cone_weight = weight * self.cone_unit
        self.anchor, self.anchor_weight = self.x, self.unit / weight
        residuals, steps, is_solved = program.residuals(self.x), 0, False
        alpha, cone_dual, rest = self._multipliers(self.x, residuals)
        while not is_solved and steps < _NEWTON_STEPS:
            gradient = rest - program.combine(alpha)
            step = self._newton_step(alpha, residuals, gradient)
            change = program.times(step)
            length = self._step_length(residuals, step, change)
            self.x, residuals = self.x + length * step, residuals - length * change
            alpha, cone_dual, rest = self._multipliers(self.x, residuals)
            is_solved = not length or -(gradient @ step) <= 0.1 * self._travel(alpha, cone_dual)
            steps += 1
        self.alpha, self.cone_dual = alpha, cone_dual
        self.best_iterate.offer_point(self.x, residuals, alpha)
        self.best_iterate.offer_dual(alpha)
        return steps

    def _multipliers(self, x: Array, residuals: Array) -> tuple[Array, Array, Array]:
        """The α and the cone's multiplier at x, and the gradient but for the hinges' part."""
        program = self.program
        alpha = np.clip(self.alpha + self.row_weight * residuals, 0, program.caps)
        for rows, loss in program.smooth_rows:
            alpha[rows] = program.caps[rows] * loss.slope(residuals[rows])
        cone_dual = program.cone.project(self.cone_dual - self.cone_weight * self.of_cone(x))
        rest = program.quadratic * x + program.linear + self.anchor_weight * (x - self.anchor)
        self.add_to_cone(rest, -cone_dual)
        return alpha, cone_dual, rest

    def _travel(self, alpha: Array, cone_dual: Array) -> float:
        """How far this round has moved, in units of the objective; its error must be less."""
        change = alpha - self.alpha
        for rows, _ in self.program.smooth_rows:
            change[rows] = 0
        return float(
            change @ change / self.row_weight
            + np.sum((cone_dual - self.cone_dual) ** 2) / self.cone_weight
            + np.sum((self.x - self.anchor) ** 2) * self.anchor_weight
        )

    def _newton_step(self, alpha: Array, residuals: Array, gradient: Array) -> Array:
        program = self.program
        weights = self.row_weight * ((alpha > 0) & (alpha < program.caps))
        for rows, loss in program.smooth_rows:
            weights[rows] = program.caps[rows] * loss.curvature(residuals[rows])
        curved = np.flatnonzero(weights)
        kinks, weights = program.subset(curved), weights[curved]
        cone = program.cone.jacobian(self.cone_dual - self.cone_weight * self.of_cone(self.x))
        diagonal = program.quadratic + self.anchor_weight
        scale = self.preconditioner(kinks, weights, diagonal, cone)

        def hessian_times(scaled: Array) -> Array:
            if self.should_stop():
                raise _Stopped
            v = scale(scaled)
            product = diagonal * v + kinks.combine(weights * kinks.times(v))
            self.add_to_cone(product, self.cone_weight * cone.times(self.of_cone(v)))
            return scale(product)

        hessian = LinearOperator((program.size, program.size), hessian_times, dtype=float)
        return scale(cg(hessian, -scale(gradient), rtol=_CG_ACCURACY, maxiter=_CG_STEPS)[0])

    def _step_length(self, residuals: Array, step: Array, change: Array) -> float:
        def slope(length: float) -> float:
            alpha, _, rest = self._multipliers(self.x + length * step, residuals - length * change)
            return float(rest @ step - alpha @ change)

        if (at_end := slope(1.0)) <= 0:
            return 1.0
        return brentq(slope, 0, 1, rtol=0.02, disp=False) if slope(0.0) < 0 < at_end else 0.0
