"""The search's tree: subtrees that can be worked on apart, under the splits that join them."""

import heapq
import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.search.solver import SubtreeSolver
from gsc_cvx.search.subtree import LEAF, LOWER, UPPER, Subtree, pending_counts
from gsc_cvx.search.tightening import LAYERS

# The way from the root: a byte for each split, 0 for its first child. Paths sort into preorder.
Path: TypeAlias = bytes

_NODES_TO_REDO = 400  # per axis: a larger subtree took longer than tightening it would save


class Tree:
    """Its leaves cover the root's box at all times, so it is always a certificate."""

    def __init__(self, solver: SubtreeSolver, root: Subtree) -> None:
        self.solver, self._box = solver, root.box
        self.subtrees: dict[Path, Subtree] = {}
        self.untightened: set[Path] = set()  # subtrees whose boxes are to be tightened
        self.nodes = self.entries = self.nbytes = 0  # the entries are those of all duals
        self.flops = 0  # that jobs have spent on it
        self._splits: dict[Path, tuple[int, float]] = {}  # each one's kind and value
        self._idle: list[tuple[float, Path]] = []  # a heap, by the least bound of an open leaf
        self._checked_out: dict[Path, float] = {}
        self._final_bound = math.inf
        self._add(b"", root)

    @property
    def dimension(self) -> int:
        """The number of axes."""
        return int(self._box.shape[1])

    @property
    def leaves(self) -> int:
        """The number of leaves."""
        return self.nodes // 2 + 1

    @property
    def bound(self) -> float:
        """The least bound of any leaf."""
        return min(self.least_open, self._final_bound)

    @property
    def least_open(self) -> float:
        """The least bound of a leaf that can be split."""
        return min([self.least_idle, *self._checked_out.values()])

    @property
    def least_idle(self) -> float:
        """The least bound of an open leaf that no job is working on."""
        return self._idle[0][0] if self._idle else math.inf

    def sample_bounds(self, count: int) -> Array:
        """The finite bounds among some `count` leaves from all over the tree."""
        stride = 1 + 2 * (self.nodes // (4 * count))  # odd, since kinds tend to alternate
        bounds = np.concatenate([tree.bounds[::-stride] for tree in self.subtrees.values()])
        return bounds[np.isfinite(bounds)]

    def snapshot(self) -> Callable[[], Subtree]:
        """A function that gives the tree in one piece, as it stands now."""
        return partial(_joined, self.solver, self._box, dict(self._splits), dict(self.subtrees))

    def check_out(self, target: float, most_entries: int, leave_work: bool) -> Path:
        """Reserve the subtree with the least bound for a job, until `check_in`.

        It is divided if it is large or, with `leave_work`, if it has every leaf below `target`.
        """
        while True:
            least, path = heapq.heappop(self._idle)
            tree = self.subtrees[path]
            has_all = leave_work and self.least_idle >= target
            is_large = len(tree.kinds) > 1 and tree.duals.size > most_entries
            is_shared = has_all and np.count_nonzero(tree.bounds < target) > 1
            if path in self.untightened or not (is_large or is_shared):
                self._checked_out[path] = least
                return path
            self._divide(path)

    def check_in(self, path: Path, tree: Subtree, final_bound: float = math.inf) -> None:
        """Put `tree` in the place of a subtree that was checked out."""
        del self._checked_out[path]
        self._remove(path)
        self._add(path, tree)
        self._final_bound = min(self._final_bound, final_bound)

    def cancel_jobs(self) -> None:
        """Take back, as they were, all the subtrees that are checked out."""
        for path in list(self._checked_out):
            self.check_in(path, self.subtrees[path])

    def mark_slabs(self) -> None:
        """Mark as untightened the slabs that the first splits cut off, one after another.

        Little of a slab's wide box counts, so it pays to tighten it before it is searched far.
        """
        for path in (b"\1" * k for k in range(4 * self.dimension + 2 * LAYERS)):
            if len(self.subtrees[path].kinds) == 1:
                return
            cuts_slab = not _begins_by_branching(self.subtrees[path])
            self._idle = sorted(entry for entry in self._idle if entry[1] != path)
            self._divide(path)
            if cuts_slab and _is_worth_tightening(self.subtrees[path + b"\0"]):
                self.untightened.add(path + b"\0")

    def _divide(self, path: Path) -> None:
        tree = self.subtrees[path]
        self._remove(path)
        self._splits[path] = int(tree.kinds[0]), float(tree.numbers[0])
        self.nodes += 1
        for step, child in zip((b"\0", b"\1"), _under_root(self.solver, tree), strict=True):
            self._add(path + step, child)

    def _add(self, path: Path, tree: Subtree) -> None:
        self.subtrees[path] = tree
        self._count(tree, 1)
        heapq.heappush(self._idle, (float(tree.bounds.min()), path))

    def _remove(self, path: Path) -> None:
        self._count(self.subtrees.pop(path), -1)

    def _count(self, tree: Subtree, sign: int) -> None:
        self.nodes += sign * len(tree.kinds)
        self.entries += sign * tree.duals.size
        self.nbytes += sign * tree.nbytes


def _begins_by_branching(tree: Subtree) -> bool:
    """Branching splits a box in the middle or at 0, and a slab is cut off elsewhere."""
    return tree.numbers[0] in (tree.box[:, tree.kinds[0] // 2].mean(), 0)


def _is_worth_tightening(slab: Subtree) -> bool:
    if len(slab.kinds) == 1:
        return bool(slab.kinds[0] == LEAF)
    is_small = len(slab.kinds) <= _NODES_TO_REDO * slab.box.shape[1]
    return is_small and LEAF in slab.kinds and _begins_by_branching(slab)


def _under_root(solver: SubtreeSolver, tree: Subtree) -> tuple[Subtree, Subtree]:
    """The root's two subtrees, as copies, or a small one would keep its parent in memory."""
    middle = 2 + int(np.argmax(pending_counts(tree.kinds[1:]) == 0))
    axis, above_first = divmod(int(tree.kinds[0]), 2)
    first, second = tree.box.copy(), tree.box.copy()
    first[LOWER if above_first else UPPER, axis] = tree.numbers[0]
    second[UPPER if above_first else LOWER, axis] = tree.numbers[0]
    duals = solver.divide(tree.duals, int(np.count_nonzero(tree.kinds[:middle] == LEAF)))

    def part(box: Array, nodes: slice, own_duals: object) -> Subtree:
        kinds, numbers, bounds = (a[nodes].copy() for a in (tree.kinds, tree.numbers, tree.bounds))
        return Subtree(box, kinds, numbers, bounds, own_duals)

    return part(first, slice(1, middle), duals[0]), part(second, slice(middle, None), duals[1])


def _joined(
    solver: SubtreeSolver,
    box: Array,
    splits: dict[Path, tuple[int, float]],
    subtrees: dict[Path, Subtree],
) -> Subtree:
    parts: dict[Path, tuple[object, ...]] = {
        path: (*split, math.inf) for path, split in splits.items()
    }
    parts |= {path: (tree.kinds, tree.numbers, tree.bounds) for path, tree in subtrees.items()}
    kinds, numbers, bounds = map(np.hstack, zip(*(parts[p] for p in sorted(parts)), strict=True))
    duals = solver.join([subtrees[path].duals for path in sorted(subtrees)])
    return Subtree(box, kinds.astype(np.int32), numbers, bounds, duals)
