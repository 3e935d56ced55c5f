"""The columns of raw rows that users can change, and the values that each user can give them.

Every column is held as doubles. A column of categories is held as their numbers.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.models.structure import Shape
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
        shape: How the score depends on it, if the model's parts tell that.
    """

    index: int
    values: Array
    is_category: bool
    shape: Shape | None

    def landmarks(self) -> Array:
        """The values nearest to each of the known changes in the score, on either side."""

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

    An empty cell has none. Nor has a scorecard's special code, and nobody can move into one.
    """

    is_category = False

    def __init__(self, table: Table, box: Box, index: int, shape: Shape | None) -> None:
        self.index, self.values, self.shape = index, table.column(index), shape
        self._edges = np.array(shape.edges if shape else [], dtype=float)
        self._codes = np.array(shape.special if shape else [], dtype=float)
        self._box, self._step = box, float(box.step[index])
        self._has_room = np.isfinite(self.values) & ~np.isin(self.values, self._codes)

    def landmarks(self) -> Array:
        edges = self._edges
        if self._step:  # `nearest` rounds these to each user's own steps
            return np.concatenate([edges - self._step, edges, edges + self._step])
        above = np.where(np.isin(edges, self._codes), np.nextafter(edges, np.inf), edges)
        return np.concatenate([np.nextafter(edges, -np.inf), above])

    def grid(self, budget: Array) -> tuple[Array, bool]:
        rows = np.flatnonzero(self._has_room)
        if not len(rows):
            return np.empty(0), True
        seen, (low, high) = self.values[rows], self.ends(rows, budget[rows])
        even = np.linspace(low.min(), high.max(), _EVEN_VALUES)
        even = np.concatenate([even, self.landmarks()])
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

    def __init__(self, table: Table, box: Box, index: int, shape: Shape | None) -> None:
        import pandas as pd

        column = table.cells.iloc[:, index]
        codes, _ = pd.factorize(column, use_na_sentinel=False)
        self._categories = column.iloc[np.unique(codes, return_index=True)[1]]
        known = list(shape.categories if shape else ())
        if isinstance(dtype := column.dtype, pd.CategoricalDtype):
            known = list(dict.fromkeys([*dtype.categories, *known]))
            dtype = pd.CategoricalDtype([each for each in known if each is not None])
        seen = {*self._categories.dropna().tolist(), *([None] if column.hasnans else [])}
        if unused := [each for each in dict.fromkeys(known) if each not in seen]:
            more = pd.Series([np.nan if each is None else each for each in unused], dtype=dtype)
            self._categories = pd.concat([self._categories.astype(dtype), more])
        self.index, self.values, self.shape, self._box = index, codes.astype(float), shape, box

    def landmarks(self) -> Array:
        return np.arange(len(self._categories), dtype=float)

    def grid(self, budget: Array) -> tuple[Array, bool]:
        return self.landmarks(), True

    def ends(self, rows: Array, budget: Array) -> tuple[Array, Array]:
        can_pay, own = self._box.can_switch(self.index, budget), self.values[rows]
        return np.where(can_pay, 0.0, own), np.where(can_pay, len(self._categories) - 1.0, own)

    def nearest(self, rows: Array, wanted: Array, budget: Array) -> Array:
        return np.where(self._box.can_switch(self.index, budget), wanted, self.values[rows])

    def price(self, rows: Array, new: Array) -> Array:
        return np.where(new != self.values[rows], self._box.switch[self.index], 0.0)

    def cells(self, values: Array) -> Any:
        return self._categories.iloc[values.astype(np.intp)].reset_index(drop=True)


def movable_columns(table: Table, box: Box, shapes: Mapping[int, Shape]) -> list[Column]:
    """The columns that a box lets someone change. `shapes` has those that are known, by column."""
    amounts: list[Column] = [Amounts(table, box, j, shapes.get(j)) for j in box.movable.tolist()]
    return amounts + [Categories(table, box, j, shapes.get(j)) for j in box.switchable.tolist()]
