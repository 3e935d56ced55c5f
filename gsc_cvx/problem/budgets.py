"""Budgets that are not known: a mixture of values, or the worst case over a range."""

from typing import Any

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.immutable import Immutable
from gsc_cvx.problem.names import require_same_rows
from gsc_cvx.problem.validation import Array

MOST_VALUES = 1000
MOST_ROWS = 2**26  # rows, times the budgets of a mixture


class Budgets(Immutable):
    """Each user has one of several budgets. The soft objective is the expected loss.

    The hard problem takes each row's worst.

    Args:
        values: The budgets.
        shares: How many users have each; only the ratios matter. Equal by default.

    Attributes:
        is_range: Whether this came from `between`, so that `values` are the ends of a range.
    """

    values: Array
    shares: Array
    is_range: bool = False

    def __init__(self, values: Any, shares: Any = None) -> None:
        require_same_rows(values=values, shares=shares)
        values = np.atleast_1d(check.as_floats("values", values))
        if not 0 < values.size <= MOST_VALUES:
            raise InvalidInput(f"Budgets takes 1 to {MOST_VALUES:,} values, not {values.size:,}")
        values = check.as_vector("values", values, values.size, per="budget")
        if (values < 0).any():
            raise InvalidInput(f"values must not be negative, but has {values.min():g}")
        self._set(values=values, shares=check.as_shares(shares, len(values), per="budget"))

    @classmethod
    def between(cls, low: float, high: float) -> "Budgets":
        """Each row's worst case: `low` where a user wants their true label, `high` elsewhere."""
        low, high = check.as_nonnegative("low", low), check.as_nonnegative("high", high)
        if low > high:
            raise InvalidInput(f"low is {low:g}, which is above high, {high:g}")
        budgets = cls([low, high])
        budgets._set(is_range=True)
        return budgets

    def __repr__(self) -> str:
        if self.is_range:
            return f"Budgets.between({self.values[0]:g}, {self.values[1]:g})"
        return f"Budgets({self.values.tolist()}, shares={self.shares.tolist()})"


def as_budget(budget: Any, rows: int) -> Array | Budgets:
    """`Budgets`, or one number for each row."""
    return budget if isinstance(budget, Budgets) else check.as_budgets(budget, rows)


def scenarios(
    budget: Array | Budgets, agreement: Array, *, worst: bool = False
) -> list[tuple[float, Array]]:
    """Pairs of a share of the users and each row's budget, given each row's y·z."""
    if not isinstance(budget, Budgets):
        return [(1.0, budget)]
    values, shares = budget.values[budget.shares > 0], budget.shares[budget.shares > 0]
    if worst or budget.is_range:
        return [(1.0, np.where(agreement > 0, values.min(), values.max()))]
    rows = len(agreement)
    if len(values) > 1 and rows * len(values) > MOST_ROWS:
        raise InvalidInput(
            f"each row counts once for each of the Budgets: {rows:,} × {len(values):,} is above "
            f"the limit of {MOST_ROWS:,}"
        )
    return [(share, np.broadcast_to(values[k], rows)) for k, share in enumerate(shares.tolist())]
