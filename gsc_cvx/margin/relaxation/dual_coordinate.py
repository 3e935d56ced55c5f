"""The relaxation ‖w‖₂ ≤ t with many features, in memory proportional to the nonzeros.

Coordinate ascent on the dual is quick while the rows at their kinks are far from dependent.
Where it slows down, Newton's method with conjugate gradients takes over from its α.
"""

import math
from dataclasses import replace

import numpy as np

from gsc_cvx.data.validation import Array, dense
from gsc_cvx.margin.program import Program, ShouldStop, Solution, smallest_program
from gsc_cvx.margin.relaxation import dual_coordinate_kernel as sweep
from gsc_cvx.margin.relaxation.augmented_lagrangian import close_by_newton
from gsc_cvx.margin.relaxation.best_iterate import BestIterate

_STIFFNESS = 0.2  # of the constraints on α, against a row's own curvature
_ROUND_GAIN = 0.03  # the fall in the gap after which all rows are looked at again
_ROUND_SWEEPS = 40
_SLOW_PASSES = 60  # over all rows, without a tenfold fall in the gap


def solve_by_coordinates(
    program: Program, start: Array | None, should_stop: ShouldStop
) -> Solution:
    """Solve to a relative gap of 1e-9, or as far as time and rounding allow."""
    # The part of c that the intercept or a hard margin can absorb only stiffens the problem.
    t, tail, linear = program.t, dense(program.tail).copy(), program.linear.copy()
    free = tail[1:]
    absorbed = np.linalg.lstsq(free.T, tail[0])[0]
    tail[0] -= absorbed @ free
    linear[t] -= absorbed @ linear[t + 1 :]
    best_iterate = BestIterate(replace(program, tail=tail, linear=linear))
    ascent = _Ascent(best_iterate)
    if start is not None:
        start = np.concatenate([start[: t + 1], start[t + 1 :] + absorbed * start[t]])
        best_iterate.offer_point(start, best_iterate.program.residuals(start))
    ascent.run(should_stop)
    if not (best_iterate.is_closed or should_stop()):
        close_by_newton(best_iterate, ascent.row_square, should_stop)
    x = best_iterate.x
    x[t + 1 :] -= absorbed * x[t]
    return Solution(x, best_iterate.alpha, best_iterate.lower)


def compile_kernels() -> None:
    """Sweep once."""
    _Ascent(BestIterate(smallest_program())).sweep(np.arange(2), math.inf)


class _Ascent:
    """Sweeps over the rows whose α may still change.

    The constraints y·α = 0 and Σα = 1 enter by the method of multipliers, and the multipliers
    are the intercept and the hard margin themselves.
    """

    def __init__(self, best_iterate: BestIterate) -> None:
        self.best_iterate, self.program = best_iterate, best_iterate.program
        program = self.program
        self.rows = sweep.lay_out(program)
        self.alpha = self.rows.table[:, sweep.ALPHA]
        self.squares = self.rows.table[:, [sweep.MOVABLE_SQUARE, sweep.FIXED_SQUARE]].mean(axis=0)
        self.row_square = float(self.squares.sum()) or 1.0
        self.shift_square = float(np.mean(program.tail[0] ** 2))
        self.free = np.zeros(2)
        self.generator = np.random.default_rng(0)
        self.passes = 0.0
        # The optimum may be w = 0, where an α at its limits is the likeliest proof.
        best_iterate.offer_dual(program.caps)
        if program.is_hard:
            self.alpha[:] = best_iterate.alpha
        self._refresh()
        if program.is_hard:
            self.free[len(program.tail) - 2] = program.times(self._point()).mean()

    def run(self, should_stop: ShouldStop) -> None:
        """Go on until the gap closes, or shrinks too slowly."""
        best_iterate, clearance = self.best_iterate, math.inf
        milestone, milestone_passes = math.inf, 0.0
        while True:
            order = self._review(clearance)
            if best_iterate.gap < milestone / 10:
                milestone, milestone_passes = best_iterate.gap, self.passes
            is_slow = self.passes > milestone_passes + _SLOW_PASSES
            if best_iterate.is_closed or is_slow or should_stop():
                return
            aim = max(_ROUND_GAIN * best_iterate.gap, best_iterate.goal / 2)
            for _ in range(_ROUND_SWEEPS):
                order, gap, clearance = self.sweep(order, clearance)
                if gap <= aim or should_stop():
                    break

    def _review(self, clearance: float) -> Array:
        """Offer the present point and α, and return the rows that are not clear of their kinks."""
        self._refresh()
        x = self._point()
        residuals = self.program.residuals(x)
        self.best_iterate.offer_point(x, residuals)
        self.best_iterate.offer_dual(self.alpha)
        self.passes += 2
        is_clear = np.where(residuals > 0, self.alpha == self.program.caps, self.alpha == 0)
        return np.flatnonzero(~is_clear | (np.abs(residuals) <= clearance))

    def _refresh(self) -> None:
        """Sum g afresh, so that rounding does not build up."""
        aggregate = self.program.combine(self.alpha) - self.program.linear
        self.aggregate, self.imbalance = np.split(aggregate, [self.program.t + 1])

    def sweep(self, order: Array, clearance: float) -> tuple[Array, float, float]:
        """Pass over `order`; returns the rows that stay, their gap, and the largest residual."""
        program, count = self.program, len(self.imbalance)
        gain = max(self._reach_and_gain()[1], 0.01 / program.curvature)
        slope = gain * self.squares[0] + (self.squares[1] + self.shift_square) / program.curvature
        stiffness = _STIFFNESS * (slope or 1.0)
        self.free[:count] += stiffness * self.imbalance
        before = self.free.copy()
        self.generator.shuffle(order)
        self.passes += len(order) / program.count
        sizes = program.movable, program.level, program.curvature
        state = order, self.aggregate, self.free
        kept, gap, worst = sweep.sweep(*self.rows, *state, *sizes, stiffness, clearance)
        self.imbalance += (self.free - before)[:count] / stiffness
        return order[:kept], gap, worst

    def _reach_and_gain(self) -> tuple[float, float]:
        movable = self.aggregate[: self.program.movable]
        return sweep.reach_and_gain(movable @ movable, self.aggregate[-1], self.program.curvature)

    def _point(self) -> Array:
        """The x that α calls for."""
        program, (t, gain) = self.program, self._reach_and_gain()
        movable, fixed = np.split(self.aggregate[:-1], [program.movable])
        free = self.free[: len(self.imbalance)]
        return np.concatenate([gain * movable, fixed / program.curvature, [t], free])
