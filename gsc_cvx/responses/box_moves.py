"""Users with limits, who spend the least share of their budget that gets them across."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.problem.box_cost import Box
from gsc_cvx.problem.validation import LARGEST_ENTRY, Array, Matrix, dense
from gsc_cvx.responses.response import label
from gsc_cvx.responses.scene import RESIDUE, Scene, rounding_allowance

_BLOCK_ENTRIES = 2**15
_BISECTIONS = 63  # one for each bit of a positive double


class BoxMoves:
    """`NormMoves` under a `BoxCost`. Each feature that helps moves by its room at what is spent."""

    def __init__(self, scene: Scene, box: Box, z: Any) -> None:
        self.scene, self.z = scene, np.broadcast_to(z, scene.users)
        self.discontent, self._gaps = label(scene.scores) != z, np.abs(scene.scores)
        self._box, self._movable = box, scene.geometry.movable
        self._coef = scene.coef[self._movable]
        # A residue of a weight would have everyone move that feature by all their room.
        rates = np.minimum(np.maximum(box.up, box.down), box.upper - box.lower)[self._movable]
        effects = np.abs(self._coef) * rates.clip(max=LARGEST_ENTRY)
        self._helps = effects > RESIDUE * min(effects.sum(), self._gaps.mean())
        self._worth = np.abs(self._coef) * self._helps
        order = np.argsort(-effects, kind="stable")
        self.columns = self._movable[order[self._helps[order]]]

    def gains(self, budget: Array) -> Array:
        """How far each user can shift their score towards z."""
        blocks, sizes = self._blocks(np.arange(self.scene.users)), np.abs(self._coef)
        return np.concatenate([self._room(rows, budget[rows]) @ sizes for _, rows in blocks])

    def moved(self, budget: Array) -> Array:
        """Who needs to move, and can. Nobody can aim past a limit, and a score of 0 is +1."""
        return self.discontent & (label(self.scene.scores + self.z * self.gains(budget)) == self.z)

    def least_budgets(self, rows: Array, extra: Any = 0.0) -> Array:
        """What these users must spend to cross, and by `extra`; infinite if nothing is enough."""
        needed = self._needed(rows) + extra
        found = [self._bisect(some, needed[part]) for part, some in self._blocks(rows)]
        return np.concatenate([np.empty(0), *found])

    def steps(self, rows: Array, spent: Array, columns: Array) -> Array:
        """The changes that these users make to some columns, when they spend so much."""
        changes = self._directions(rows) * self._room(rows, spent)
        return changes[:, np.searchsorted(self._movable, columns)]

    def summary(self, rows: Array, spent: Array, weights: Array) -> tuple[Array, Array, Array]:
        """Their new scores; and by column, the weight of those who change it, and the total."""
        scores, (changers, totals) = self.scene.scores[rows], np.zeros((2, self.scene.columns))
        for part, some in self._blocks(rows):
            steps = self.steps(some, spent[part], self.columns)
            scores[part] += steps @ self.scene.coef[self.columns]
            changers[self.columns] += weights[part] @ (steps != 0)
            totals[self.columns] += weights[part] @ steps
        return scores, changers, totals

    def points(self, moved: Array, budget: Array) -> Matrix:
        """Everyone's features once `moved` have moved."""
        scene, box, rows, columns = self.scene, self._box, np.flatnonzero(moved), self._movable
        X, budget = scene.X[rows], budget[rows]
        spent = np.minimum(self.least_budgets(rows), budget)
        # Continuous features aim a little further, so that rounding leaves nobody short.
        magnitudes = abs(X) @ np.abs(scene.coef) + abs(scene.intercept) + self._gaps[rows]
        further = self.least_budgets(rows, rounding_allowance(magnitudes, scene.columns))
        exact, beyond = (self.steps(rows, b, columns) for b in (spent, np.minimum(further, budget)))
        steps = np.where(box.step[columns] > 0, exact, beyond)
        # Only those who cannot cross without it move a feature whose weight is a residue.
        crosses = np.abs(steps) @ self._worth >= self._needed(rows)
        steps[np.ix_(crosses, ~self._helps)] = 0
        old = dense(X[:, columns])
        limits = np.minimum(box.lower[columns], old), np.maximum(box.upper[columns], old)
        new = np.clip(old + steps, *limits)
        if not sp.issparse(X):
            points = scene.X.copy()
            points[np.ix_(rows, columns)] = new
            return points
        places = np.nonzero(steps)
        cells = rows[places[0]], columns[places[1]]
        old, new = (sp.csr_array((each[places], cells), scene.X.shape) for each in (old, new))
        return scene.X - old + new

    def _needed(self, rows: Array) -> Array:
        return np.where(self.z[rows] > 0, self._gaps[rows], np.nextafter(self._gaps[rows], np.inf))

    def _directions(self, rows: Array) -> Array:
        """For each movable feature, +1 if these users raise it and −1 if they lower it."""
        return np.outer(self.z[rows], np.sign(self._coef))

    def _room(self, rows: Array, budget: Array) -> Array:
        directions, (up, down) = self._directions(rows), self._box.room(self.scene.X[rows], budget)
        return np.where(directions > 0, up, down) * (directions != 0)

    def _bisect(self, rows: Array, needed: Array) -> Array:
        """The gain rises with the budget, in jumps where steps are whole."""
        box, step = self._box, self._box.step[self._movable]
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
        height = max(16, _BLOCK_ENTRIES // max(len(self._movable), 1))
        return ((part, rows[part]) for part in row_slices(len(rows), height))
