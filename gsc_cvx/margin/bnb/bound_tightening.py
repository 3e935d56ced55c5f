"""Shave each side of the root box as far as a target value allows."""

import math
from dataclasses import dataclass

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.margin.qp.active_set import CLOSED, SOLVED
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.problem.validation import Array

_MAX_STEPS = 12
_PRECISION = 0.02
_AXES_AT_ONCE = 3


@dataclass(frozen=True)
class Shaving:
    """An α that proves `value` for every direction with sign·u[axis] ≥ `level`."""

    axis: int
    sign: int
    level: float
    value: float
    sigma: float
    slope: float  # how fast σ grows as the level falls
    curvature: float
    rows: Array  # α's nonzero entries
    values: Array

    def level_for(self, cutoff: float) -> float:
        """The lowest level at which this α still proves `cutoff`; 1 or more if there is none."""
        square = self.sigma**2 + 2 * self.curvature * (self.value - cutoff)
        if not (0 <= square < math.inf and self.slope > 0):
            return math.inf
        return self.level - (math.sqrt(square) - self.sigma) / self.slope


def shave_all(root: Node, cutoff: float, executor: Executor) -> list[Shaving]:
    """Both sides of every axis. Flat axes come first, so each level is a guess for the next."""
    shavings: list[Shaving] = []
    guess = 1.0
    for first in range(0, root.shape.movable, _AXES_AT_ONCE):
        axes = range(first, min(first + _AXES_AT_ONCE, root.shape.movable))
        sides = [(root, axis, sign, cutoff, guess) for axis in axes for sign in (-1, 1)]
        shavings += executor.map(lambda side: _shave(*side), sides)
        levels = sorted(shaving.level_for(cutoff) for shaving in shavings[-len(sides) :])
        guess = min(max(levels[len(levels) // 2], _PRECISION), 1.0)
    return shavings


def _shave(root: Node, axis: int, sign: int, cutoff: float, level: float) -> Shaving:
    """Newton's method on the level, from a first guess. Every step's α is a proof of its own."""
    node, shape = root.branch(), root.shape
    direction = np.zeros(shape.movable)
    direction[axis] = sign
    best = Shaving(axis, sign, 1.0, -math.inf, 0.0, 0.0, 1.0, np.zeros(0, int), np.zeros(0))
    for _ in range(_MAX_STEPS):
        outcome = node.solve_beyond(direction, level, cutoff + 2 * (cutoff - root.value))
        if outcome not in (SOLVED, CLOSED):
            break
        alpha, x = node.alpha(), node.x
        rows = np.flatnonzero(alpha).astype(np.int32)
        sigma = shape.curvature * max(x[shape.t], 0)
        tangent = (node.value, sigma, node.cut_multiplier, shape.curvature)
        found = Shaving(axis, sign, level, *tangent, rows, alpha[rows])
        best = min(best, found, key=lambda shaving: shaving.level_for(cutoff))
        following = min(max(best.level_for(cutoff), -1.0), 1.0)
        if outcome == SOLVED and abs(following - level) < _PRECISION:
            break
        level = following
    return best
