"""Join the pieces that a search wrote into one certificate."""

from collections.abc import Sequence

import numpy as np

from gsc_cvx.certificate.margin.format import MISSES_SPHERE, MarginCertificate
from gsc_cvx.margin.bnb.depth_first import EMPTY
from gsc_cvx.margin.bnb.worker import RECORDS_PER_PIECE, Piece
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.problem.validation import LARGEST_ENTRY, Array


def assemble(
    scaling: Scaling, chains: Sequence[Sequence[Piece]], rotation: Array | None
) -> MarginCertificate:
    """The certificate of a finished tree. In each chain, α starts at zero."""
    rows, values, ends, first_dual = _join_duals(scaling.program.count, chains)
    # A parent's piece is never later than its children's.
    pieces = sorted((piece for chain in chains for piece in chain), key=lambda piece: piece.number)
    links, kinds, numbers = (
        np.concatenate([getattr(piece, name) for piece in pieces])
        for name in ("links", "kinds", "numbers")
    )
    duals = np.concatenate([piece.duals + first_dual[piece.number] for piece in pieces])
    first_record = np.zeros(pieces[-1].number + 1, np.int64)
    sizes = [len(piece.links) for piece in pieces]
    first_record[[piece.number for piece in pieces]] = np.cumsum(sizes) - sizes

    # A basis that rounding broke may leave NaN. Zero is feasible, and the checker prices it.
    values[np.isnan(values)] = 0.0
    mu = numbers[kinds < 0] * scaling.scale
    mu[~(mu <= LARGEST_ENTRY)] = 0.0

    is_split: Array = kinds >= 0
    names = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split)).astype(np.int32)
    piece, place = np.divmod(links[1:] // 2, RECORDS_PER_PIECE)
    children = np.empty((is_split.sum(), 2), np.int32)
    children[names[first_record[piece] + place], links[1:] % 2] = names[1:]
    return MarginCertificate(
        starts=ends,
        rows=scaling.form_rows(rows),
        values=values,
        basis=np.empty((0, 0)) if rotation is None else rotation,
        split_axis=kinds[is_split],
        split_value=numbers[is_split],
        children=children,
        leaf_dual=np.where(kinds == EMPTY, MISSES_SPHERE, duals)[~is_split].astype(np.int32),
        leaf_mu=mu,
    )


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


def _join_duals(
    count: int, chains: Sequence[Sequence[Piece]]
) -> tuple[Array, Array, Array, dict[int, int]]:
    rows, values, ends = [np.zeros(0, np.int32)], [np.zeros(0)], [np.zeros(1, np.int64)]
    first_dual, duals, changes = {}, 0, 0
    alpha = np.zeros(count)
    for chain in chains:
        if any(len(piece.ends) for piece in chain):
            # The chain's first dual also clears what the last chain left.
            rows.append(np.flatnonzero(alpha).astype(np.int32))
            values.append(np.zeros(len(rows[-1])))
            changes += len(rows[-1])
            alpha[:] = 0
        for piece in chain:
            first_dual[piece.number] = duals
            rows.append(piece.rows)
            values.append(piece.values)
            ends.append(piece.ends + changes)
            alpha[piece.rows] = piece.values
            duals, changes = duals + len(piece.ends), changes + len(piece.rows)
    return np.concatenate(rows), np.concatenate(values), np.concatenate(ends), first_dual
