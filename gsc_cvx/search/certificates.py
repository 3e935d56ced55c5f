"""The fields in which a certificate holds a tree, from the search's arrays and back."""

from dataclasses import dataclass

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.data.validation import LARGEST_ENTRY, Array
from gsc_cvx.search.subtree import EMPTY, LEAF, children_of, preorder, splits_by_depth

_NO_DUAL = -1


@dataclass(frozen=True)
class Outline:
    """A certificate's tree in preorder."""

    kinds: Array  # as in a `Subtree`
    numbers: Array
    bounds: Array
    duals: Array  # for each LEAF, the number of its dual in the certificate


def tree_fields(kinds: Array, numbers: Array) -> dict[str, Array]:
    """A certificate's splits and leaves, where the duals are numbered in the leaves' order."""
    is_split: Array = kinds >= 0
    names = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split)).astype(np.int32)
    pairs = names[children_of(kinds)[is_split]]
    has_dual, mu = kinds[~is_split] == LEAF, numbers[~is_split]
    return {
        "split_axis": (kinds[is_split] // 2).astype(np.int32),
        "split_value": numbers[is_split],
        "children": np.where(kinds[is_split, None] % 2, pairs[:, ::-1], pairs),
        "leaf_dual": np.where(has_dual, np.cumsum(has_dual) - 1, _NO_DUAL).astype(np.int32),
        # Rounding may leave NaN. Zero is a valid multiplier, and the checker prices it.
        "leaf_mu": np.where(mu <= LARGEST_ENTRY, mu, 0.0),
    }


def outline_of(certificate: MarginCertificate, leaf_bounds: Array) -> Outline:
    """The tree of a checked certificate, however its splits and leaves are numbered.

    Of two children, the one that holds the earlier dual comes first. So duals that were written
    in preorder keep their order.
    """
    leaf_dual = np.asarray(certificate.leaf_dual, int)
    named = np.asarray(certificate.children, int).reshape(-1, 2)
    splits, has_dual = len(named), leaf_dual != _NO_DUAL
    children = np.full((splits + len(leaf_dual), 2), -1)
    children[:splits] = np.where(named >= 0, named, splits - 1 - named)
    earliest = np.append(np.zeros(splits), np.where(has_dual, leaf_dual, np.inf))
    for level in reversed(splits_by_depth(children)):
        earliest[level] = earliest[children[level]].min(axis=1)
    above_first = earliest[children[:splits, 1]] < earliest[children[:splits, 0]]
    children[:splits][above_first] = children[:splits][above_first, ::-1]

    split_kinds = 2 * np.asarray(certificate.split_axis, int) + above_first
    kinds = np.append(split_kinds, np.where(has_dual, LEAF, EMPTY)).astype(np.int32)
    numbers = np.append(certificate.split_value, certificate.leaf_mu).astype(float)
    bounds = np.append(np.full(splits, np.inf), np.where(has_dual, leaf_bounds, np.inf))
    order = preorder(children)
    duals = leaf_dual[order[kinds[order] == LEAF] - splits]
    return Outline(kinds[order], numbers[order], bounds[order], duals)
