"""The best threshold for weighted scores, which may come in too many batches to hold at once."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from gsc_cvx.data.blocks import spread_rows
from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.rates import dense_ranks

# Gives pairs of a share of the weight and a score for each row, afresh on each call.
Batches: TypeAlias = Callable[[], Iterable[tuple[float, Array]]]

_ROUNDING = 1e-12
_BUCKETS = 4096
_MOST_CANDIDATES = 2**16


def best_threshold(scores: Array, y: Array, weights: Array, near: float = 0.0) -> float:
    """The threshold that errs on the least weight, midway between two scores.

    Of several as good, it is the one nearest to `near`.
    """
    counted = weights > 0
    thresholds, ranks = _thresholds(scores[counted])
    errors = np.r_[0, np.cumsum(np.bincount(ranks, (weights * y)[counted]))]  # up to a constant
    return _nearest_best(thresholds, errors, weights.sum(), near)


def best_for_mixture(batches: Batches, y: Array, weights: Array, near: float) -> float:
    """`best_threshold` for all the batches together, in the memory of about one.

    A first pass counts the scores in buckets, which bounds the error inside each. A second keeps
    single scores only where a bucket could hold the best threshold.
    """
    edges = _bucket_edges(batches, weights > 0)
    positive = _bucket_totals(batches, edges, weights * (y > 0))
    negative = _bucket_totals(batches, edges, weights * (y < 0))
    at_edges = np.r_[0, np.cumsum(positive - negative)]
    is_open = at_edges[:-1] - negative <= at_edges.min() + _ROUNDING * weights.sum()
    masses = np.array([positive, negative])
    kinds = np.array([weights * (y > 0), weights * (y < 0)])
    scores, (positive, negative) = _compacted(batches, edges, is_open, masses, kinds)
    signs = np.repeat([1, -1], len(scores))
    return best_threshold(np.tile(scores, 2), signs, np.r_[positive, negative], near)


def best_for_worst(batches: Batches, y: Array, weights: Array, near: float) -> float:
    """The threshold whose largest error in any one batch is least."""
    some = spread_rows(len(y), _MOST_CANDIDATES)
    thresholds, _ = _thresholds(np.concatenate([scores[some] for _, scores in batches()]))
    worst = np.full(len(thresholds), -np.inf)
    for _, scores in batches():
        places = np.searchsorted(thresholds, scores, side="right")
        refused = np.cumsum(np.bincount(places, weights * y, len(thresholds) + 1))[:-1]
        worst = np.maximum(worst, refused)
    return _nearest_best(thresholds, worst, weights.sum(), near)


def threshold_for_share(batches: Batches, weights: Array, share: float) -> float:
    """The lowest threshold, midway between two scores, that at most this share reach."""
    edges, allowed = _bucket_edges(batches, weights > 0), (share + _ROUNDING) * weights.sum()
    totals = _bucket_totals(batches, edges, weights)
    from_here_up = np.cumsum(totals[::-1])[::-1]
    is_open = (from_here_up - totals <= allowed) & (from_here_up >= share * totals.sum())
    scores, (masses,) = _compacted(batches, edges, is_open, totals[None], weights[None])
    thresholds, ranks = _thresholds(scores)
    reaching = np.r_[np.cumsum(np.bincount(ranks, masses)[::-1])[::-1], 0]
    return float(thresholds[np.argmax(reaching <= allowed)])


def _thresholds(scores: Array) -> tuple[Array, Array]:
    """Thresholds below, between and above the distinct scores; and the rank of each score."""
    ranks = dense_ranks(scores, _ROUNDING * np.abs(scores))
    levels = np.empty(ranks.max() + 1)
    levels[ranks] = scores
    size = float(np.abs(levels).max()) or 1.0
    return np.r_[levels[0] - size, (levels[:-1] + levels[1:]) / 2, levels[-1] + size], ranks


def _nearest_best(thresholds: Array, errors: Array, total: float, near: float) -> float:
    best = thresholds[errors <= errors.min() + _ROUNDING * total]
    return float(best[np.abs(best - near).argmin()])


def _bucket_edges(batches: Batches, counted: Array) -> Array:
    """Quantiles of the scores. Bucket k runs from edge k − 1 up to just below edge k."""
    rows = np.flatnonzero(counted)
    rows = rows[spread_rows(len(rows), _BUCKETS // 4)]
    scores = np.sort(np.concatenate([scores[rows] for _, scores in batches()]))
    return np.unique(scores[:: len(scores) // _BUCKETS + 1])


def _bucket_totals(batches: Batches, edges: Array, weights: Array) -> Array:
    totals, rows = np.zeros(len(edges) + 1), np.flatnonzero(weights)
    for share, scores in batches():
        buckets = np.searchsorted(edges, scores[rows], side="right")
        totals += share * np.bincount(buckets, weights[rows], len(totals))
    return totals


def _compacted(
    batches: Batches, edges: Array, is_open: Array, masses: Array, weights: Array
) -> tuple[Array, Array]:
    """The distinct scores in the open buckets, one score for each other bucket, and their weights.

    `weights` has a row for each kind of weight, and `masses` has their totals in each bucket.
    """
    filled = np.flatnonzero(masses.any(axis=0))
    # A threshold lies midway to the next score, which may be in a neighbouring bucket.
    is_kept = np.zeros(len(is_open), dtype=bool)
    is_kept[filled] = np.convolve(is_open[filled], np.ones(3))[1:-1] > 0
    is_kept[filled[[0, -1]]] = True
    closed = filled[~is_kept[filled]]
    found, totals, is_counted = [edges[closed - 1]], [masses[:, closed]], weights.any(axis=0)
    for share, scores in batches():
        rows = np.flatnonzero(is_kept[np.searchsorted(edges, scores, side="right")] & is_counted)
        distinct, places = np.unique(scores[rows], return_inverse=True)
        found.append(distinct)
        totals.append(share * np.array([np.bincount(places, kind[rows]) for kind in weights]))
    return np.concatenate(found), np.hstack(totals)
