"""The boxes of a certificate's leaves, which cover the root by construction."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import require
from ..rounding import Array
from .format import MAX_DEPTH, MarginCertificate

_BATCH_ENTRIES = 2**15


@dataclass(frozen=True)
class Boxes:
    """Some nodes of the tree, each with the corners of its box."""

    nodes: Array
    lower: Array
    upper: Array

    def take(self, some: Array) -> "Boxes":
        """Some of them, by position."""
        return Boxes(self.nodes[some], self.lower.take(some, 0), self.upper.take(some, 0))


def walk(certificate: MarginCertificate, root: Array, width: int) -> Iterator[Boxes]:
    """The leaves of a well-formed certificate by their numbers, in batches.

    Args:
        certificate: It has the tree.
        root: The lower and the upper corner of the box that the tree divides.
        width: How many numbers the caller needs for each leaf, which sets the size of a batch.
    """
    batch = max(1, _BATCH_ENTRIES // width)
    first = np.array([0 if len(certificate.split_axis) else -1])
    pending, found = [(0, Boxes(first, root[:1], root[1:]))], []
    while pending:
        depth, boxes = pending.pop()
        require(depth <= MAX_DEPTH, f"the tree is deeper than the limit of {MAX_DEPTH} splits")
        found.append(boxes.take(np.flatnonzero(boxes.nodes < 0)))
        splits = np.flatnonzero(boxes.nodes >= 0)
        for start in range(0, len(splits), batch):
            twice = boxes.take(np.repeat(splits[start : start + batch], 2))
            pending.append((depth + 1, _halves(certificate, twice)))
        if not pending or len(found) > 64 or sum(len(some.nodes) for some in found) >= batch:
            parts = zip(*((some.nodes, some.lower, some.upper) for some in found), strict=True)
            nodes, lower, upper = map(np.concatenate, parts)
            yield Boxes(-1 - nodes, lower, upper)
            found = []


def _halves(certificate: MarginCertificate, twice: Boxes) -> Boxes:
    """Cut each box, given twice, into the part below its split and the part above."""
    splits, lower, upper = twice.nodes[::2], twice.lower, twice.upper
    axis, value = certificate.split_axis[splits], certificate.split_value[splits]
    below = 2 * np.arange(len(splits))
    is_inside = (lower[below, axis] <= value) & (value <= upper[below, axis])
    require(is_inside.all(), "a split lies outside the box that it cuts")
    upper[below, axis] = value
    lower[below + 1, axis] = value
    return Boxes(certificate.children.take(splits, 0).ravel(), lower, upper)
