"""Search each user's box for their best move, under a model that is known only by its scores.

The search changes one column at a time, and repeats until nothing gains. It tries the two ends of
a user's room and values between them. If the score is a sum of one function of each column, the
best value between the ends is read off that function, and one pass is enough. That move is the
best only if the function's shape is known. Otherwise it is real, but better ones may exist.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gsc_cvx.data.blocks import row_slices, spread_rows
from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.columns import Column
from gsc_cvx.models.predictor import Predictor
from gsc_cvx.models.table import Table

_BATCH_CELLS = 2**21  # in one call of the model
_TRIALS = 1_500_000  # rows for the model in one pass, if every user had to search
_FEWEST_TRIES, _MOST_TRIES = 8, 64  # values between a user's ends, in one column and one pass
_MOST_PASSES = 6
_REFERENCE_ROWS, _PROFILE_VALUES = 8, 512  # for a column's mean effect, where effects differ
_ADDITIVITY_TESTS = 4000  # random moves, besides one for each row
_TOLERANCE = 1e-6  # of additivity, relative to the scores; some libraries use single precision
_GOLDEN = (5**0.5 - 1) / 2


class MoveSearch:
    """A model, raw rows, and the columns that users can change.

    A point is a row of values for those columns, and `start` holds everyone's as they stand.
    """

    def __init__(
        self, predictor: Predictor, table: Table, columns: list[Column], most: Array
    ) -> None:
        """`most` is each user's largest budget."""
        self.predictor, self.table, self.columns = predictor, table, columns
        self.start = np.array([column.values for column in columns]).reshape(-1, table.rows).T
        self.start_scores = predictor.scores(table)
        grids = [column.grid(most) for column in columns]
        self._grids = [grid for grid, _ in grids]
        self._has_shared_values = all(is_shared for _, is_shared in grids)
        per_user = _TRIALS // (table.rows * max(len(columns), 1))
        self._tries = int(np.clip(per_user, _FEWEST_TRIES, _MOST_TRIES))

    @property
    def is_exact(self) -> bool:
        """Whether the search finds everyone's best move."""
        return self._has_shared_values and all(column.shape for column in self.columns)

    @property
    def is_stepwise(self) -> bool:
        """Whether the score is known to be a sum of one step function of each movable column."""
        return all(column.shape and column.shape.is_stepwise for column in self.columns)

    @cached_property
    def _takes_one_pass(self) -> bool:
        return self.is_exact or (self._has_shared_values and self._seems_additive())

    def rows_at(self, rows: Array, points: Array) -> Table:
        """Whole rows, with their movable columns at these points."""
        changes = {each.index: each.cells(points[:, j]) for j, each in enumerate(self.columns)}
        return self.table.changed(rows, changes) if changes else self.table.take(rows)

    def scores(self, rows: Array, points: Array) -> Array:
        """The model's scores for these users at these points."""
        batches = row_slices(len(rows), _BATCH_CELLS // self.table.columns + 1)
        found = [self.predictor.scores(self.rows_at(rows[some], points[some])) for some in batches]
        return np.concatenate([np.empty(0), *found])

    def within(self, rows: Array, points: Array, budget: Array) -> Array:
        """The points, drawn back to what these users can afford."""
        columns = [each.nearest(rows, points[:, j], budget) for j, each in enumerate(self.columns)]
        return np.array(columns).reshape(len(columns), len(rows)).T

    def prices(self, rows: Array, points: Array) -> Array:
        """For each user and column, the budget that the change needs."""
        columns = [each.price(rows, points[:, j]) for j, each in enumerate(self.columns)]
        return np.array(columns).reshape(len(columns), len(rows)).T

    def best_points(
        self,
        rows: Array,
        z: Array,
        budget: Array,
        is_content: Callable[[Array, Array, Array], Array] | None = None,
    ) -> tuple[Array, Array]:
        """The point at which each user's score is furthest towards z, and that score.

        A user stops searching once `is_content(rows, points, scores)` holds for them.
        """
        points, scores = self.start[rows], self.start_scores[rows]
        active = np.flatnonzero(budget > 0)
        for turn in range(1 if not len(active) or self._takes_one_pass else _MOST_PASSES):
            active = self.one_pass(turn, rows, z, budget, (points, scores), active, is_content)
        return points, scores

    def one_pass(
        self,
        turn: int,
        rows: Array,
        z: Array,
        budget: Array,
        reached: tuple[Array, Array],
        active: Array,
        is_content: Callable[[Array, Array, Array], Array] | None,
    ) -> Array:
        """Try each column in turn, and return the `active` users who gained and are not content.

        `active` has places among `rows`. Their points and scores in `reached` are overwritten.
        Each `turn` tries other values.
        """
        (points, scores), has_gained = reached, np.zeros(len(rows), dtype=bool)
        for place in range(len(self.columns)):
            users, current = rows[active], (points[active], scores[active])
            better, values, found = self._improve(
                place, turn, users, z[active], budget[active], current
            )
            gainers = active[better]
            points[gainers, place], scores[gainers], has_gained[gainers] = values, found, True
            if is_content:
                is_done = is_content(rows[gainers], points[gainers], found)
                active = np.setdiff1d(active, gainers[is_done], assume_unique=True)
        return active[has_gained[active]]

    def _improve(
        self,
        place: int,
        turn: int,
        rows: Array,
        z: Array,
        budget: Array,
        current: tuple[Array, Array],
    ) -> tuple[Array, Array, Array]:
        """The users who gain by changing one column, with its best values and their scores."""
        points, scores = current
        tries = np.sort(self._values_to_try(place, turn, rows, z, budget), axis=1)
        is_new = np.isfinite(tries) & (tries != points[:, [place]])
        is_new[:, 1:] &= tries[:, 1:] != tries[:, :-1]
        users, slots = np.nonzero(is_new)
        gains = np.full(tries.shape, -np.inf)
        for some in row_slices(len(users), _BATCH_CELLS // self.table.columns + 1):
            who, trial = users[some], points[users[some]]
            trial[:, place] = tries[who, slots[some]]
            gains[who, slots[some]] = z[who] * self.scores(rows[who], trial)
        better = np.flatnonzero(gains.max(axis=1) > z * scores)
        best = gains[better].argmax(axis=1)
        return better, tries[better, best], z[better] * gains[better, best]

    def _values_to_try(self, place: int, turn: int, rows: Array, z: Array, budget: Array) -> Array:
        """A row of affordable values for each user, in which some may repeat."""
        column, grid = self.columns[place], self._grids[place]
        if not len(grid) or not len(rows):
            return np.full((len(rows), 1), np.nan)
        low, high = column.ends(rows, budget)
        known, effects = self._effects[place] if self._takes_one_pass else self._mean_effects[place]
        first, last = np.searchsorted(known, low), np.searchsorted(known, high, side="right")
        best = np.where(z > 0, _argmax(effects, first, last), _argmax(-effects, first, last))
        tries = [low, high, known[best]]
        if not self._takes_one_pass:
            # Evenly spaced among the values between the ends, and other ones in each pass.
            first, last = np.searchsorted(grid, low), np.searchsorted(grid, high, side="right")
            shares = (np.arange(self._tries) + (0.5 + turn * _GOLDEN) % 1) / self._tries
            places = first + (shares[:, None] * (last - first)).astype(np.intp)
            tries.extend(grid[np.minimum(places, len(grid) - 1)])
        return np.column_stack([column.nearest(rows, values, budget) for values in tries])

    def scores_along(self, place: int, row: int | Array, values: Array) -> Array:
        """The scores of one row, or of one for each value, as a column takes those values."""
        rows = np.full(len(values), row)
        points = self.start[rows]
        points[:, place] = values
        return self.scores(rows, points)

    @cached_property
    def _effects(self) -> list[tuple[Array, Array]]:
        """For each column, its grid and the first row's score at each value in it."""
        return [(grid, self.scores_along(j, 0, grid)) for j, grid in enumerate(self._grids)]

    @cached_property
    def _mean_effects(self) -> list[tuple[Array, Array]]:
        """For each column, some of its grid and the mean score of a few rows at each value."""
        found, rows = [], spread_rows(self.table.rows, _REFERENCE_ROWS)
        for place, grid in enumerate(self._grids):
            values = grid[:: len(grid) // _PROFILE_VALUES + 1]
            scores = self.scores_along(
                place, np.repeat(rows, len(values)), np.tile(values, len(rows))
            )
            found.append((values, scores.reshape(len(rows), len(values)).mean(axis=0)))
        return found

    def _seems_additive(self) -> bool:
        """Whether random moves change every row's score by the sum of the columns' effects."""
        random = np.random.default_rng(0)
        rows = np.arange(self.table.rows + _ADDITIVITY_TESTS) % self.table.rows
        points, expected = self.start[rows], self.start_scores[rows]
        for place, (grid, effects) in enumerate(self._effects):
            on_grid = np.flatnonzero(np.isin(points[:, place], grid))
            old = np.searchsorted(grid, points[on_grid, place])
            new = random.integers(max(len(grid), 1), size=len(on_grid))
            points[on_grid, place] = grid[new]
            expected[on_grid] += effects[new] - effects[old]
        found = self.scores(rows, points)
        size = np.abs(found) + np.abs(self.start_scores[rows]) + np.abs(self.start_scores).mean()
        return bool((np.abs(found - expected) <= _TOLERANCE * size).all())


def _argmax(values: Array, first: Array, last: Array) -> Array:
    """The place of the largest value in each range from `first` up to just before `last`.

    Two overlapping runs, whose length is a power of two, cover any range. An empty range gives 0.
    """
    found, lengths = np.zeros(len(first), dtype=np.intp), last - first
    best, run = np.arange(len(values)), 1  # the best of the run that starts at each place
    while run <= lengths.max():
        covered = np.flatnonzero((run <= lengths) & (lengths < 2 * run))
        left, right = best[first[covered]], best[last[covered] - run]
        found[covered] = np.where(values[right] > values[left], right, left)
        left, right = best[:-run], best[run:]
        best, run = np.where(values[right] > values[left], right, left), 2 * run
    return found
