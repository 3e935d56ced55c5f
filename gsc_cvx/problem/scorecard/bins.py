"""The bins of one column, and how a scorecard's weights give each bin its score."""

from dataclasses import dataclass, field
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.problem.scorecard.table import EMPTY, Text, as_numbers, as_text

UNSEEN = -1  # the bin number of a category, or of an empty cell, that has no bin
EMPTY_LABEL = "(empty)"
_ROUNDING_SLACK = 0.1  # the share of a bin's rows that an edge may pass, to be rounder


@dataclass(frozen=True)
class Intervals:
    """The bins of a column of numbers: intervals, then special codes, then the empty cell.

    An interval includes its lower edge. The weights are the steps at the edges, and then the
    score of each other bin, so the lowest interval scores 0.

    `pooled` numbers the bins that have too few rows for a weight of their own. Such a code scores
    as an empty cell does, and such an empty cell as the lowest interval.
    """

    edges: tuple[float, ...]
    special: tuple[float, ...] = ()
    has_empty: bool = False
    pooled: tuple[int, ...] = field(default=(), compare=False)

    @property
    def count(self) -> int:
        """The number of bins."""
        return len(self.edges) + 1 + len(self.special) + self.has_empty

    @property
    def weight_count(self) -> int:
        """The number of weights."""
        return self.count - 1 - len(self.pooled)

    @property
    def pooled_codes(self) -> tuple[float, ...]:
        """The special codes that have no weight of their own."""
        numbered = enumerate(self.special, start=len(self.edges) + 1)
        return tuple(code for number, code in numbered if number in self.pooled)

    @property
    def weighs_empty(self) -> bool:
        """Whether the last weight is the empty cell's."""
        return self.has_empty and self.count - 1 not in self.pooled

    @property
    def ordinary(self) -> slice:
        """The bins that are neither a code nor the empty cell."""
        return slice(len(self.edges) + 1)

    def read(self, column: Any, title: str) -> Array:
        """A pandas Series as the cells that `locate` takes."""
        return as_numbers(column, title)

    def locate(self, cells: Any, moved: Array | None = None) -> Array:
        """Each cell's bin number once it has `moved`, which a special or empty cell cannot."""
        numbers = np.searchsorted(self.edges, cells if moved is None else moved, side="right")
        for number, code in enumerate(self.special, start=len(self.edges) + 1):
            numbers[cells == code] = number
        numbers[np.isnan(cells)] = self.count - 1 if self.has_empty else UNSEEN
        return numbers

    def scores(self, weights: Array) -> Array:
        """Each bin's score."""
        steps, others = np.split(weights, [len(self.edges)])
        scores = np.full(self.count, others[-1] if self.weighs_empty else 0.0)
        scores[self._weighed] = np.concatenate([[0.0], np.cumsum(steps), others])
        return scores

    def weights(self, scores: Array) -> tuple[Array, float]:
        """The weights, and the constant to add, that give these scores."""
        intervals, others = np.split(scores[self._weighed], [len(self.edges) + 1])
        return np.append(np.diff(intervals), others - scores[0]), float(scores[0])

    def labels(self) -> list[str]:
        """Each bin in words."""
        edges = [_shown(edge) for edge in self.edges]
        inner = [f"{low} to < {high}" for low, high in pairwise(edges)]
        intervals = [f"< {edges[0]}", *inner, f">= {edges[-1]}"] if edges else ["any number"]
        return intervals + self._other_labels()

    def weight_labels(self) -> list[str]:
        """Each weight in words."""
        labels = ["", *(f">= {_shown(edge)}" for edge in self.edges), *self._other_labels()]
        return [labels[number] for number in self._weighed[1:]]

    @property
    def _weighed(self) -> Array:
        return np.delete(np.arange(self.count), list(self.pooled))

    def _other_labels(self) -> list[str]:
        codes = [f"code {_shown(code)}" for code in self.special]
        return [*codes, EMPTY_LABEL] if self.has_empty else codes


@dataclass(frozen=True)
class Categories:
    """The bins of a column of text: its categories, then the empty cell.

    A weight is a score. The bins that `pooled` numbers share one, in the place of the first.
    """

    categories: tuple[str, ...]
    has_empty: bool = False
    pooled: tuple[int, ...] = field(default=(), compare=False)

    @property
    def count(self) -> int:
        """The number of bins."""
        return len(self.categories) + self.has_empty

    @property
    def weight_count(self) -> int:
        """The number of weights."""
        return self.count - len(self.pooled[1:])

    @property
    def weight_numbers(self) -> Array:
        """Which weight each bin has."""
        firsts = np.arange(self.count)
        firsts[list(self.pooled)] = self.pooled[:1]
        return np.unique(firsts, return_inverse=True)[1]

    @property
    def ordinary(self) -> slice:
        """The bins other than the empty cell, unless there are none."""
        return slice(len(self.categories) or None)

    def read(self, column: Any, title: str) -> Text:
        """A pandas Series as the cells that `locate` takes."""
        return as_text(column)

    def locate(self, cells: Any) -> Array:
        """The bin number of each cell of a `Text`."""
        place = {category: number for number, category in enumerate(self.categories)}
        numbers = np.array([*(place.get(value, UNSEEN) for value in cells.values), UNSEEN])
        if self.has_empty:
            numbers[EMPTY] = self.count - 1
        return numbers[cells.codes]

    def scores(self, weights: Array) -> Array:
        """Each bin's score."""
        return np.asarray(weights, dtype=float)[self.weight_numbers]

    def weights(self, scores: Array) -> tuple[Array, float]:
        """The weights, and the constant to add, that give these scores."""
        return np.delete(scores, list(self.pooled[1:])), 0.0

    def labels(self) -> list[str]:
        """Each bin in words."""
        return [*self.categories, EMPTY_LABEL] if self.has_empty else list(self.categories)

    def weight_labels(self) -> list[str]:
        """Each weight in words."""
        labels = self.labels()
        if self.pooled:
            labels[self.pooled[0]] += f" and {len(self.pooled) - 1} more"
        return [f"= {one}" for number, one in enumerate(labels) if number not in self.pooled[1:]]


Bins: TypeAlias = Intervals | Categories


def least_favourable(scores: Array, wanted: int) -> float:
    """The score of an unseen cell, so that nobody gains by writing something new."""
    return float(scores.min() if wanted > 0 else scores.max())


def quantile_edges(cells: Array, weights: Array, count: int) -> tuple[float, ...]:
    """The edges of at most `count` intervals of about equal weight. Each is a round number.

    A column with few values gets an interval for each. The least value, often a zero that means
    "none", gets one of its own if it would fill one.
    """
    values, places = np.unique(cells, return_inverse=True)
    if len(values) <= count:
        return tuple(values[1:].tolist())
    masses = np.bincount(places, weights)
    below = np.cumsum(masses)[:-1] / masses.sum()  # the share below each value but the least
    if below[0] >= 1 / count:
        targets = np.linspace(below[0], 1, count)[:-1]
    else:
        targets = np.arange(1, count) / count
    # Ties go down, by a margin that rounding in the weights cannot cross.
    nearest = np.searchsorted((below[:-1] + below[1:]) / 2, targets - 1e-9)
    slack, edges = _ROUNDING_SLACK / count + 1e-9, []
    for place in np.unique(nearest):
        first = np.searchsorted(below, below[place] - slack)
        last = np.searchsorted(below, below[place] + slack, side="right") if place else 1
        edges.append(_round_number(values[place + 1], values[first], values[last]))
    return tuple(sorted(set(edges)))


def _round_number(value: float, above: float, at_most: float) -> float:
    """`value` to the fewest digits, from two up, that keep it within these limits."""
    for digits in range(2, 17):
        for rounding in ROUND_HALF_EVEN, ROUND_FLOOR:
            rounded = float(Context(digits, rounding).create_decimal(repr(float(value))))
            if above < rounded <= at_most:
                return rounded
    return float(value)


def _shown(number: float) -> str:
    """In full, so that a card applied by hand puts every cell in the same bin."""
    return repr(number).removesuffix(".0")
