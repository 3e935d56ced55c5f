"""Optimisation-based bound tightening: cut from each side of a box what a cutoff allows."""

import math
from collections.abc import Sequence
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
# Added to each level. At a margin of zero, a level's error is the square root of a rounding error,
# and a level right at a sign constraint takes a huge α.
_SLACK = 1e-5
_AXES_AT_ONCE = 3


@dataclass(frozen=True)
class Slab:
    """An α that proves `value` for the box's directions with sign·u[axis] ≥ `level`."""

    axis: int
    sign: int
    level: float
    value: float
    sigma: float
    slope: float  # how fast σ grows as the level falls
    curvature: float
    alpha: tuple[Array, Array]  # the rows and values of its nonzeros
    flops: int  # that it took to find

    def level_for(self, cutoff: float) -> float:
        """The lowest level at which this α still proves `cutoff`; 1 if there is none."""
        square = self.sigma**2 + 2 * self.curvature * (self.value - cutoff)
        if not (0 <= square < math.inf and self.slope > 0):
            return 1.0
        return min(self.level - (math.sqrt(square) - self.sigma) / self.slope + _SLACK, 1.0)


def find_slabs(node: Node, cutoff: float, executor: Executor) -> list[Slab]:
    """Both sides of every axis. Flat axes come first, so each level is a guess for the next."""
    slabs: list[Slab] = []
    guess = 1.0
    for first in range(0, node.shape.movable, _AXES_AT_ONCE):
        axes = range(first, min(first + _AXES_AT_ONCE, node.shape.movable))
        sides = [(node.branch(), axis, sign, cutoff, guess) for axis in axes for sign in (-1, 1)]
        found = list(filter(None, executor.map(lambda side: _widest_slab(*side), sides)))
        levels = sorted([slab.level_for(cutoff) for slab in found] + [1.0] * len(sides))
        slabs, guess = slabs + found, max(levels[len(sides) // 2], _PRECISION)
    return slabs


def find_slabs_near(node: Node, cutoff: float, levels: Array) -> list[Slab]:
    """The same on one thread, from guesses of each axis's lower and upper levels."""
    sides = [(axis, sign) for axis in range(node.shape.movable) for sign in (-1, 1)]
    levels = levels + _PRECISION / 4  # as a guess may lie right at a sign constraint
    slabs = (
        _widest_slab(node.branch(node.work), axis, sign, cutoff, levels[axis, int(sign > 0)])
        for axis, sign in sides
    )
    return list(filter(None, slabs))


def slab_levels(slabs: list[Slab], cutoff: float, dimension: int) -> Array:
    """Each axis's lower and upper level, with 1 where there is no slab."""
    levels = np.ones((dimension, 2))
    for slab in slabs:
        side = slab.axis, int(slab.sign > 0)
        levels[side] = min(levels[side], slab.level_for(cutoff))
    return levels


def log_volume(slabs: list[Slab], cutoff: float, dimension: int) -> float:
    """Of the box that the slabs leave of [−1, 1]ᵈ, to the base 2."""
    widths = slab_levels(slabs, cutoff, dimension).sum(axis=1)
    return float(np.log2(np.maximum(widths, _PRECISION)).sum())


def tree_of_slabs(
    node: Node, slabs: list[Slab], cutoffs: Sequence[float], core: float = 1.0
) -> Subtree:
    """For each cutoff, from the highest, a split and a leaf for each side's widest slab.

    Then open slabs are cut off as well, until only the share `core` of each width is left.
    """
    box, nodes, alphas = node.region.copy(), [], []
    cuts = [(cutoff, slab.level_for(cutoff), slab) for cutoff in cutoffs for slab in slabs]
    cuts.sort(key=lambda cut: (-cut[0], cut[2].axis, cut[2].sign, cut[1]))
    for cutoff, level, slab in cuts:
        side = UPPER if slab.sign > 0 else LOWER
        if level < slab.sign * box[side, slab.axis]:
            value = box[side, slab.axis] = np.clip(slab.sign * level, *box[:2, slab.axis])
            nodes += [(2 * slab.axis + (slab.sign > 0), value, math.inf), (LEAF, 0.0, cutoff)]
            alphas.append(slab.alpha)
    rest, alpha = (LEAF, 0.0, np.fmax(node.value, -math.inf)), node.sparse_alpha()
    for axis in range(node.shape.movable if core < 1 else 0):
        lower, upper = box[[LOWER, UPPER], axis]
        margin = (1 - core) * (upper - lower) / 2
        nodes += [(2 * axis, lower + margin, math.inf), rest]
        nodes += [(2 * axis + 1, upper - margin, math.inf), rest]
        alphas += [alpha, alpha]
    kinds, numbers, bounds = np.array([*nodes, rest]).T.copy()
    ends, rows, values = dual_changes([*alphas, alpha], len(node.packed.caps))
    ends = np.append(0, ends)[np.cumsum(kinds == LEAF)]
    capped = np.zeros(len(node.packed.caps), bool)
    changes = rows, values / node.packed.row_scales[rows]
    return Subtree(node.region, capped, kinds.astype(np.int32), numbers, bounds, ends, *changes)


def _widest_slab(node: Node, axis: int, sign: int, cutoff: float, level: float) -> Slab | None:
    """Newton's method on the level, with bisection where it stalls. Each step's α proves a slab."""
    shape, began, highest = node.shape, node.flops, cutoff + 2 * abs(cutoff - node.value)
    direction = sign * np.eye(1, shape.movable, axis)[0]
    too_low, proven = sorted(sign * node.region[[LOWER, UPPER], axis])
    best, tried, level = None, [], min(max(level, too_low), proven)
    for _ in range(_MAX_STEPS):
        outcome = node.solve_beyond(direction, level, highest)
        if outcome not in (SOLVED, CLOSED):
            break
        t = max(node.x[shape.t], 0)
        tangent = node.value, shape.curvature * t, node.cut_multiplier, shape.curvature
        slab = Slab(axis, sign, level, *tangent, node.sparse_alpha(), node.flops - began)
        # A slab that is too weak for this cutoff may do for a lower one.
        if best is None or slab.level_for(cutoff) < proven:
            best, proven = slab, min(slab.level_for(cutoff), proven)
        tried.append(level)
        too_low = max(too_low, level) if node.value < cutoff else too_low
        # At t = 0, as where a hard margin cannot be positive, α says nothing of lower levels.
        has_slope = outcome == SOLVED and t > 1e-9 * node.packed.least_x
        if (has_slope and abs(proven - level) < _PRECISION) or proven - too_low < _PRECISION:
            break
        is_new = min(abs(proven - other) for other in tried) > _PRECISION / 4
        level = proven if is_new else (too_low + proven) / 2
    return best
