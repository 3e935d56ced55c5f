"""Best-first branch and bound (Land and Doig), which minimises over boxes."""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.problem.validation import Array


@dataclass(eq=False)
class Node:
    """The box lower ≤ u ≤ upper."""

    lower: Array
    upper: Array
    bound: float = -np.inf  # no point of the box has a lower value; infinite if it has no point
    solution: Any = None  # of the relaxation that gave the bound
    split: tuple[int, float] | None = None  # the axis and the value at which it was cut
    children: tuple["Node", ...] = ()  # the parts below and above the cut

    def __lt__(self, other: "Node") -> bool:
        return self.bound < other.bound


class Tree:
    """A search that may be left at any time, even by an exception: its leaves cover the roots.

    `relax(node)` returns a bound on the node's box and a solution; the node arrives with its
    parent's. `branch(node)` returns an axis and a value, or None if no cut would help.
    """

    def __init__(
        self,
        boxes: Iterable[tuple[Array, Array]],
        relax: Callable[[Node], tuple[float, Any]],
        branch: Callable[[Node], tuple[int, float] | None],
    ) -> None:
        self._relax, self._branch = relax, branch
        self.nodes = 0  # how many have been relaxed
        self.roots = [self._solved(Node(lower, upper)) for lower, upper in boxes]
        self._open = sorted(self.roots)  # a heap of the leaves that may yet be cut
        self._final_bound = np.inf  # the least bound of the other leaves

    @property
    def bound(self) -> float:
        """The least bound of any leaf, and so a bound on the minimum."""
        return min(self._open[0].bound if self._open else np.inf, self._final_bound)

    def step(self, cutoff: float) -> bool:
        """Cut the box of least bound in two. False means that none below `cutoff` is left."""
        if not self._open or self._open[0].bound >= cutoff:
            return False
        node = self._open[0]
        if (split := self._branch(node)) is None:
            self._final_bound = min(self._final_bound, node.bound)
            heapq.heappop(self._open)
            return True
        axis, value = split
        below = Node(node.lower, node.upper.copy(), node.bound, node.solution)
        above = Node(node.lower.copy(), node.upper, node.bound, node.solution)
        below.upper[axis] = above.lower[axis] = value
        node.children, node.split = (self._solved(below), self._solved(above)), split
        node.solution = None
        heapq.heapreplace(self._open, below)
        heapq.heappush(self._open, above)
        return True

    def splits_and_leaves(self) -> tuple[list[Node], list[Node]]:
        """The nodes that were cut, each before its children, and the others from left to right."""
        splits: list[Node] = []
        leaves: list[Node] = []
        pending = self.roots[::-1]
        while pending:
            node = pending.pop()
            (splits if node.children else leaves).append(node)
            pending += node.children[::-1]
        return splits, leaves

    def _solved(self, node: Node) -> Node:
        bound, node.solution = self._relax(node)
        node.bound = max(node.bound, bound)
        self.nodes += 1
        return node


def tree_arrays(splits: list[Node], leaves: list[Node]) -> dict[str, Array]:
    """The fields in which a certificate holds a tree: split j is named j, and leaf j is −1 − j."""
    names = {node: j for j, node in enumerate(splits)}
    names |= {node: -1 - j for j, node in enumerate(leaves)}
    axes, values = np.array([node.split for node in splits], float).reshape(-1, 2).T
    children = np.array([names[child] for node in splits for child in node.children], np.int32)
    return {
        "split_axis": axes.astype(np.int32),
        "split_value": values,
        "children": children.reshape(-1, 2),
    }
