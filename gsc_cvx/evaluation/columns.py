"""The columns of raw rows that users can change, and the values that each user can give them.

Every column is held as doubles. A column of categories is held as their numbers.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.models.table import Table
from gsc_cvx.problem import Box

_EVEN_VALUES = 512  # tried besides the values seen, which a few rows have too few of
_ON_STEP = 1e-9


class Column(Protocol):
    """What the search asks of a column.

    Attributes:
        index: Its place in the table.
        values: Each row's value as it stands.
        is_category: Whether its values are the numbers of categories.
    """

    index: int
    values: Array
    is_category: bool

    def grid(self, budget: Array) -> tuple[Array, bool]:
        """The values to try, in rising order; and whether anyone may take any within their ends."""

    def ends(self, rows: Array, budget: Array) -> tuple[Array, Array]:
        """The least and the greatest value that these users can reach."""

    def nearest(self, rows: Array, wanted: Array, budget: Array) -> Array:
        """The values that these users get when they go as far towards `wanted` as they can."""

    def price(self, rows: Array, new: Array) -> Array:
        """The budget that these users need for the new values."""

    def cells(self, values: Array) -> Any:
        """The values as the model takes them."""


class Amounts:
    """A column of numbers, in which users have room.

    An empty cell has none. Nor has a special code in a scorecard's `bins`, and nobody can move
    into one.
    """

    is_category = False

    def __init__(self, table: Table, box: Box, index: int, bins: Any = None) -> None:
        self.index, self.values = index, table.column(index)
        self._edges = np.array(bins.edges if bins else [], dtype=float)
        self._codes = np.array(bins.special if bins else [], dtype=float)
        self._box, self._step = box, float(box.step[index])
        self._has_room = np.isfinite(self.values) & ~np.isin(self.values, self._codes)

    def grid(self, budget: Array) -> tuple[Array, bool]:
        rows = np.flatnonzero(self._has_room)
        if not len(rows):
            return np.empty(0), True
        seen, (low, high) = self.values[rows], self.ends(rows, budget[rows])
        even = np.linspace(low.min(), high.max(), _EVEN_VALUES)
        even = np.concatenate([even, self._edges])
        if not self._step:
            return np.setdiff1d(np.concatenate([seen, even]), self._codes), True
        steps = (seen - seen[0]) / self._step
        on_steps = seen[0] + self._step * np.ceil((even - seen[0]) / self._step - _ON_STEP)
        is_shared = bool((np.abs(steps - np.round(steps)) <= _ON_STEP).all())
        return np.setdiff1d(np.concatenate([seen, on_steps]), self._codes), is_shared

    def ends(self, rows: Array, budget: Array) -> tuple[Array, Array]:
        values = np.where(self._has_room[rows], self.values[rows], np.nan)
        return self._box.column_reach(self.index, values, budget)

    def nearest(self, rows: Array, wanted: Array, budget: Array) -> Array:
        old = self.values[rows]
        if self._step:
            whole = old + self._step * np.round((wanted - old) / self._step)
            wanted = np.where(np.abs(whole - wanted) <= _ON_STEP * self._step, wanted, whole)
        new = np.clip(wanted, *self.ends(rows, budget))
        new = np.where(np.isin(new, self._codes), np.nextafter(new, old), new)
        return np.where(self._has_room[rows], new, old)

    def price(self, rows: Array, new: Array) -> Array:
        change = np.where(self._has_room[rows], new - self.values[rows], 0.0)
        rates = np.where(change > 0, self._box.up[self.index], self._box.down[self.index])
        return np.divide(np.abs(change), rates, out=np.zeros(len(rows)), where=change != 0)

    def cells(self, values: Array) -> Array:
        return values


class Categories:
    """A column in which users who can pay its price claim any category, the empty one too."""

    is_category = True

    def __init__(self, table: Table, box: Box, index: int, bins: Any = None) -> None:
        import pandas as pd

        column = table.cells.iloc[:, index]
        codes, _ = pd.factorize(column, use_na_sentinel=False)
        self._categories = column.iloc[np.unique(codes, return_index=True)[1]]
        if isinstance(column.dtype, pd.CategoricalDtype):
            unused = [*column.cat.categories.difference(self._categories.dropna().tolist())]
            if bins and bins.has_empty and not column.hasnans:
                unused.append(None)
            self._categories = pd.concat([self._categories, pd.Series(unused, dtype=column.dtype)])
        self.index, self.values, self._box = index, codes.astype(float), box

    def grid(self, budget: Array) -> tuple[Array, bool]:
        return np.arange(len(self._categories), dtype=float), True

    def ends(self, rows: Array, budget: Array) -> tuple[Array, Array]:
        can_pay, own = self._box.can_switch(self.index, budget), self.values[rows]
        return np.where(can_pay, 0.0, own), np.where(can_pay, len(self._categories) - 1.0, own)

    def nearest(self, rows: Array, wanted: Array, budget: Array) -> Array:
        return np.where(self._box.can_switch(self.index, budget), wanted, self.values[rows])

    def price(self, rows: Array, new: Array) -> Array:
        return np.where(new != self.values[rows], self._box.switch[self.index], 0.0)

    def cells(self, values: Array) -> Any:
        return self._categories.iloc[values.astype(np.intp)].reset_index(drop=True)


def movable_columns(table: Table, box: Box, bins: Mapping[int, Any]) -> list[Column]:
    """The columns that a box lets someone change. `bins` are a scorecard's, by column."""
    amounts: list[Column] = [Amounts(table, box, j, bins.get(j)) for j in box.movable.tolist()]
    return amounts + [Categories(table, box, j, bins.get(j)) for j in box.switchable.tolist()]
