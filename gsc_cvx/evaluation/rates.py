"""How well weighted scores classify."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array

_ROUNDING = 8 * np.finfo(float).eps  # equal rows can get scores that differ by this, relatively


@dataclass(frozen=True)
class Rates:
    """Shares from 0 to 1. Those that need both classes are NaN on rows that have one.

    Attributes:
        accuracy: The share who are labelled rightly.
        balanced_accuracy: The mean of the two classes' accuracies.
        auc: The chance that a user who deserves approval is ranked above one who does not. A tie
            counts as half.
        approval_rate: The share who are approved.
    """

    accuracy: float
    balanced_accuracy: float
    auc: float
    approval_rate: float


class Outcomes(NamedTuple):
    """What may become of some users. One whose budget is not known has several entries.

    Attributes:
        rows: The user of each entry.
        scores: The score that the user ends with.
        labels: The label that the user gets, as −1 or +1.
        y: The user's true label.
        weights: The user's weight, times the chance of this entry.
    """

    rows: Array
    scores: Array
    labels: Array
    y: Array
    weights: Array

    def take(self, entries: Array) -> "Outcomes":
        """Some of the entries."""
        return Outcomes(*(values[entries] for values in self))

    def rates(self, positive: int = 1) -> Rates:
        """The rates, where the label `positive` is approval."""
        right, weights = self.labels == self.y, self.weights
        return Rates(
            accuracy=mean(right, weights),
            balanced_accuracy=1 - (self.error_rate(1) + self.error_rate(-1)) / 2,
            auc=mean(self.placements(), weights * (self.y > 0)),
            approval_rate=mean(self.labels == positive, weights),
        )

    def error_rate(self, truth: int) -> float:
        """The share of those with this true label who get the other."""
        return mean(self.labels != self.y, self.weights * (self.y == truth))

    def placements(self) -> Array:
        """For each entry, the share of the other class that it is rightly ordered against.

        The mean over either class is the AUC. The label decides between equal scores.
        """
        if not len(self.rows):
            return np.empty(0)
        ranks = 2 * dense_ranks(self.scores, _ROUNDING * np.abs(self.scores)) + (self.labels > 0)

        def share_below(truth: int) -> Array:
            totals = np.bincount(ranks, self.weights * (self.y == truth))
            return (np.cumsum(totals) - totals / 2)[ranks] / (totals.sum() or math.nan)

        return np.where(self.y > 0, share_below(-1), 1 - share_below(1))


def rates(scores: Array, labels: Array, y: Array, weights: Array) -> Rates:
    """The rates of users who have one outcome each."""
    return Outcomes(np.arange(len(y)), scores, labels, y, weights).rates()


def dense_ranks(values: Array, tolerance: Array | float) -> Array:
    """0, 1, 2, … in rising order, with one rank for neighbours that are within the tolerance."""
    order, ranks = np.argsort(values), np.zeros(len(values), dtype=np.intp)
    allowed = np.broadcast_to(tolerance, len(values))[order[1:]]
    ranks[order[1:]] = np.cumsum(np.diff(values[order]) > allowed)
    return ranks


def mean(values: Array, weights: Array) -> float:
    """The weighted mean, or NaN if nothing has weight."""
    total = weights.sum()
    return float((weights * values).sum() / total) if total else math.nan
