"""Measures of a model on responding users, with what each row adds to their uncertainty.

A row's influence is the first-order change in a measure that is due to it. Two models that are
measured on the same rows differ by chance as much as their influences do, which gives a paired
interval. For the AUC this is the method of DeLong, DeLong and Clarke-Pearson (1988).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.rates import mean
from gsc_cvx.evaluation.sample import Sample

_NORMAL_QUANTILE = 1.959964  # of a 95% interval


@dataclass(frozen=True)
class Difference:
    """One model's measure less another's, on the same rows.

    Attributes:
        value: The difference.
        low: The lower end of its 95% interval.
        high: The upper end.
    """

    value: float
    low: float
    high: float


class Measure(NamedTuple):
    """A value, and each row's influence on it."""

    value: float
    influence: Array

    def less(self, other: "Measure") -> Difference:
        """The difference from another model's measure on the same rows."""
        value = self.value - other.value
        spread = _NORMAL_QUANTILE * math.sqrt(np.square(self.influence - other.influence).sum())
        return Difference(value, value - spread, value + spread)


def error_cost(sample: Sample, costs: Array) -> Measure:
    """The mean cost of wrong labels, given what each user's would cost."""
    after = sample.outcomes
    return _mean(sample, costs[after.rows] * (after.labels != after.y), after.weights)


def accuracy(sample: Sample) -> Measure:
    """The share who are labelled rightly."""
    after = sample.outcomes
    return _mean(sample, after.labels == after.y, after.weights)


def balanced_accuracy(sample: Sample) -> Measure:
    """The mean of the two classes' accuracies."""
    first, second = _in_each_class(sample, sample.outcomes.labels == sample.outcomes.y)
    return Measure((first.value + second.value) / 2, (first.influence + second.influence) / 2)


def auc(sample: Sample) -> Measure:
    """The chance that two users of different classes end up in the right order."""
    first, second = _in_each_class(sample, sample.outcomes.placements())
    return Measure(second.value, first.influence + second.influence)


def _in_each_class(sample: Sample, values: Array) -> list[Measure]:
    after = sample.outcomes
    return [_mean(sample, values, after.weights * (after.y == truth)) for truth in (-1, 1)]


def _mean(sample: Sample, values: Array, weights: Array) -> Measure:
    """A weighted mean over the entries of the sample's outcomes."""
    value = mean(values, weights)
    parts = weights * (values - value) / (weights.sum() or math.nan)
    return Measure(value, np.bincount(sample.outcomes.rows, parts, len(sample.y)))
