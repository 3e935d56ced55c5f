"""A binary tree of boxes as flat arrays, with its nodes in depth-first preorder."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from gsc_cvx.data.validation import Array

# A split's kind is 2·axis, plus 1 if the part above it comes first. A LEAF has a dual, and an
# EMPTY leaf holds no model. They are NumPy integers for the sake of compiled code.
LEAF, EMPTY = cast(list[int], list(np.array([-1, -2], np.int64)))
LOWER, UPPER = 0, 1  # the rows of a box


@dataclass(frozen=True, eq=False)
class Subtree:
    """The whole tree of a search, or a part of it that can be worked on alone.

    A *dual* is whatever proves a leaf's bound, such as Lagrange multipliers. Only the solver
    that made the duals can read them; to the tree they have just a `size` and `nbytes`.
    """

    box: Array  # the root's lower corner above its upper corner
    kinds: Array  # by node
    numbers: Array  # a split's value, or the multiplier μ of a leaf's secant
    bounds: Array  # what a leaf's dual proves; infinite where the search has nothing left to do
    duals: Any  # one for each LEAF, in order

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return int(self.kinds.nbytes + self.numbers.nbytes + self.bounds.nbytes + self.duals.nbytes)


def pending_counts(kinds: Array) -> Array:
    """For each node, how many boxes still wait for a node once it has been read."""
    return 1 + np.cumsum(np.where(kinds >= 0, 1, -1), dtype=np.int32)


def children_of(kinds: Array) -> Array:
    """For each node, the places of its first and second child; −1 for a leaf."""
    # A split's second child is the next node that begins with as many boxes waiting.
    waiting = np.append(1, pending_counts(kinds)[:-1])
    order = np.argsort(waiting.astype(np.min_scalar_type(waiting.max())), kind="stable")
    following = np.empty_like(order)
    following[order[:-1]] = order[1:]
    splits = np.flatnonzero(kinds >= 0)
    children = np.full((len(kinds), 2), -1)
    children[splits, 0], children[splits, 1] = splits + 1, following[splits]
    return children


def splits_by_depth(children: Array) -> list[Array]:
    """The nodes that have children, level by level from node 0, which is the root."""
    levels, nodes = [], np.zeros(1, int)
    while len(splits := nodes[children[nodes, 0] >= 0]):
        levels.append(splits)
        nodes = children[splits].ravel()
    return levels


def preorder(children: Array) -> Array:
    """The nodes of a tree that is given by each node's children, in depth-first preorder."""
    levels = splits_by_depth(children)
    sizes, places = np.ones(len(children), int), np.zeros(len(children), int)
    for splits in reversed(levels):
        sizes[splits] += sizes[children[splits]].sum(axis=1)
    for splits in levels:
        first, second = children[splits].T
        places[first] = places[splits] + 1
        places[second] = places[first] + sizes[first]
    order = np.empty_like(places)
    order[places] = np.arange(len(places))
    return order


def boxes_of(tree: Subtree, nodes: Array) -> tuple[Array, Array]:
    """The lower and upper corners of some nodes, with a row for each."""
    children, splits = children_of(tree.kinds), np.flatnonzero(tree.kinds >= 0)
    parents = np.zeros(len(tree.kinds), int)
    parents[children[splits]] = splits[:, None]
    lower, upper = (np.tile(corner, (len(nodes), 1)) for corner in tree.box)
    rows = np.flatnonzero(nodes > 0)
    nodes = nodes[rows]
    while len(rows):  # each box is cut by all of the splits on its way up to the root
        above = parents[nodes]
        axes, above_first = np.divmod(tree.kinds[above], 2)
        is_upper_part, values = (nodes == above + 1) == above_first, tree.numbers[above]
        lower[rows, axes] = np.maximum(lower[rows, axes], np.where(is_upper_part, values, -np.inf))
        upper[rows, axes] = np.minimum(upper[rows, axes], np.where(is_upper_part, np.inf, values))
        rows, nodes = rows[above > 0], above[above > 0]
    return lower, upper
