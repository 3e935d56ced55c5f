"""Users or providers, a row for each, apart from any problem."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.budgets import Budgets

_BLOCK_ENTRIES = 2**16


@dataclass(frozen=True, eq=False)
class Rows:
    """A classifier's y and z are signs."""

    X: Matrix
    y: Array
    z: Array
    sample_weight: Any = None  # None if they are equal
    budget: Any = None  # an array, `Budgets`, or None for the problem's own

    def take(self, rows: Array) -> Self:
        """Some of them."""
        parts = {part.name: getattr(self, part.name) for part in fields(Rows)}
        taken = {name: part[rows] for name, part in parts.items() if hasattr(part, "shape")}
        if isinstance(self.budget, Budgets):
            taken["budget"] = self.budget.take(rows)
        return replace(self, **taken)

    def keep_in_place(self, mask: Array) -> Self:
        """`take`, but a dense X is overwritten in place of being copied."""
        if not isinstance(self.X, np.ndarray):
            return self.take(mask)
        rows = np.flatnonzero(mask)
        X = self.X[: len(rows)]
        for block in row_slices(len(rows), 1 + _BLOCK_ENTRIES // X.shape[1]):
            X[block] = self.X[rows[block]]  # each row moves up, past rows that have been read
        return replace(replace(self, X=self.X[:, :0]).take(mask), X=X)
