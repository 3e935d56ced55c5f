"""The relaxation |wⱼ| ≤ t with many features, by the primal-dual hybrid gradient method.

Most weights end at ±t, and nothing curves the objective in the others. Newton's method would meet
thousands of kinks in each step, whereas a step of this method is projected past all of them.
Halpern's iteration speeds it up: each step is doubled, and then drawn back towards an anchor.
"""

import math
from itertools import count

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation.best_iterate import BestIterate
from gsc_cvx.margin.relaxation.preconditioner import Preconditioner

_REVIEW_STEPS = 20
_PATIENCE = 3000  # steps, beyond twice those so far, in which the gap fails to halve
# The anchor moves once the steps have shrunk to the first share, or to the second and grow again.
_SHRUNK, _STALLED = 0.2, 0.8
_OLDEST_ANCHOR = 0.36  # as a share of all steps
_NEAR, _FAR_FEWER = 0.3, 0.6  # a residual, and a share of the present rows
_LOSS_STEPS, _NORM_STEPS = 2, 30  # of Newton's method, each from the last step's answer


def solve_by_projections(program: Program, _: Array | None, should_stop: ShouldStop) -> Solution:
    """Solve a soft program down to its `enough_gap`, or as far as time and rounding allow."""
    best, method = BestIterate(program), _Steps(program, np.arange(program.count))
    best.offer_dual(np.where(program.caps < np.inf, program.caps, 0.0))  # often proves w = 0
    point = anchor = np.zeros(program.size + program.count)
    age, first, last = 0, math.inf, math.inf
    milestone, deadline = math.inf, _PATIENCE
    for steps in count(1):
        end, age = method.step(point), age + 1
        if age == 1:
            first = last = method.length(end - point)
        if steps % _REVIEW_STEPS == 0:
            x, alpha = method.solution(end)
            residuals = program.residuals(x)
            best.offer_point(x, residuals, alpha)
            best.offer_dual(alpha)
            if best.gap < milestone / 2:
                milestone, deadline = best.gap, 3 * steps + _PATIENCE
            if best.is_closed or steps > deadline or should_stop():
                break
            length = method.length(end - point)
            has_shrunk = length <= _SHRUNK * first or last < length <= _STALLED * first
            if has_shrunk or age >= _OLDEST_ANCHOR * steps:
                method.rebalance(end - anchor)
                if (rows := _better_rows(program, method.rows, residuals, alpha)) is not None:
                    method = _Steps(program, rows, method.balance)
                    end = method.vector(x, alpha)
                point, anchor, age = end, end, 0
                continue
            last = length
        point = (age * (2 * end - point) + anchor) / (age + 1)
    return Solution(best.x, best.alpha, best.lower)


def _better_rows(program: Program, rows: Array, residuals: Array, alpha: Array) -> Array | None:
    """Rows to go on with, if far fewer will do or if one that was left out has a loss."""
    if program.terms or not program.users_loss.has_margin:
        return None
    is_near, is_missed = (alpha > 0) | (residuals > -_NEAR), residuals > 0
    is_missed[rows] = False
    if is_missed.any():
        is_near[rows] = True
    elif not 0 < is_near.sum() < _FAR_FEWER * len(rows):
        return None
    return np.flatnonzero(is_near)


class _Steps:
    """The method's map for some of the rows, on vectors that hold a point and then their α."""

    def __init__(self, whole: Program, rows: Array, balance: float = 1.0) -> None:
        program = whole if len(rows) == whole.count else whole.subset(rows)
        self.program, self.units = program, Preconditioner(program)
        self.rows, self.balance, self._count = rows, balance, whole.count
        self.primal, self.dual = self.units.columns / balance, self.units.rows * balance
        self._t, self._residuals = 0.0, np.zeros(program.count)

    def step(self, vector: Array) -> Array:
        """A step in the point, and then one in α that looks ahead to twice that step."""
        program = self.program
        point, alpha = vector[: program.size], vector[program.size :]
        moved = point + self.primal * (self.units.combine(alpha) - program.linear)
        moved /= 1 + self.primal * program.quadratic
        self._project(moved)
        ahead = program.residuals(self.units.x(2 * moved - point))
        return np.concatenate([moved, self._multipliers(alpha + self.dual * ahead)])

    def length(self, change: Array) -> float:
        """That of a step, in the norm in which steps never grow."""
        point, alpha = np.split(change, [self.program.size])
        square = point @ (point / self.primal) + alpha @ (alpha / self.dual)
        return math.sqrt(max(square + 2 * alpha @ self.program.times(self.units.x(point)), 0))

    def rebalance(self, change: Array) -> None:
        """Give longer steps to the side that has travelled further, and shorter to the other."""
        point, alpha = np.split(change, [self.program.size])
        squares = point @ (point / self.primal), alpha @ (alpha / self.dual)
        if min(squares) > 0:
            factor = np.clip((squares[1] / squares[0]) ** 0.25, 0.1, 10)
            self.primal, self.dual = self.primal / factor, self.dual * factor
            self.balance *= factor

    def solution(self, vector: Array) -> tuple[Array, Array]:
        """The whole program's x and α."""
        alpha = np.zeros(self._count)
        alpha[self.rows] = vector[self.program.size :]
        return self.units.x(vector[: self.program.size]), alpha

    def vector(self, x: Array, alpha: Array) -> Array:
        """The inverse of `solution`."""
        return np.append(2 * x - self.units.x(x), alpha[self.rows])

    def _project(self, point: Array) -> None:
        """Onto the cone, in place. t is a weighted mean of itself and the weights beyond it."""
        program = self.program
        weights, shares = point[: program.movable], 1 / self.primal[: program.movable]
        sizes, own = np.abs(weights), 1 / self.primal[program.t] + program.curvature
        for _ in range(_NORM_STEPS):
            beyond, before = shares * (sizes > self._t), self._t
            self._t = max((own * point[program.t] + beyond @ sizes) / (own + beyond.sum()), 0.0)
            if self._t == before:
                break
        point[program.t] = self._t
        weights.clip(-self._t, self._t, out=weights)

    def _multipliers(self, aims: Array) -> Array:
        """The proximal step in α. A smooth row's is cap·ψ′(r), where step·r + cap·ψ′(r) = aim."""
        program = self.program
        alpha = aims.clip(0, program.caps)
        for rows, loss in program.smooth_rows:
            caps, step, r = program.caps[rows], self.dual[rows], self._residuals[rows]
            for _ in range(_LOSS_STEPS):
                excess, most = step * r + caps * loss.slope(r) - aims[rows], 1 + np.abs(r) / 2
                r = r - np.clip(excess / (step + caps * loss.curvature(r)), -most, most)
            self._residuals[rows], alpha[rows] = r, caps * loss.slope(r)
        return alpha
