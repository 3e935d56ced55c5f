"""From the search's tree to a certificate, and back."""

from collections.abc import Mapping, Sequence

import numpy as np

from gsc_cvx.certificate.margin.format import MISSES_SPHERE, MarginCertificate
from gsc_cvx.margin.bnb.subtree import EMPTY, LEAF, Subtree, pending_counts
from gsc_cvx.margin.bnb.tree import Path
from gsc_cvx.margin.qp.arrays import PackedProgram
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.problem.validation import LARGEST_ENTRY, Array


def assemble(
    scaling: Scaling,
    packed: PackedProgram,
    splits: Mapping[Path, tuple[int, float]],
    subtrees: Mapping[Path, Subtree],
    rotation: Array | None,
) -> MarginCertificate:
    """The certificate of a tree. Its splits, leaves and duals are each numbered in preorder."""
    paths = sorted([*splits, *subtrees])
    parts = [subtrees[path][2:4] if path in subtrees else splits[path] for path in paths]
    kinds, numbers = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
    ends, rows, values = _join_duals(packed.caps, [subtrees[p] for p in sorted(subtrees)])

    # A basis that rounding broke may leave NaN. Zero is feasible, and the checker prices it.
    values[np.isnan(values)] = 0.0
    if scaling.program.terms:
        values *= packed.row_scales[rows]
    mu = numbers[kinds < 0] * scaling.scale
    mu[~(mu <= LARGEST_ENTRY)] = 0.0
    return MarginCertificate(
        starts=ends,
        rows=scaling.form_rows(rows),
        values=values,
        basis=np.empty((0, 0)) if rotation is None else rotation,
        split_axis=(kinds[kinds >= 0] // 2).astype(np.int32),
        split_value=numbers[kinds >= 0],
        children=_children(kinds),
        leaf_dual=_leaf_duals(kinds),
        leaf_mu=mu,
    )


def disassemble(
    scaling: Scaling, root: Node, certificate: MarginCertificate, bounds: Array
) -> Subtree | None:
    """The tree of a checked certificate whose leaves have these `bounds`.

    None if it is not numbered as `assemble` does it.
    """
    children, has_dual = certificate.children, certificate.leaf_dual != MISSES_SPHERE
    splits, leaves = np.arange(len(children)), len(children) + 1
    # The first leaf after a split is the earliest that it or any later split has for a child.
    earliest = np.where(children < 0, -1 - children, leaves).min(axis=1)
    leaves_before = np.minimum.accumulate(earliest[::-1])[::-1]
    first = np.where(earliest == leaves_before, -1 - earliest, splits + 1)
    is_split = np.zeros(2 * leaves - 1, bool)
    is_split[splits + leaves_before] = True
    kinds, numbers = np.empty(len(is_split), np.int32), np.empty(len(is_split))
    kinds[is_split] = 2 * certificate.split_axis + (first == children[:, 1])
    kinds[~is_split] = np.where(has_dual, LEAF, EMPTY)
    numbers[is_split] = certificate.split_value
    numbers[~is_split] = certificate.leaf_mu / scaling.scale

    count = scaling.program.count
    known = scaling.form_rows(np.arange(count, dtype=np.int32))
    places = np.full(max(known.max(), certificate.rows.max(initial=0)) + 1, -1, np.int32)
    places[known] = np.arange(count)
    rows = places[certificate.rows]
    if not (
        (pending_counts(kinds)[:-1] > 0).all()
        and np.array_equal(_children(kinds), children)
        and np.array_equal(_leaf_duals(kinds), certificate.leaf_dual)
        and rows.min(initial=0) >= 0
    ):
        return None
    node_bounds = np.full(len(kinds), np.inf)
    node_bounds[kinds == LEAF] = bounds[has_dual]
    ends = certificate.starts[np.cumsum(kinds == LEAF)].astype(np.int64)
    changes = rows[: ends[-1]], (certificate.values / root.packed.row_scales[rows])[: ends[-1]]
    return Subtree(root.region, np.zeros(count, bool), kinds, numbers, node_bounds, ends, *changes)


def dual_changes(alphas: Sequence[tuple[Array, Array]], count: int) -> tuple[Array, Array, Array]:
    """The ends, rows and values of the changes that lead through α's given by their nonzeros."""
    previous, rows, values = np.zeros(count), [np.zeros(0, np.int32)], [np.zeros(0)]
    for nonzero_rows, nonzero_values in alphas:
        alpha = np.zeros(count)
        alpha[nonzero_rows] = nonzero_values
        rows.append(np.flatnonzero(alpha != previous).astype(np.int32))
        values.append(alpha[rows[-1]])
        previous = alpha
    ends = np.cumsum([len(part) for part in rows])[1:]
    return ends, np.concatenate(rows), np.concatenate(values)


def _children(kinds: Array) -> Array:
    """The children of each split, from the nodes' kinds in preorder."""
    is_split: Array = kinds >= 0
    names = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split)).astype(np.int32)
    # A split's second child is the next node that begins with as many boxes waiting.
    waiting = np.append(1, pending_counts(kinds)[:-1])
    order = np.argsort(waiting.astype(np.min_scalar_type(waiting.max())), kind="stable")
    following = np.empty_like(order)
    following[order[:-1]] = order[1:]
    splits = np.flatnonzero(is_split)
    pairs = np.column_stack([names[splits + 1], names[following[splits]]])
    return np.where(kinds[splits, None] % 2, pairs[:, ::-1], pairs)


def _leaf_duals(kinds: Array) -> Array:
    has_dual = kinds[kinds < 0] == LEAF
    return np.where(has_dual, np.cumsum(has_dual) - 1, MISSES_SPHERE).astype(np.int32)


def _join_duals(caps: Array, subtrees: Sequence[Subtree]) -> tuple[Array, Array, Array]:
    """The ends, rows and values of the changes that lead through all the leaves' α."""
    ends, rows, values = [np.zeros(1, np.int64)], [], []
    last = np.zeros(len(caps))
    for tree in subtrees:
        if len(own := tree.ends[tree.kinds == LEAF]):
            alpha = np.where(tree.capped, caps, 0.0)
            alpha[tree.rows[: own[0]]] = tree.values[: own[0]]
            changed = np.flatnonzero(alpha != last).astype(np.int32)
            rows += [changed, tree.rows[own[0] :]]
            values += [alpha[changed], tree.values[own[0] :]]
            ends.append(own + (ends[-1][-1] + len(changed) - own[0]))
            alpha[rows[-1]], last = values[-1], alpha
    return np.concatenate(ends), np.concatenate(rows), np.concatenate(values)
