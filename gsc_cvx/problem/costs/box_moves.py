"""Users with limits, who use the least share of their budget that gets them across."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import LARGEST_ENTRY, Array, dense
from gsc_cvx.problem.costs.moves import (
    BLOCK_ENTRIES,
    RESIDUE,
    Moves,
    Scored,
    label,
    rounding_allowance,
)

STEP_SLACK = 1e-9  # 0.3/0.1 is three whole steps, though it rounds to less
_BISECTIONS = 63  # one for each bit of a positive double
_EPS = np.finfo(float).eps


class BoxMoves(Moves):
    """Moves under a `BoxCost`. Of the room that their effort buys, users take what they need."""

    def __init__(self, scene: Scored, z: Any) -> None:
        super().__init__(scene, z)
        self._box = box = scene.cost
        self._movable = box.movable
        self._coef, self._step = scene.coef[box.movable], box.step[box.movable]
        # A residue of a weight would have everyone move that feature by all their room.
        rates = np.minimum(np.maximum(box.up, box.down), box.upper - box.lower)[box.movable]
        self._effects = np.abs(self._coef) * rates.clip(max=LARGEST_ENTRY)
        self._helps = self._effects > RESIDUE * min(self._effects.sum(), self._gaps.mean())
        self._worth = np.abs(self._coef) * self._helps  # of one unit of each movable feature

    @property
    def columns(self) -> Array:
        order = np.argsort(-self._effects, kind="stable")
        return self._movable[order[self._helps[order]]]

    def gains(self, budget: Array) -> Array:
        blocks, sizes = self._blocks(np.arange(self.scene.users)), np.abs(self._coef)
        return np.concatenate([self._room(rows, budget[rows]) @ sizes for _, rows in blocks])

    def moved(self, budget: Array) -> Array:
        # Nobody can aim past a limit, and a score of 0 is +1.
        return self.discontent & (label(self.scene.scores + self.z * self.gains(budget)) == self.z)

    def least_budgets(self, rows: Array) -> Array:
        return self._budgets_for(rows, self._needed(rows))

    def steps(self, rows: Array, effort: Array, columns: Array) -> Array:
        lengths = self._trimmed(self._room(rows, effort), self._needed(rows))
        return (self._directions(rows) * lengths)[:, np.searchsorted(self._movable, columns)]

    def summary(self, rows: Array, effort: Array, weights: Array) -> tuple[Array, Array, Array]:
        scores, (changers, totals) = self.scene.scores[rows], np.zeros((2, self.scene.columns))
        columns = self.columns
        for part, some in self._blocks(rows):
            steps = self.steps(some, effort[part], columns)
            scores[part] += steps @ self.scene.coef[columns]
            changers[columns] += weights[part] @ (steps != 0)
            totals[columns] += weights[part] @ steps
        return scores, changers, totals

    def points(self, moved: Array, budget: Array) -> Matrix:
        scene, box, rows, columns = self.scene, self._box, np.flatnonzero(moved), self._movable
        steps = self._safe_steps(rows, budget[rows])
        old = dense(scene.X[rows][:, columns])
        limits = np.minimum(box.lower[columns], old), np.maximum(box.upper[columns], old)
        new = np.clip(old + steps, *limits)
        if not sp.issparse(scene.X):
            points = dense(scene.X).copy()
            points[np.ix_(rows, columns)] = new
            return points
        places = np.nonzero(steps)
        cells = rows[places[0]], columns[places[1]]
        old, new = (sp.csr_array((each[places], cells), scene.X.shape) for each in (old, new))
        return scene.X - old + new

    def _safe_steps(self, rows: Array, budget: Array) -> Array:
        """Continuous features aim a little further, so that rounding leaves nobody short."""
        scene, needed = self.scene, self._needed(rows)
        magnitudes = abs(scene.X[rows]) @ np.abs(scene.coef) + abs(scene.intercept) + needed
        extra = rounding_allowance(magnitudes, scene.columns)
        exact, beyond = (
            self._room(rows, np.minimum(self._budgets_for(rows, gain), budget))
            for gain in (needed, needed + extra)
        )
        lengths = self._trimmed(np.where(self._step > 0, exact, beyond), needed, extra)
        return self._directions(rows) * lengths

    def _trimmed(self, lengths: Array, needed: Array, extra: Any = 0.0) -> Array:
        """Cut back each change, the least useful first, as far as the user still gets across.

        One whole step, such as finding a guarantor, can gain so much that others are needless.
        """
        gains = lengths * self._worth
        spare = gains.sum(axis=1) - needed
        rounding = (len(self._worth) + 1) * _EPS * needed
        # Only those who cannot cross without it move a feature whose weight is a residue.
        lengths[np.ix_(spare >= -rounding, ~self._helps)] = 0
        # Beside a feature that moves at an infinite rate, the others move by next to nothing.
        lengths[self._helps & (gains < _EPS**2 * needed[:, None])] = 0
        rows = np.flatnonzero(spare - extra > 2 * rounding)
        spare = (spare - extra)[rows]
        for columns in np.argsort(gains[rows], axis=1, kind="stable").T:
            length, worth, step = lengths[rows, columns], self._worth[columns], self._step[columns]
            cut = np.minimum(length, np.maximum(spare, 0) / np.where(worth > 0, worth, np.inf))
            in_steps = step * np.floor(cut / np.where(step > 0, step, 1))
            cut = np.where((step > 0) & (cut < length), in_steps, cut)
            lengths[rows, columns] = length - cut
            spare -= cut * worth
        return lengths

    def _needed(self, rows: Array) -> Array:
        return np.where(self.z[rows] > 0, self._gaps[rows], np.nextafter(self._gaps[rows], np.inf))

    def _directions(self, rows: Array) -> Array:
        """For each movable feature, +1 if these users raise it and −1 if they lower it."""
        return np.outer(self.z[rows], np.sign(self._coef))

    def _room(self, rows: Array, budget: Array) -> Array:
        directions, (up, down) = self._directions(rows), self._box.room(self.scene.X[rows], budget)
        return np.where(directions > 0, up, down) * (directions != 0)

    def _budgets_for(self, rows: Array, gains: Array) -> Array:
        """The least budgets with which these users shift their scores so far."""
        found = [self._bisect(some, gains[part]) for part, some in self._blocks(rows)]
        return np.concatenate([np.empty(0), *found])

    def _bisect(self, rows: Array, needed: Array) -> Array:
        """The gain rises with the budget, in jumps where steps are whole."""
        box, step = self._box, self._step
        order, whole = np.argsort(step == 0, kind="stable"), np.count_nonzero(step)
        unit = np.where(step > 0, step, 1)
        rates = np.where(self._directions(rows) > 0, box.up[self._movable], box.down[self._movable])
        limits = self._room(rows, np.full(len(rows), LARGEST_ENTRY))
        rates, limits = (np.ascontiguousarray((each / unit).T[order]) for each in (rates, limits))
        limits[:whole], worth = limits[:whole].round(), (self._worth * unit)[order]
        rates = rates.clip(max=LARGEST_ENTRY**2)
        # Positive doubles are in the order of their bits, so each halving finds one bit.
        low, high = np.zeros(len(rows), np.int64), np.full(len(rows), LARGEST_ENTRY).view(np.int64)
        for _ in range(_BISECTIONS):
            middle = high - (high - low) // 2
            room = np.minimum(middle.view(float) * rates, limits)
            np.floor(room[:whole], out=room[:whole])
            is_enough = worth @ room >= needed
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        return np.where(high.view(float) < LARGEST_ENTRY, high.view(float), np.inf)

    def _blocks(self, rows: Array) -> Iterator[tuple[slice, Array]]:
        height = max(16, BLOCK_ENTRIES // max(len(self._movable), 1))
        return ((part, rows[part]) for part in row_slices(len(rows), height))
