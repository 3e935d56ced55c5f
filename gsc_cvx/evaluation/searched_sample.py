"""Users in front of a classifier that is not linear, whose moves are found by a search."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.burden import least_budgets
from gsc_cvx.evaluation.columns import Column
from gsc_cvx.evaluation.move_search import MoveSearch
from gsc_cvx.evaluation.sample import Moved, Sample, Users
from gsc_cvx.models.predictor import Predictor
from gsc_cvx.models.table import Table
from gsc_cvx.problem import Budgets
from gsc_cvx.problem.budgets import scenarios
from gsc_cvx.problem.costs.moves import label

_BISECTIONS = 12  # of what a mover spends, which is then known to three digits


class SearchedSample(Sample):
    """A `Sample` on raw rows. Without a cut-off, labels are the model's own predictions."""

    def __init__(
        self, search: MoveSearch, users: Users, budget: Array | Budgets, cutoff: float | None = None
    ) -> None:
        super().__init__(users, budget, cutoff or 0.0)
        self._search, self._asks_model = search, cutoff is None
        self._reached: dict[bytes, Array] = {}
        self.names, self.scores = search.table.names, search.start_scores - self.cutoff
        if self._asks_model:
            self.labels = search.predictor.labels(search.table, users.classes)
        else:
            self.labels = label(self.scores)

    @classmethod
    def of(
        cls, predictor: Predictor, table: Table, columns: list[Column], users: Users, budget: Any
    ) -> "SearchedSample":
        """The users of a table, who can change these columns."""
        most = np.max([each for _, each in scenarios(budget, users.y * users.z)], axis=0)
        return cls(MoveSearch(predictor, table, columns, most), users, budget)

    @property
    def is_exact(self) -> bool:
        if not self._search.columns or not any(each.any() for _, each in self.all_budgets()):
            return True
        highest_refused, lowest_approved = self._bracket
        return highest_refused < lowest_approved and self._search.is_exact

    def at_cutoff(self, cutoff: float) -> "SearchedSample":
        return SearchedSample(self._search, self.users, self.budget, cutoff)

    def reach(self, budget: Array) -> Array:
        key = budget.tobytes()  # a search is slow, and choosing a cut-off asks several times
        if key not in self._reached:
            _, self._reached[key] = self._search.best_points(self.unmoved.rows, self.z, budget)
        return self._reached[key] - self.cutoff

    def labels_under(self, budgets: Sequence[Array]) -> Iterator[Array]:
        """One pass for each budget, which goes on from where the smaller budgets led."""
        search, everyone, labels = self._search, self.unmoved.rows, self.labels
        points, scores = reached = search.start.copy(), search.start_scores.copy()
        for turn, budget in enumerate(budgets):
            rows = np.flatnonzero((labels != self.z) & (budget > 0))
            search.one_pass(turn, everyone, self.z, budget, reached, rows, self._is_content)
            through, labels = (
                rows[self._is_content(rows, points[rows], scores[rows])],
                labels.copy(),
            )
            labels[through] = self.z[through]
            yield labels

    def burdens(self) -> Array | None:
        search, side = self._search, self.positive
        has_other_threshold = (np.sign(self.scores) == -self.labels).any()
        if not search.columns or not search.is_stepwise or has_other_threshold:
            return None
        burdens, refused = np.zeros(len(self.y)), (self.y == side) & (self.labels != side)
        burdens[refused] = least_budgets(search, np.flatnonzero(refused), side, self.cutoff)
        return burdens

    @cached_property
    def moved(self) -> Moved:
        chance, points = self._who_gets_through()
        rows = np.flatnonzero(chance)
        points = self._needed_changes(rows, self._cheapest(rows, points[rows]))
        scores, prices = self._search.scores(rows, points), self._search.prices(rows, points)
        changes = self._changes(rows, points, self.weights[rows] * chance[rows])
        cost = prices.max(axis=1, initial=0.0)
        return Moved(rows, chance[rows], cost, self.z[rows], scores - self.cutoff, *changes)

    def _who_gets_through(self) -> tuple[Array, Array]:
        """Each user's chance of getting what they want by moving, and a point that gets it."""
        search, budgets = self._search, sorted(self.all_budgets(), key=lambda each: each[1].sum())
        points, spent, crossings = search.start.copy(), np.full(len(self.y), np.inf), []
        for _, budget in budgets:
            rows = np.flatnonzero((self.labels != self.z) & (spent > budget))
            found, scores = search.best_points(rows, self.z[rows], budget[rows], self._is_content)
            is_through = self._is_content(rows, found, scores)
            through = rows[is_through]
            points[through], spent[through] = found[is_through], budget[through]
            crossings.append(spent <= budget)
        if self.has_one_unknown_budget:
            harm = self.weights * -self.y * self.z
            return max(crossings, key=lambda crosses: harm @ crosses).astype(float), points
        return np.array([share for share, _ in budgets]) @ np.array(crossings), points

    def _is_content(self, rows: Array, points: Array, scores: Array) -> Array:
        """Whether these users get the label that they want at these points."""
        if not self._asks_model:
            return label(scores - self.cutoff) == self.z[rows]
        # The model is asked only about scores that the rows as they stand leave in doubt.
        low, high = sorted(self._bracket)
        labels, doubtful = np.where(scores > high, 1, -1), (low <= scores) & (scores <= high)
        if doubtful.any():
            table = self._search.rows_at(rows[doubtful], points[doubtful])
            labels[doubtful] = self._search.predictor.labels(table, self.users.classes)
        return labels == self.z[rows]

    @cached_property
    def _bracket(self) -> tuple[float, float]:
        """The highest score that is labelled −1, and the lowest that is labelled +1."""
        return (
            float(self.scores[self.labels < 0].max(initial=-np.inf)),
            float(self.scores[self.labels > 0].min(initial=np.inf)),
        )

    def _works(self, rows: Array, points: Array) -> Array:
        return self._is_content(rows, points, self._search.scores(rows, points))

    def _cheapest(self, rows: Array, points: Array) -> Array:
        """The moves, cut back to the least budget at which they still work."""
        low, high = np.zeros(len(rows)), self._search.prices(rows, points).max(axis=1, initial=0.0)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            trial = self._search.within(rows, points, middle)
            works = self._works(rows, trial)
            points[works] = trial[works]
            low, high = np.where(works, low, middle), np.where(works, middle, high)
        return points

    def _needed_changes(self, rows: Array, points: Array) -> Array:
        """The moves, without the changes that they work without."""
        for place in range(points.shape[1]):
            changers = np.flatnonzero(self._is_changed(rows, points)[:, place])
            trial = points[changers]
            trial[:, place] = self._search.start[rows[changers], place]
            works = self._works(rows[changers], trial)
            points[changers[works]] = trial[works]
        return points

    def _is_changed(self, rows: Array, points: Array) -> Array:
        return (points != self._search.start[rows]) & ~np.isnan(points)

    def _changes(
        self, rows: Array, points: Array, weights: Array
    ) -> tuple[Array, Array, dict[int, Any]]:
        """The `changers`, `totals` and `claims` of `Moved`."""
        changers, totals = np.zeros((2, self._search.table.columns))
        claims, is_changed = {}, self._is_changed(rows, points)
        for place, column in enumerate(self._search.columns):
            who = np.flatnonzero(is_changed[:, place])
            new, changers[column.index] = points[who, place], weights[who].sum()
            if not column.is_category:
                totals[column.index] = weights[who] @ (new - column.values[rows[who]])
            elif weights[who].any():
                commonest = np.array([np.bincount(new.astype(np.intp), weights[who]).argmax()])
                claims[column.index], totals[column.index] = column.cells(commonest).item(), np.nan
        return changers, totals, claims
