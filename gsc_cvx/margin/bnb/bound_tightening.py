"""Optimisation-based bound tightening: cut from each side of the root box what a cutoff allows."""

import math
from dataclasses import dataclass

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.margin.bnb.certificate_builder import dual_changes
from gsc_cvx.margin.bnb.subtree import LEAF, Subtree
from gsc_cvx.margin.qp.active_set import CLOSED, SOLVED
from gsc_cvx.margin.qp.arrays import LOWER, UPPER
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.problem.validation import Array

_MAX_STEPS = 12
_PRECISION = 0.02
_AXES_AT_ONCE = 3


@dataclass(frozen=True)
class Slab:
    """The directions with sign·u[axis] ≥ `level`, and an α that proves the cutoff for them."""

    axis: int
    sign: int
    level: float
    alpha: tuple[Array, Array]  # the rows and values of its nonzeros


def find_slabs(root: Node, cutoff: float, executor: Executor) -> list[Slab]:
    """Both sides of every axis. Flat axes come first, so each level is a guess for the next."""
    slabs: list[Slab] = []
    guess = 1.0
    for first in range(0, root.shape.movable, _AXES_AT_ONCE):
        axes = range(first, min(first + _AXES_AT_ONCE, root.shape.movable))
        sides = [(root, axis, sign, cutoff, guess) for axis in axes for sign in (-1, 1)]
        slabs += executor.map(lambda side: _widest_slab(*side), sides)
        levels = sorted(slab.level for slab in slabs[-len(sides) :])
        guess = min(max(levels[len(levels) // 2], _PRECISION), 1.0)
    return [slab for slab in slabs if slab.level < 1]


def first_tree(root: Node, slabs: list[Slab], cutoff: float) -> Subtree:
    """A split and a closed leaf for each slab, and then the rest of the box as an open leaf."""
    box, nodes = root.region.copy(), []
    for slab in slabs:
        value = float(np.clip(slab.sign * slab.level, *box[[LOWER, UPPER], slab.axis]))
        box[UPPER if slab.sign > 0 else LOWER, slab.axis] = value
        nodes += [(2 * slab.axis + (slab.sign > 0), value, math.inf), (LEAF, 0.0, cutoff)]
    kinds, numbers, bounds = np.array([*nodes, (LEAF, 0.0, -math.inf)]).T.copy()
    count = len(root.packed.caps)
    ends, rows, values = dual_changes([*(slab.alpha for slab in slabs), root.sparse_alpha()], count)
    changes = rows, values / root.packed.row_scales[rows]
    ends = np.append(0, ends)[np.cumsum(kinds == LEAF)]
    capped = np.zeros(count, bool)
    return Subtree(root.region, capped, kinds.astype(np.int32), numbers, bounds, ends, *changes)


def _widest_slab(root: Node, axis: int, sign: int, cutoff: float, level: float) -> Slab:
    """Newton's method on the level, with bisection where it stalls. Each step's α proves a slab."""
    node, direction = root.branch(), sign * np.eye(1, root.shape.movable, axis)[0]
    best, tried, too_low = Slab(axis, sign, 1.0, (np.zeros(0, int), np.zeros(0))), [], -1.0
    for _ in range(_MAX_STEPS):
        outcome = node.solve_beyond(direction, level, cutoff + 2 * (cutoff - root.value))
        if outcome not in (SOLVED, CLOSED):
            break
        if (proven := level - _excess(node, cutoff)) < best.level:
            best = Slab(axis, sign, proven, node.sparse_alpha())
        tried.append(level)
        too_low = max(too_low, level) if node.value < cutoff else too_low
        has_converged = outcome == SOLVED and abs(best.level - level) < _PRECISION
        if has_converged or best.level - too_low < _PRECISION:
            break
        is_new = min(abs(best.level - other) for other in tried) > _PRECISION / 4
        level = best.level if is_new else (too_low + best.level) / 2
    return best


def _excess(node: Node, cutoff: float) -> float:
    """How far the cut's level can fall before the node's α no longer proves `cutoff`."""
    curvature, slope = node.shape.curvature, node.cut_multiplier  # of σ, as the level falls
    sigma = curvature * max(node.x[node.shape.t], 0)
    square = sigma**2 + 2 * curvature * (node.value - cutoff)
    return (
        (math.sqrt(square) - sigma) / slope if 0 <= square < math.inf and slope > 0 else -math.inf
    )
