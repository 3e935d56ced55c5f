"""Budgets that are not known: a mixture of values, or a worst case."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.immutable import Immutable

MOST_VALUES = 1000
MOST_ROWS = 2**26  # rows, times the budgets of a mixture


class Budgets(Immutable):
    """Each user has one of several budgets. The soft objective is the expected loss.

    The hard problem takes each row's worst.

    Args:
        values: The budgets. Each is one number for everyone, or one number for each row.
        shares: How many users have each; only the ratios matter. Equal by default.

    Attributes:
        values: A vector; or, if some value differs by row, a matrix with a row for each value.
        is_range: Whether this came from `between`, so that `values` are the ends of a range.
        is_worst: Whether this came from `worst_of`.
    """

    values: Array
    shares: Array
    is_range: bool = False
    is_worst: bool = False

    def __init__(self, values: Any, shares: Any = None) -> None:
        if isinstance(values, list | tuple) and any(np.iterable(value) for value in values):
            require_same_rows(**{f"values[{k}]": value for k, value in enumerate(values)})
            self._set(_labelled=next(filter(check.is_pandas, values), None))
            values = _by_row(values)
        else:
            require_same_rows(values=values, shares=shares)
            values = np.atleast_1d(check.as_floats("values", values))
            if values.ndim == 2 and 1 not in values.shape:
                raise InvalidInput(
                    f"values has shape {values.shape}; for budgets that differ by row, give a "
                    "list with a vector for each value"
                )
            _require_count(values.size)
            values = check.as_vector("values", values, values.size, per="budget")
        if (values < 0).any():
            raise InvalidInput(f"values must not be negative, but has {values.min():g}")
        self._set(values=values, shares=check.as_shares(shares, len(values), per="budget"))

    @classmethod
    def between(cls, low: float, high: float) -> "Budgets":
        """Each row's worst case: `low` where a user wants their true label, `high` elsewhere.

        Args:
            low: The least budget that a user may have.
            high: The largest.
        """
        low, high = check.as_nonnegative("low", low), check.as_nonnegative("high", high)
        if low > high:
            raise InvalidInput(f"low is {low:g}, which is above high, {high:g}")
        budgets = cls([low, high])
        budgets._set(is_range=True)
        return budgets

    @classmethod
    def worst_of(cls, values: Any) -> "Budgets":
        """Everyone has the same budget, and nobody knows which of these it is.

        The soft objective is the regulariser plus the largest of the values' mean losses.

        Args:
            values: The budgets. Each is one number for everyone, or one number for each row.
        """
        budgets = cls(values)
        budgets._set(is_worst=True)
        return budgets

    def take(self, rows: Any) -> "Budgets":
        """The budgets of some of the rows.

        Args:
            rows: Their positions, a mask or a slice.
        """
        if self.values.ndim == 1:
            return self
        some = copy.copy(self)
        some._set(values=check.read_only(self.values[:, rows]), _labelled=None)
        return some

    def __repr__(self) -> str:
        if self.is_range:
            return f"Budgets.between({self.values[0]:g}, {self.values[1]:g})"
        values = self.values.tolist() if self.values.ndim == 1 else list(self.values)
        if self.is_worst:
            return f"Budgets.worst_of({values})"
        return f"Budgets({values}, shares={self.shares.tolist()})"


def as_budget(budget: Any, rows: int) -> Array | Budgets:
    """`Budgets`, or one number for each row."""
    if not isinstance(budget, Budgets):
        return check.as_budgets(budget, rows)
    if budget.values.ndim == 2 and budget.values.shape[1] != rows:
        raise InvalidInput(
            f"the Budgets have values for {budget.values.shape[1]} rows, but X has {rows}"
        )
    return budget


def scenarios(
    budget: Array | Budgets, agreement: Array, *, worst: bool = False
) -> list[tuple[float, Array]]:
    """Pairs of a share of the users and each row's budget, given each row's y·z.

    With `worst`, there is one pair, in which each row has the value that is worst for it.
    """
    if not isinstance(budget, Budgets):
        return [(1.0, budget)]
    values, shares = budget.values[budget.shares > 0], budget.shares[budget.shares > 0]
    if worst or budget.is_range:
        return [(1.0, np.where(agreement > 0, values.min(axis=0), values.max(axis=0)))]
    rows = len(agreement)
    _require_rows_fit(rows, len(values))
    return [(share, np.broadcast_to(values[k], rows)) for k, share in enumerate(shares.tolist())]


def median_budget(budgets: list[tuple[float, Array]]) -> Array:
    """For each row of these `scenarios`, the most that the user has with a chance of a half."""
    if len(budgets) == 1:
        return budgets[0][1]
    shares = np.array([share for share, _ in budgets])
    is_common = not any(np.ptp(each) for _, each in budgets)
    values = np.array([each[:1] if is_common else each for _, each in budgets])
    falling = np.argsort(-values, axis=0, kind="stable")
    middle = np.argmax(np.cumsum(shares[falling], axis=0) >= 0.5 - 1e-12, axis=0, keepdims=True)
    median = np.take_along_axis(values, np.take_along_axis(falling, middle, axis=0), axis=0)
    return np.broadcast_to(median[0], len(budgets[0][1]))


def _by_row(values: Sequence[Any]) -> Array:
    """A matrix with a row for each value, from numbers and vectors."""
    _require_count(len(values))
    parts = [check.as_floats("values", value) for value in values]
    rows = max(part.size for part in parts)
    _require_rows_fit(rows, len(parts))
    matrix = np.array([check.as_row_values(f"values[{k}]", v, rows) for k, v in enumerate(parts)])
    return check.read_only(matrix[:, 0] if rows == 1 else matrix)


def _require_count(count: int) -> None:
    if not 0 < count <= MOST_VALUES:
        raise InvalidInput(f"Budgets takes 1 to {MOST_VALUES:,} values, not {count:,}")


def _require_rows_fit(rows: int, count: int) -> None:
    if count > 1 and rows * count > MOST_ROWS:
        raise InvalidInput(
            f"each row counts once for each of the Budgets: {rows:,} × {count:,} is above "
            f"the limit of {MOST_ROWS:,}"
        )
