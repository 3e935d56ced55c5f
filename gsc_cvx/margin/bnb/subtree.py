"""A part of the search's tree, as arrays that a kernel reads and writes in one pass."""

from typing import NamedTuple

import numpy as np

from gsc_cvx.jit.decorators import constants
from gsc_cvx.margin.qp.arrays import LOWER, UPPER
from gsc_cvx.problem.validation import Array

# A split's kind is 2·axis, plus 1 if the part above it comes first. The others are leaves.
LEAF, EMPTY = constants([-1, -2])


class Subtree(NamedTuple):
    """Nodes in depth-first preorder. As in a certificate, each leaf's α changes the one before."""

    region: Array  # the root's box
    capped: Array  # the rows whose α is at its cap before any change; the others' is 0
    kinds: Array
    numbers: Array  # a split's value, or a leaf's μ
    bounds: Array  # what a leaf's α proves; infinite where the search has nothing left to do
    ends: Array  # where a node's changes end
    rows: Array  # by change
    values: Array


def pending_counts(kinds: Array) -> Array:
    """For each node, how many boxes still wait for a node once it has been read."""
    return 1 + np.cumsum(np.where(kinds >= 0, 1, -1), dtype=np.int32)


def children(tree: Subtree, caps: Array) -> tuple[Subtree, Subtree]:
    """The two subtrees under the root, in their order."""
    middle = 2 + int(np.argmax(pending_counts(tree.kinds[1:]) == 0))
    axis, above_first = divmod(int(tree.kinds[0]), 2)
    first, second = tree.region.copy(), tree.region.copy()
    first[LOWER if above_first else UPPER, axis] = tree.numbers[0]
    second[UPPER if above_first else LOWER, axis] = tree.numbers[0]

    end, alpha = tree.ends[middle - 1], np.where(tree.capped, caps, 0.0)
    alpha[tree.rows[:end]] = tree.values[:end]
    capped = alpha >= caps
    between = np.flatnonzero((alpha > 0) & ~capped).astype(np.int32)
    nodes = (tree.kinds, tree.numbers, tree.bounds, tree.ends)
    # Copies, or a small child would keep all of its parent in memory.
    head = [array[1:middle].copy() for array in nodes]
    head += tree.rows[:end].copy(), tree.values[:end].copy()
    tail = [array[middle:].copy() for array in nodes]
    tail[-1] += len(between) - end
    tail += np.append(between, tree.rows[end:]), np.append(alpha[between], tree.values[end:])
    return Subtree(first, tree.capped, *head), Subtree(second, capped, *tail)
