"""Best-first branch and bound (Land and Doig) within a subtree, on a batch of boxes at a time."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.search.solver import Expansion, Goal, Probe, Relaxation, Slab, SubtreeSolver
from gsc_cvx.search.subtree import (
    EMPTY,
    LEAF,
    LOWER,
    UPPER,
    Subtree,
    boxes_of,
    children_of,
    preorder,
)

NO_SPLIT, _UNSOLVED = -1, -2  # in place of an axis


class Table:
    """A dataclass whose fields are arrays with a row for each item."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def __setitem__(self, rows: Array | slice, other: Self) -> None:
        for column, new in zip(vars(self).values(), vars(other).values(), strict=True):
            column[rows] = new

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of all parts, one after another."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass
class Boxes(Table):
    """Boxes for `NodeSolver.solve`, which fills in all but the corners."""

    lower: Array
    upper: Array
    # Each box arrives with its parent's entries in these four, and the parent's proof still holds.
    bounds: Array  # no model in the box has a lower value; infinite if it holds none
    duals: Array  # the numbers that prove the bound
    mu: Array  # the multiplier of the box's secant, if the certificate has such a thing
    starts: Array  # anything that helps to solve the halves; the tree does not keep it
    axes: Array  # on which to split the box, or NO_SPLIT
    values: Array  # at which to split it
    places: Array  # in the tree


@dataclass(frozen=True)
class Found:
    """What `NodeSolver.solve` has to say beyond the boxes."""

    flops: float  # spent, Python's overhead included; a core does about 3e9 a second
    point: Array | None = None  # the best real model met below the cutoff, or else the nearest
    distance: float = math.inf  # 0 for a real model, and up to 1 for a point far from being one


@dataclass
class DualRows(Table):
    """The duals of a `NodeSolver`'s leaves, each with the split that is planned for its box."""

    duals: Array
    axes: Array
    values: Array

    @property
    def size(self) -> int:
        """How many numbers the duals have."""
        return int(self.duals.size)

    @property
    def nbytes(self) -> int:
        """The memory that they take."""
        return int(self.duals.nbytes + self.axes.nbytes + self.values.nbytes)


class NodeSolver(SubtreeSolver):
    """Bounds boxes and chooses their splits. A dual is a row of numbers of one fixed length."""

    least_flops, is_best_first = 1e8, True

    @abstractmethod
    def solve(self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]) -> Found:
        """Raise each box's bound, at most until it reaches `cutoff`, and choose its split."""

    def starts_for(self, duals: Array) -> Array:
        """`Boxes.starts` for leaves of which the tree has kept only the duals."""
        return np.empty((len(duals), 0))

    def solve_slabs(
        self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]
    ) -> tuple[float, Array, Array, float]:
        """As `solve`, with μ = 0. Gives the flops, and what `Slab` says of other levels.

        That is each box's σ, the slopes of σ along each axis, and the curvature. With zeros for
        those, bound tightening is a bisection.
        """
        flops = self.solve(boxes, cutoff, should_stop).flops
        return flops, np.zeros(len(boxes)), np.zeros(boxes.lower.shape), 0.0

    def boxes(self, lower: Array, upper: Array, duals: Array) -> Boxes:
        """Unsolved boxes, which start from `duals` but have no bound yet."""
        count = len(duals)
        bounds, axes = np.full(count, -np.inf), np.full(count, _UNSOLVED)
        mu, values = np.zeros((2, count))
        return Boxes(
            lower, upper, bounds, duals, mu, self.starts_for(duals), axes, values, 0 * axes
        )

    def worker(self, stop_flag: Array) -> "_BestFirst":
        return _BestFirst(self, stop_flag)

    def pack(self, duals: Sequence[Array] | Array) -> DualRows:
        return DualRows(
            np.array(duals, float), np.full(len(duals), _UNSOLVED), np.zeros(len(duals))
        )

    def divide(self, duals: DualRows, count: int) -> tuple[DualRows, DualRows]:
        return duals[np.arange(count)], duals[np.arange(count, len(duals))]

    def join(self, parts: Sequence[DualRows]) -> DualRows:
        return DualRows.joined(parts)

    def largest_job(self, flops: float) -> int:
        return 2**18  # generous, as a small subtree has too few open boxes to fill a batch


class _BestFirst:
    """The worker of every `NodeSolver`."""

    nbytes = flops = 0

    def __init__(self, solver: NodeSolver, stop_flag: Array) -> None:
        self._solver, self._should_stop = solver, lambda: bool(stop_flag[0])

    def expand(self, tree: Subtree, goal: Goal) -> Expansion:
        growth, began, nearest = _Growth(tree), self.flops, Found(0)
        queue = _Queue(self._open_leaves(tree, goal.target), self._solver.batch)
        # A real model below the cutoff ends the job, as it lowers the cutoff for all jobs.
        while queue and nearest.distance > 0 and self.flops - began < goal.flops:
            chosen = queue.pop()
            is_new = chosen.axes == _UNSOLVED
            boxes = Boxes.joined([chosen[is_new], growth.split(chosen[~is_new])])
            found = self._solver.solve(boxes, goal.cutoff, self._should_stop)
            self.flops += int(found.flops)
            nearest = found if found.distance < nearest.distance else nearest
            if self._should_stop():  # the solve may have been cut short
                boxes.axes[:] = _UNSOLVED
                queue.push(boxes)
                break
            is_open = (boxes.bounds < goal.target) & (boxes.axes != NO_SPLIT)
            growth.add_leaves(boxes[~is_open], goal.cutoff)
            queue.push(boxes[is_open])
        growth.add_leaves(queue.rest(), goal.cutoff)
        point = np.empty(0) if nearest.point is None else nearest.point
        return Expansion(
            growth.tree(), self.flops - began, growth.final_bound, point, nearest.distance
        )

    def relax(self, leaf: Subtree, cutoff: float) -> Relaxation:
        lower, upper = leaf.box[:, None].copy()
        boxes = self._solver.boxes(lower, upper, leaf.duals.duals.copy())
        self.flops += int(self._solver.solve_slabs(boxes, cutoff, self._should_stop)[0])
        value = float(boxes.bounds[0])
        return Relaxation(leaf.box, value, boxes.duals[0], value < cutoff, boxes)

    def probe(self, relaxation: Relaxation, sides: Sequence[tuple[int, int]]) -> Probe:
        axes, signs = np.transpose(sides)
        latest: Boxes = relaxation.warm_start[np.zeros(len(sides), int)]
        spent = np.zeros(len(sides))

        def solve(which: Array, levels: Array, cutoff: float) -> list[Slab | None]:
            boxes, rows = latest[which], np.arange(len(which))
            axis, sign = axes[which], signs[which]
            boxes.lower[rows, axis] = np.where(sign > 0, levels, relaxation.box[LOWER, axis])
            boxes.upper[rows, axis] = np.where(sign > 0, relaxation.box[UPPER, axis], -levels)
            boxes.bounds[:] = -np.inf
            flops, sigma, slopes, curvature = self._solver.solve_slabs(
                boxes, cutoff, self._should_stop
            )
            latest.duals[which], latest.starts[which] = boxes.duals, boxes.starts
            spent[which] += flops / len(which)
            self.flops += int(flops)
            slope = np.maximum(-sign * slopes[rows, axis], 0)
            is_optimal = (slope > 0) & (boxes.bounds < cutoff)
            return [
                Slab(
                    axis=int(axis[i]),
                    sign=int(sign[i]),
                    level=levels[i],
                    value=boxes.bounds[i],
                    dual=boxes.duals[i],
                    flops=int(spent[place]),
                    sigma=sigma[i],
                    slope=slope[i],
                    curvature=curvature,
                    is_optimal=is_optimal[i],
                )
                for i, place in enumerate(which)
            ]

        return solve

    def _open_leaves(self, tree: Subtree, target: float) -> Boxes:
        places = np.flatnonzero(tree.bounds < target)
        rows: DualRows = tree.duals[np.cumsum(tree.kinds == LEAF)[places] - 1]
        boxes = self._solver.boxes(*boxes_of(tree, places), rows.duals)
        boxes.bounds, boxes.mu, boxes.places = tree.bounds[places], tree.numbers[places], places
        # A leaf that was closed under a wider tolerance may have been solved only that far.
        boxes.axes, boxes.values = np.where(rows.axes < 0, _UNSOLVED, rows.axes), rows.values
        return boxes


class _Queue:
    """The open boxes of one job, which leave in batches, roughly in the order of their bounds."""

    def __init__(self, boxes: Boxes, batch: int) -> None:
        self._batch, self._next, self._later = batch, boxes[:0], [boxes]

    def __bool__(self) -> bool:
        return bool(len(self._next)) or any(map(len, self._later))

    def push(self, boxes: Boxes) -> None:
        """Add some boxes."""
        self._later.append(boxes)

    def pop(self) -> Boxes:
        """A batch. Sorting copies every box, so one sort serves for a quarter of them."""
        if not len(self._next):
            boxes = Boxes.joined(self._later)
            order = np.argsort(boxes.bounds, kind="stable")
            count = self._batch * (1 + len(boxes) // (4 * self._batch))
            self._next, self._later = boxes[order[:count]], [boxes[order[count:]]]
        batch, self._next = self._next[: self._batch], self._next[self._batch :]
        return batch

    def rest(self) -> Boxes:
        """All that are left."""
        return Boxes.joined([self._next, *self._later])


class _Growth:
    """The splits and leaves that one job adds to a subtree. New nodes get the next places."""

    def __init__(self, tree: Subtree) -> None:
        self._old, self._nodes = tree, len(tree.kinds)
        self._splits: list[tuple[Array, Array, Array, Array]] = []
        self._leaves: list[tuple[Array, Array, Array, Array, DualRows]] = []
        self.final_bound = math.inf

    def split(self, boxes: Boxes) -> Boxes:
        """The two halves of each box."""
        below = 2 * np.arange(len(boxes))
        halves = boxes[np.repeat(np.arange(len(boxes)), 2)]
        halves.upper[below, boxes.axes] = halves.lower[below + 1, boxes.axes] = boxes.values
        halves.places = self._nodes + np.arange(len(halves))
        self._splits.append((boxes.places, boxes.axes, boxes.values, halves.places))
        self._nodes += len(halves)
        return halves

    def add_leaves(self, boxes: Boxes, cutoff: float) -> None:
        """Keep these boxes as they are."""
        is_final = (boxes.axes == NO_SPLIT) & (boxes.bounds < cutoff)
        self.final_bound = min(self.final_bound, boxes.bounds[is_final].min(initial=np.inf))
        kinds = np.where(boxes.bounds == np.inf, EMPTY, LEAF)
        bounds = np.where(is_final, np.inf, boxes.bounds)
        rows = DualRows(boxes.duals, boxes.axes, boxes.values)
        self._leaves.append((boxes.places, kinds, boxes.mu, bounds, rows))

    def tree(self) -> Subtree:
        """The subtree with all that was added."""
        old, added = self._old, (0, self._nodes - len(self._old.kinds))
        kinds, numbers, bounds = (np.pad(a, added) for a in (old.kinds, old.numbers, old.bounds))
        children = np.pad(children_of(old.kinds), (added, (0, 0)), constant_values=-1)
        for places, axes, values, halves in self._splits:
            kinds[places], numbers[places], bounds[places] = 2 * axes, values, np.inf
            children[places] = halves.reshape(-1, 2)
        parts, rows = [old.duals], np.pad(np.cumsum(old.kinds == LEAF) - 1, added)
        count = len(old.duals)
        for places, leaf_kinds, mu, leaf_bounds, duals in self._leaves:
            kinds[places], numbers[places], bounds[places] = leaf_kinds, mu, leaf_bounds
            rows[places] = count + np.arange(len(duals))
            parts.append(duals)
            count += len(duals)
        order = preorder(children)
        duals = DualRows.joined(parts)[rows[order[kinds[order] == LEAF]]]
        return Subtree(old.box, kinds[order], numbers[order], bounds[order], duals)
