"""The search's tree: subtrees that can be worked on apart, under the splits that join them."""

import heapq
import math
from typing import TypeAlias

import numpy as np

from gsc_cvx.margin.bnb.subtree import LEAF, Subtree, children
from gsc_cvx.problem.validation import Array

# The way from the root: a byte for each split, 0 for its first child. Paths sort into preorder.
Path: TypeAlias = bytes


class Tree:
    """Its leaves cover every direction at all times, so it is always a certificate."""

    def __init__(self, root: Subtree, caps: Array) -> None:
        self._caps = caps
        self.splits: dict[Path, tuple[int, float]] = {}  # each one's kind and value
        self.subtrees: dict[Path, Subtree] = {}
        self.loose: set[Path] = set()  # leaves whose boxes are to be tightened before any split
        self.nodes = self.changes = 0
        self._idle: list[tuple[float, Path]] = []  # a heap, by the least bound of an open leaf
        self._lent: dict[Path, float] = {}
        self._final_bound = math.inf
        self._add(b"", root)

    @property
    def bound(self) -> float:
        """The least bound of any leaf."""
        return min(self.least_open, self._final_bound)

    @property
    def least_open(self) -> float:
        """The least bound of a leaf that can be split."""
        return min([self.least_idle, *self._lent.values()])

    @property
    def least_idle(self) -> float:
        """The least bound of an open leaf that nobody is working on."""
        return self._idle[0][0] if self._idle else math.inf

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return 28 * self.nodes + 12 * self.changes + len(self.subtrees) * len(self._caps)

    def sample_bounds(self, count: int) -> Array:
        """The finite bounds among some `count` leaves from all over the tree."""
        stride = 1 + 2 * (self.nodes // (4 * count))  # odd, since kinds tend to alternate
        bounds = np.concatenate([tree.bounds[::-stride] for tree in self.subtrees.values()])
        return bounds[np.isfinite(bounds)]

    def lend(self, target: float, most_changes: int, leave_work: bool) -> Path:
        """Choose the subtree with the least bound, until it is given back.

        It is divided if it is large or, with `leave_work`, if it has every leaf below `target`.
        """
        while True:
            least, path = heapq.heappop(self._idle)
            tree = self.subtrees[path]
            has_all = leave_work and self.least_idle >= target
            is_large = len(tree.kinds) > 1 and len(tree.rows) > most_changes
            if not (is_large or (has_all and np.count_nonzero(tree.bounds < target) > 1)):
                self._lent[path] = least
                return path
            self._divide(path)

    def mark_slabs(self, depth: int) -> None:
        """Mark as loose the leaves without a secant that a chain of `depth` splits cuts off."""
        for path in (b"\1" * k for k in range(depth)):
            if path in self.subtrees and len(self.subtrees[path].kinds) > 1:
                self._idle = sorted(entry for entry in self._idle if entry[1] != path)
                self._divide(path)
            first = self.subtrees.get(path + b"\0")
            if first and first.kinds[0] == LEAF and not first.numbers[0]:
                self.loose.add(path + b"\0")

    def give_back(self, path: Path, tree: Subtree, final_bound: float = math.inf) -> None:
        """Put `tree` in the place of one that was lent."""
        del self._lent[path]
        self._remove(path)
        self._add(path, tree)
        self._final_bound = min(self._final_bound, final_bound)

    def recall(self) -> None:
        """Take back, as they were, all the subtrees that are lent."""
        for path in list(self._lent):
            self.give_back(path, self.subtrees[path])

    def _divide(self, path: Path) -> None:
        tree = self.subtrees[path]
        self._remove(path)
        self.splits[path] = int(tree.kinds[0]), float(tree.numbers[0])
        self.nodes += 1
        for step, child in zip((b"\0", b"\1"), children(tree, self._caps), strict=True):
            self._add(path + step, child)

    def _add(self, path: Path, tree: Subtree) -> None:
        self.subtrees[path] = tree
        self.nodes, self.changes = self.nodes + len(tree.kinds), self.changes + len(tree.rows)
        heapq.heappush(self._idle, (float(tree.bounds.min()), path))

    def _remove(self, path: Path) -> None:
        tree = self.subtrees.pop(path)
        self.nodes, self.changes = self.nodes - len(tree.kinds), self.changes - len(tree.rows)
