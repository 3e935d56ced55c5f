"""Users or providers, a row for each, apart from any problem."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.budgets import Budgets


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
