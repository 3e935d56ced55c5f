"""Optimisation-based bound tightening: cut from each side of a box what a cutoff allows.

A *side* is an axis and a sign. Its *slab* at a *level* is the part of the box with
sign·u[axis] ≥ level, so the lower the level, the thicker the slab. A level of 1 stands for no slab.
"""

import math
from collections.abc import Sequence

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.data.validation import Array
from gsc_cvx.search.solver import Relaxation, Slab, SubtreeSolver, Worker
from gsc_cvx.search.subtree import LEAF, LOWER, UPPER, Subtree

LAYERS = 4  # open slabs at each end of the first axis, where most of the good directions lie
_MOST_STEPS = 12
_PRECISION = 0.02  # of a level
_LEAST_WAVE = 6  # sides that start from the same guess


def find_slabs(
    solver: SubtreeSolver, root: Relaxation, cutoff: float, executor: Executor
) -> list[Slab]:
    """A slab for each side. Flat axes come first, so each wave's level is a guess for the next."""
    sides, wave = _sides(root), max(_LEAST_WAVE, solver.batch)
    slabs: list[Slab] = []
    guess = 1.0

    def thickest(batch: Sequence[tuple[int, int]]) -> list[Slab]:
        worker = solver.worker(executor.control.stop_flag)
        return _thickest_slabs(worker, root, batch, [guess] * len(batch), cutoff)

    for some in _batches(sides, wave):
        cost = solver.solve_flops if solver.is_shareable else 0
        parts = executor.map(thickest, _batches(some, solver.batch), cost)
        found = [slab for part in parts for slab in part]
        levels = sorted([slab.level_for(cutoff) for slab in found] + [1.0] * len(some))
        slabs, guess = slabs + found, max(levels[len(some) // 2], _PRECISION)
    return slabs


def tightened(
    solver: SubtreeSolver, worker: Worker, tree: Subtree, cutoff: float, guesses: Array
) -> tuple[Subtree, Array]:
    """On one thread, a tree's box with its slabs cut off, and their levels as the next guesses."""
    first_dual = solver.divide(tree.duals, 1)[0]
    leaf = Subtree(tree.box, np.full(1, LEAF, np.int32), np.zeros(1), np.zeros(1), first_dual)
    box = worker.relax(leaf, cutoff)
    slabs: list[Slab] = []
    if box.is_open:
        for batch in _batches(_sides(box), solver.batch):
            # A guess may lie right at a sign constraint.
            levels = [guesses[axis, int(sign > 0)] + _PRECISION / 4 for axis, sign in batch]
            slabs += _thickest_slabs(worker, box, batch, levels, cutoff)
    found = _levels(slabs, cutoff, len(guesses))
    return tree_of_slabs(solver, box, slabs, cutoff), np.where(found < 1, found, guesses)


def log_volume(slabs: list[Slab], cutoff: float, dimension: int) -> float:
    """Of the box that the slabs leave of [−1, 1]ᵈ, to the base 2."""
    widths = _levels(slabs, cutoff, dimension).sum(axis=1)
    return float(np.log2(np.maximum(widths, _PRECISION)).sum())


def tree_of_slabs(
    solver: SubtreeSolver,
    root: Relaxation,
    slabs: list[Slab],
    cutoff: float,
    core: float = 1.0,
) -> Subtree:
    """A split and a leaf for each side, whose slab is as thick as the cutoff allows.

    Then open slabs are cut off as well, until only the share `core` of each width is left.
    """
    box, nodes, duals = root.box.copy(), [], []
    for slab in slabs:
        level, side = slab.level_for(cutoff), UPPER if slab.sign > 0 else LOWER
        if level < slab.sign * box[side, slab.axis]:
            value = box[side, slab.axis] = np.clip(slab.sign * level, *box[:, slab.axis])
            nodes += [(2 * slab.axis + (slab.sign > 0), value, math.inf), (LEAF, 0.0, cutoff)]
            duals.append(slab.dual)
    open_leaf = LEAF, 0.0, np.fmax(root.value, -math.inf)
    if core < 1:
        for axis, (lower, upper) in enumerate(box.T):
            margin = (1 - core) * (upper - lower) / 2
            for depth in np.linspace(0, margin, 1 + (LAYERS if axis == 0 else 1))[1:]:
                nodes += [(2 * axis, lower + depth, math.inf), open_leaf]
                nodes += [(2 * axis + 1, upper - depth, math.inf), open_leaf]
                duals += [root.dual, root.dual]
    kinds, numbers, bounds = np.array([*nodes, open_leaf]).T.copy()
    packed = solver.pack([*duals, root.dual])
    return Subtree(root.box, kinds.astype(np.int32), numbers, bounds, packed)


class _Bracket:
    """Newton's method on one side's level, with bisection where that stalls."""

    def __init__(self, root: Relaxation, side: tuple[int, int], guess: float) -> None:
        axis, sign = side
        self._too_low, self._proven = sorted(sign * root.box[:, axis])
        self._tried: list[float] = []
        self.level = min(max(guess, self._too_low), self._proven)
        self.best: Slab | None = None

    def learn(self, slab: Slab, cutoff: float) -> bool:
        """Take the slab at `level`, choose the next level, and say whether it is worth trying."""
        # A slab that is too weak for this cutoff may do for a lower one.
        if self.best is None or slab.level_for(cutoff) < self._proven:
            self.best, self._proven = slab, min(slab.level_for(cutoff), self._proven)
        self._tried.append(self.level)
        if slab.value < cutoff:
            self._too_low = max(self._too_low, self.level)
        has_converged = slab.is_optimal and abs(self._proven - self.level) < _PRECISION
        if has_converged or self._proven - self._too_low < _PRECISION:
            return False
        is_new = min(abs(self._proven - other) for other in self._tried) > _PRECISION / 4
        self.level = self._proven if is_new else (self._too_low + self._proven) / 2
        return True


def _thickest_slabs(
    worker: Worker,
    root: Relaxation,
    sides: Sequence[tuple[int, int]],
    guesses: Sequence[float],
    cutoff: float,
) -> list[Slab]:
    brackets = [_Bracket(root, side, guess) for side, guess in zip(sides, guesses, strict=True)]
    probe, active = worker.probe(root, sides), list(range(len(sides)))
    # A slab that is solved some way beyond the cutoff tells how much thicker it can be.
    horizon = cutoff + 2 * abs(cutoff - root.value)
    for _ in range(_MOST_STEPS):
        slabs = probe(np.array(active), np.array([brackets[i].level for i in active]), horizon)
        pairs = zip(active, slabs, strict=True)
        active = [i for i, slab in pairs if slab and brackets[i].learn(slab, cutoff)]
        if not active:
            break
    return [bracket.best for bracket in brackets if bracket.best]


def _sides(root: Relaxation) -> list[tuple[int, int]]:
    return [(axis, sign) for axis in range(root.box.shape[1]) for sign in (-1, 1)]


def _batches(sides: Sequence[tuple[int, int]], size: int) -> list[Sequence[tuple[int, int]]]:
    return [sides[first : first + size] for first in range(0, len(sides), size)]


def _levels(slabs: list[Slab], cutoff: float, dimension: int) -> Array:
    """Each axis's lower and upper level."""
    levels = np.ones((dimension, 2))
    for slab in slabs:
        side = slab.axis, int(slab.sign > 0)
        levels[side] = min(levels[side], slab.level_for(cutoff))
    return levels
