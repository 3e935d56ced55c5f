"""The rules of a certificate's arrays, and the boxes of its leaves."""

from collections.abc import Iterator
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

import numpy as np

from .errors import Rejected, insist

INTEGER_FIELDS = ("starts", "rows", "split_axis", "children", "leaf_dual")
REAL_FIELDS = ("values", "basis", "split_value", "leaf_mu", "points", "shares", "radius")

Box = tuple[list[Decimal], list[Decimal]]


def read_arrays(certificate: Any) -> SimpleNamespace:
    """The certificate's fields, once their types, shapes and ranges are found right."""
    fields = {}
    for name in INTEGER_FIELDS + REAL_FIELDS:
        try:
            array = np.asarray(getattr(certificate, name))
        except ValueError:
            raise Rejected(f"{name} is not an array") from None
        is_matrix = name in ("basis", "children", "points", "shares")
        insist(array.ndim == 1 + is_matrix, f"{name} has the wrong number of axes")
        array = array if array.size else np.empty(array.shape, dtype=int)
        kinds = "iu" if name in INTEGER_FIELDS else "iuf"
        insist(array.dtype.kind in kinds, f"{name} has the wrong type")
        insist((abs(array.astype(float)) <= 1e100).all(), f"{name} holds NaN or a huge number")
        fields[name] = array if name in INTEGER_FIELDS else array.astype(float)
    proof = SimpleNamespace(**fields)
    starts = proof.starts.tolist()
    insist(len(starts) > 1 and starts == sorted(starts), "starts must rise")
    insist(starts[0] == 0 and starts[-1] == len(proof.rows), "starts must cover the rows")
    insist(len(proof.values) == len(proof.rows), "each row needs a value")
    insist(len(proof.leaf_mu) == len(proof.leaf_dual), "each leaf needs a multiplier")
    insist((proof.leaf_mu >= 0).all(), "a multiplier is negative")
    duals = proof.leaf_dual.tolist()
    insist(all(-1 <= dual < len(starts) - 1 for dual in duals), "a leaf's dual does not exist")
    return proof


def leaves(proof: SimpleNamespace, root: Box, has_faces: bool) -> Iterator[tuple[int, Box]]:
    """Each leaf's number and box. Every box is cut in two or is a leaf, so the leaves cover all."""
    splits, count = len(proof.split_axis), len(proof.leaf_dual)
    insist(len(proof.split_value) == splits, "each split needs a value")
    insist(proof.children.shape == (splits, 2), "each split needs two children")
    insist(not (has_faces and splits), "p = 1 has no splits")
    if has_faces and count == 2 * len(root[0]):
        for leaf in range(count):
            axis, side = leaf // 2, Decimal(2 * (leaf % 2) - 1)
            yield leaf, (_with(root[0], axis, side), _with(root[1], axis, side))
        return
    insist(count == splits + 1, "a tree has one leaf more than it has splits")
    pending, seen = [(0 if splits else -1, root)], set()
    while pending:
        node, (low, high) = pending.pop()
        insist(-count <= node < splits and node not in seen, "a child is missing, or used twice")
        seen.add(node)
        if node < 0:
            yield -1 - node, (low, high)
            continue
        axis, cut = int(proof.split_axis[node]), Decimal(proof.split_value[node])
        insist(0 <= axis < len(low), "a split's axis does not exist")
        insist(low[axis] <= cut <= high[axis], "a cut lies outside its box")
        below, above = proof.children[node].tolist()
        insist(
            all(child < 0 or child > node for child in (below, above)), "a child comes too early"
        )
        pending += [(above, (_with(low, axis, cut), high)), (below, (low, _with(high, axis, cut)))]
    insist(len(seen) == splits + count, "a part of the tree cannot be reached")


def _with(corner: list[Decimal], axis: int, value: Decimal) -> list[Decimal]:
    return [*corner[:axis], value, *corner[axis + 1 :]]
