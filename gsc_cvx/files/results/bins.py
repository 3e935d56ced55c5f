"""A scorecard's bins as stored, and the card that they make with a file's weights."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.results.container import Count, Record
from gsc_cvx.problem import Scorecard, ScorecardProblem, scorecard_form
from gsc_cvx.problem.scorecard.binning import DEFAULT_BINS, numeric_settings
from gsc_cvx.problem.scorecard.bins import Bins, Categories, Intervals
from gsc_cvx.problem.scorecard.table import Table


class StoredColumn(Record, frozen=True):
    """One column of a scorecard: its bins as they were chosen, and what they were chosen by."""

    categories: tuple[str, ...] | None = None  # None for a column of numbers
    edges: tuple[float, ...] = ()
    quantiles: Count | None = None  # how many bins were asked for, unless the edges were given
    special: tuple[float, ...] = ()
    has_empty: bool = False
    pooled: tuple[Count, ...] = ()  # the bins that have no weight of their own
    direction: Literal[-1, 1, "either"] | None = None

    def __post_init__(self) -> None:
        if (np.diff(self.edges) <= 0).any():
            raise InvalidInput("a column's edges must rise")
        if self.categories is not None and len(set(self.categories)) < len(self.categories):
            raise InvalidInput("a column has a category twice")
        if not self.bins().count:
            raise InvalidInput("a column has no bin")
        poolable = range(
            0 if self.categories is not None else len(self.edges) + 1, self.bins().count
        )
        if list(self.pooled) != sorted(set(self.pooled).intersection(poolable)):
            raise InvalidInput("a column pools bins that it cannot pool")

    def bins(self) -> Bins:
        """The bins as a card has them."""
        if self.categories is not None:
            return Categories(self.categories, self.has_empty, self.pooled)
        return Intervals(self.edges, self.special, self.has_empty, self.pooled)


def stored_columns(problem: ScorecardProblem) -> list[StoredColumn]:
    """The columns of a problem."""
    columns = scorecard_form(problem).columns
    table = Table(tuple(column.cells for column in columns), problem.feature_names, len(problem.y))
    requests, stored = numeric_settings("bins", problem.bins, table), []
    for place, column in enumerate(columns):
        bins, request = column.bins, requests.get(place, DEFAULT_BINS)
        if isinstance(bins, Categories):
            stored.append(
                StoredColumn(bins.categories, has_empty=bins.has_empty, pooled=bins.pooled)
            )
            continue
        allowed: list[Any] = [int(direction) for direction in column.directions] or [None]
        stored.append(
            StoredColumn(
                edges=bins.edges,
                quantiles=int(request) if np.ndim(request) == 0 else None,
                special=bins.special,
                has_empty=bins.has_empty,
                pooled=bins.pooled,
                direction=allowed[0] if len(allowed) == 1 else "either",
            )
        )
    return stored


def binning_of(columns: Sequence[StoredColumn]) -> dict[str, Any]:
    """The arguments from which a problem chooses these columns' bins again."""
    numeric = {place: one for place, one in enumerate(columns) if one.categories is None}
    return {
        "bins": {place: one.quantiles or one.edges for place, one in numeric.items()},
        "special": {place: one.special for place, one in numeric.items()},
        "directions": {place: one.direction for place, one in numeric.items() if one.direction},
    }


def card_of(columns: Sequence[StoredColumn], coef: Array, **attributes: Any) -> Scorecard:
    """The card with these columns and weights, and the other `attributes` of a `Scorecard`."""
    bins = tuple(column.bins() for column in columns)
    parts = np.split(coef, np.cumsum([one.weight_count for one in bins])[:-1])
    scores = tuple(one.scores(part) for one, part in zip(bins, parts, strict=True))
    return Scorecard(bins=bins, bin_scores=scores, **attributes)
