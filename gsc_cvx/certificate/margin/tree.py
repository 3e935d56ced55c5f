"""The boxes of a certificate's leaves, which cover every direction by construction."""

from collections.abc import Iterator

import numpy as np

from gsc_cvx.certificate.margin.format import MAX_DEPTH, MarginCertificate
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.problem.validation import Array

_BATCH_ENTRIES = 2**15


def leaf_boxes(
    certificate: MarginCertificate, dimension: int, p: float
) -> Iterator[tuple[Array, Array, Array]]:
    """Batches of (leaf indices, lower corners, upper corners) of a well-formed certificate."""
    if p == 1 and len(certificate.leaf_dual) > 1:
        return _faces(dimension)
    return _walk(certificate, dimension)


def _faces(dimension: int) -> Iterator[tuple[Array, Array, Array]]:
    """The unit sphere of the ∞-norm: leaf 2j is the face uⱼ = −1, and leaf 2j + 1 is uⱼ = 1."""
    for axis in range(dimension):
        lower, upper = -np.ones((2, dimension)), np.ones((2, dimension))
        lower[:, axis] = upper[:, axis] = -1, 1
        yield 2 * axis + np.arange(2), lower, upper


def _walk(certificate: MarginCertificate, dimension: int) -> Iterator[tuple[Array, Array, Array]]:
    batch = max(1, _BATCH_ENTRIES // max(dimension, 1))
    root = np.array([0 if len(certificate.split_axis) else -1])
    pending = [(0, root, -np.ones((1, dimension)), np.ones((1, dimension)))]
    while pending:
        depth, nodes, lower, upper = pending.pop()
        if depth > MAX_DEPTH:
            raise InvalidCertificate(f"the tree is deeper than the limit of {MAX_DEPTH} splits")
        leaves, splits = np.flatnonzero(nodes < 0), np.flatnonzero(nodes >= 0)
        if len(leaves):
            yield -1 - nodes[leaves], lower.take(leaves, 0), upper.take(leaves, 0)
        for first in range(0, len(splits), batch):
            some = splits[first : first + batch]
            twice = np.repeat(some, 2)
            halves = _halve(certificate, nodes[some], lower.take(twice, 0), upper.take(twice, 0))
            pending.append((depth + 1, *halves))


def _halve(
    certificate: MarginCertificate, splits: Array, lower: Array, upper: Array
) -> tuple[Array, Array, Array]:
    """Cut each box, given twice, into the part below its split and the part above."""
    axis, value = certificate.split_axis[splits], certificate.split_value[splits]
    below = 2 * np.arange(len(splits))
    if not ((lower[below, axis] <= value) & (value <= upper[below, axis])).all():
        raise InvalidCertificate("a split lies outside the box that it cuts")
    upper[below, axis] = value
    lower[below + 1, axis] = value
    return certificate.children.take(splits, 0).ravel(), lower, upper
