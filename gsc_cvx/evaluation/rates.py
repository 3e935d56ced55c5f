"""How well weighted scores classify, and the threshold at which they do best."""

import math
from dataclasses import dataclass

import numpy as np

from gsc_cvx.problem.validation import Array

TIE = 1e-7  # scores this close, relative to the typical one, differ only by a solver's residues
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Rates:
    """Shares from 0 to 1. Those that need both classes are NaN on rows that have one.

    Attributes:
        accuracy: The share who are labelled rightly.
        balanced_accuracy: The mean of the two classes' accuracies.
        auc: The chance that a truly positive user outscores a truly negative one; a tie is half.
        approval_rate: The share who are labelled positive.
    """

    accuracy: float
    balanced_accuracy: float
    auc: float
    approval_rate: float


def rates(scores: Array, labels: Array, y: Array, weights: Array) -> Rates:
    """The rates of the signs `labels`, which also decide between scores of zero."""
    right, positive, negative = labels == y, weights * (y > 0), weights * (y < 0)
    typical = float(np.median(np.abs(scores))) or float(np.abs(scores).mean()) or 1.0
    ranks = dense_ranks(scores + labels * typical, TIE * typical)
    rivals = np.bincount(ranks, negative)
    beaten = np.cumsum(rivals) - rivals / 2
    return Rates(
        accuracy=mean(right, weights),
        balanced_accuracy=(mean(right, positive) + mean(right, negative)) / 2,
        auc=mean(beaten[ranks], positive) / float(negative.sum() or math.nan),
        approval_rate=mean(labels > 0, weights),
    )


def best_threshold(scores: Array, y: Array, weights: Array, near: float = 0.0) -> float:
    """The threshold that errs on the least weight, midway between two scores.

    Of several as good, it is the one nearest to `near`.
    """
    counted = weights > 0
    scores, size = scores[counted], float(np.abs(scores[counted]).max()) or 1.0
    ranks = dense_ranks(scores, _ROUNDING * size)
    levels = np.empty(ranks.max() + 1)
    levels[ranks] = scores
    thresholds = np.r_[levels[0] - size, (levels[:-1] + levels[1:]) / 2, levels[-1] + size]
    errors = np.r_[0, np.cumsum(np.bincount(ranks, (weights * y)[counted]))]  # up to a constant
    best = thresholds[errors <= errors.min() + _ROUNDING * weights.sum()]
    return float(best[np.abs(best - near).argmin()])


def dense_ranks(values: Array, tolerance: float) -> Array:
    """0, 1, 2, … in rising order, with one rank for neighbours that are within the tolerance."""
    order, ranks = np.argsort(values), np.zeros(len(values), dtype=np.intp)
    ranks[order[1:]] = np.cumsum(np.diff(values[order]) > tolerance)
    return ranks


def mean(values: Array, weights: Array) -> float:
    """The weighted mean, or NaN if nothing has weight."""
    total = weights.sum()
    return float((weights * values).sum() / total) if total else math.nan
