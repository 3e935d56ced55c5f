"""The relaxation ‖w‖₂ ≤ t with many features, in memory proportional to the nonzeros.

Coordinate ascent on the dual is quick while the rows at their kinks are far from dependent.
Where it slows down, Newton's method with conjugate gradients takes over from its α.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from gsc_cvx.margin.program import Hinges, smallest_program
from gsc_cvx.margin.relaxation import dual_coordinate_kernel as sweep
from gsc_cvx.margin.relaxation.augmented_lagrangian import close_by_newton
from gsc_cvx.margin.relaxation.best_iterate import Bracket
from gsc_cvx.margin.relaxation.interior_point import Relaxed
from gsc_cvx.problem.validation import Array

_STIFFNESS = 0.2  # of the constraints on α, against a row's own curvature
_ROUND_GAIN = 0.03  # the fall in the gap after which all rows are looked at again
_ROUND_SWEEPS = 40
_SLOW_PASSES = 60  # over all rows, without a tenfold fall in the gap


def solve_by_coordinates(
    hinges: Hinges, start: Array | None, should_stop: Callable[[], bool]
) -> Relaxed:
    """Solve to a relative gap of 1e-9, or as far as time and rounding allow."""
    # The part of c that the intercept or a hard margin can absorb only stiffens the problem.
    t, free = hinges.t, hinges.tail[1:]
    absorbed = np.linalg.lstsq(free.T, hinges.tail[0])[0]
    tail, linear = hinges.tail.copy(), hinges.linear.copy()
    tail[0] -= absorbed @ free
    linear[t] -= absorbed @ linear[t + 1 :]
    bracket = Bracket(replace(hinges, tail=tail, linear=linear))
    ascent = _Ascent(bracket)
    if start is not None:
        start = np.concatenate([start[: t + 1], start[t + 1 :] + absorbed * start[t]])
        bracket.offer_point(start, bracket.hinges.shortfalls(start))
    ascent.run(should_stop)
    if not (bracket.is_closed or should_stop()):
        close_by_newton(bracket, ascent.row_square, should_stop)
    x = bracket.x
    x[t + 1 :] -= absorbed * x[t]
    return Relaxed(x, bracket.alpha, bracket.lower)


@cache
def compile_kernels() -> None:
    """Sweep once."""
    _Ascent(Bracket(smallest_program())).sweep(np.arange(2), math.inf)


class _Ascent:
    """Sweeps over the rows whose α may still change.

    The constraints y·α = 0 and Σα = 1 enter by the method of multipliers, and the multipliers
    are the intercept and the hard margin themselves.
    """

    def __init__(self, bracket: Bracket) -> None:
        self.bracket, self.hinges = bracket, bracket.hinges
        hinges = self.hinges
        self.rows = sweep.lay_out(hinges)
        self.alpha = self.rows.table[:, sweep.ALPHA]
        self.squares = self.rows.table[:, [sweep.MOVABLE_SQUARE, sweep.FIXED_SQUARE]].mean(axis=0)
        self.row_square = float(self.squares.sum()) or 1.0
        self.push_square = float(np.mean(hinges.tail[0] ** 2))
        self.free = np.zeros(2)
        self.generator = np.random.default_rng(0)
        self.passes = 0.0
        # The optimum may be w = 0, where an α at its limits is the likeliest proof.
        bracket.offer_dual(hinges.caps)
        if not hinges.level:
            self.alpha[:] = bracket.alpha
        self._refresh()
        if not hinges.level:
            self.free[len(hinges.tail) - 2] = hinges.times(self._point()).mean()

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Go on until the gap closes, or shrinks too slowly."""
        bracket, clearance = self.bracket, math.inf
        milestone, milestone_passes = math.inf, 0.0
        while True:
            order = self._review(clearance)
            if bracket.gap < milestone / 10:
                milestone, milestone_passes = bracket.gap, self.passes
            is_slow = self.passes > milestone_passes + _SLOW_PASSES
            if bracket.is_closed or is_slow or should_stop():
                return
            aim = max(_ROUND_GAIN * bracket.gap, bracket.goal / 2)
            for _ in range(_ROUND_SWEEPS):
                order, gap, clearance = self.sweep(order, clearance)
                if gap <= aim or should_stop():
                    break

    def _review(self, clearance: float) -> Array:
        """Offer the present point and α, and return the rows that are not clear of their kinks."""
        self._refresh()
        x = self._point()
        shortfalls = self.hinges.shortfalls(x)
        self.bracket.offer_point(x, shortfalls)
        self.bracket.offer_dual(self.alpha)
        self.passes += 2
        is_clear = np.where(shortfalls > 0, self.alpha == self.hinges.caps, self.alpha == 0)
        return np.flatnonzero(~is_clear | (np.abs(shortfalls) <= clearance))

    def _refresh(self) -> None:
        """Sum g afresh, so that rounding does not build up."""
        pull = self.hinges.combine(self.alpha) - self.hinges.linear
        self.pull, self.imbalance = np.split(pull, [self.hinges.t + 1])

    def sweep(self, order: Array, clearance: float) -> tuple[Array, float, float]:
        """Pass over `order`; returns the rows that stay, their gap, and the worst shortfall."""
        hinges, count = self.hinges, len(self.imbalance)
        gain = max(self._reach_and_gain()[1], 0.01 / hinges.curvature)
        slope = gain * self.squares[0] + (self.squares[1] + self.push_square) / hinges.curvature
        stiffness = _STIFFNESS * (slope or 1.0)
        self.free[:count] += stiffness * self.imbalance
        before = self.free.copy()
        self.generator.shuffle(order)
        self.passes += len(order) / hinges.count
        program = hinges.movable, hinges.level, hinges.curvature
        state = order, self.pull, self.free
        kept, gap, worst = sweep.sweep(*self.rows, *state, *program, stiffness, clearance)
        self.imbalance += (self.free - before)[:count] / stiffness
        return order[:kept], gap, worst

    def _reach_and_gain(self) -> tuple[float, float]:
        movable = self.pull[: self.hinges.movable]
        return sweep.reach_and_gain(movable @ movable, self.pull[-1], self.hinges.curvature)

    def _point(self) -> Array:
        """The x that α calls for."""
        hinges, (t, gain) = self.hinges, self._reach_and_gain()
        movable, fixed = np.split(self.pull[:-1], [hinges.movable])
        free = self.free[: len(self.imbalance)]
        return np.concatenate([gain * movable, fixed / hinges.curvature, [t], free])
