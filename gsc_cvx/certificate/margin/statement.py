"""Margin problems as plain arrays and numbers, just as their user stated them.

A statement is taken on trust: its numbers must be finite, and its shapes must agree.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ..rounding import Array


class ChunkedMatrix(Protocol):
    """Rows that are not in memory. A proof then also rests on the code that reads them."""

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""

    def __getitem__(self, rows: Array) -> Array:
        """Some rows, in memory."""

    def column_range(self, counted: Array | None) -> Array:
        """The least entry of each column, and the greatest, over all rows or those of a mask."""

    def map_chunks(self, function: Callable[[Array, Array], Any], weights: Array) -> Sequence[Any]:
        """`function(rows, their part of weights' last axis)` for each chunk, in order."""


@dataclass(frozen=True)
class BudgetStatement:
    """How far users can move.

    Attributes:
        values: A row for each budget, with one number for all users or one for each.
        shares: How many users have each budget. Only the ratios matter.
        rule: `"mixture"` for the expected loss, `"range"` for each user's worst budget, or
            `"worst"` for the budget that is worst when all users have it.
    """

    values: Any
    shares: Any = (1.0,)
    rule: str = "mixture"


@dataclass(frozen=True)
class ConstraintStatement:
    """Columns whose weights have a sign, in rising order, and lower ≤ matrix·(w, b) ≤ upper."""

    nonnegative: Any = ()
    nonpositive: Any = ()
    matrix: Any = ()
    lower: Any = ()
    upper: Any = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Statement:
    """What every margin problem has.

    Attributes:
        y: Each user's label, −1 or +1.
        z: The label that each user wants.
        budgets: How far they can move.
        sample_weight: The weights of the mean loss. `None` states the hard-margin problem.
        loss: `"hinge"`, `"squared_hinge"`, `"logistic"`, or an object like `losses.Loss`.
        lam: λ, the weight of the regulariser.
    """

    y: Array
    z: Array
    budgets: BudgetStatement
    sample_weight: Array | None = None
    loss: Any = "hinge"
    lam: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearStatement(Statement):
    """A linear classifier's problem.

    Attributes:
        X: An array of doubles, a SciPy sparse array or a `ChunkedMatrix`.
        cost: Its `"kind"`, and its settings with an entry for each column. A `"norm"` has `"p"`,
            and may have `"scale"`, `"metric"` and `"immutable"`. A `"quadratic"` may have `"scale"`
            and `"immutable"`. A `"box"` has `"up"`, `"down"`, `"lower"`, `"upper"` and `"step"`.
        has_intercept: Whether b is free or zero.
        penalty: The weights of any of `"lasso"`, `"intercept_lasso"`, `"norm"`, `"dual_norm"`,
            `"ridge"` and `"intercept_ridge"`.
        constraints: Rules on the weights and the intercept.
    """

    X: Any
    cost: Mapping[str, Any]
    has_intercept: bool = True
    penalty: Mapping[str, float] = field(default_factory=dict)
    constraints: ConstraintStatement = ConstraintStatement()


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """A scorecard's column of numbers. Its weights are its steps, special codes and empty cell.

    Attributes:
        values: Each user's number, or NaN for an empty cell.
        edges: In rising order. Step k counts where the value is at least edge k.
        special: Codes that have a weight of their own, and no steps and no room.
        has_empty: Whether the empty cell has a weight. Without one it scores 0.
        options: The allowed directions: 0 for steps ≤ 0 and 1 for steps ≥ 0. Without any, the
            steps are free, and the column must have no room.
        up: The room to rise, for each unit of budget.
        down: The room to fall.
        lower: Nobody moves below this.
        upper: Nobody moves above this.
        step: The size of a whole step, or 0 for moves of any size.
    """

    values: Array
    edges: Any
    special: Any = ()
    has_empty: bool = False
    options: Sequence[int] = ()
    up: float = 0.0
    down: float = 0.0
    lower: float = -np.inf
    upper: float = np.inf
    step: float = 0.0


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A scorecard's column of categories, with a weight for each.

    Attributes:
        codes: Each user's category, from 0 to `count` − 1.
        count: The number of categories.
        price: The budget that lets a user claim any category. Where it is finite, all users must
            want one label z, each weight times z is at most 0, and option o says that weight o
            is 0.
    """

    codes: Array
    count: int
    price: float = math.inf


@dataclass(frozen=True, kw_only=True, eq=False)
class ScorecardStatement(Statement):
    """A scorecard's problem, which is soft and has a free intercept.

    Attributes:
        columns: The data, with each column's bins and room.
        ridge: Is added to λ.
        lasso: The weight of ‖w‖₁.
    """

    columns: Sequence[NumericColumn | TextColumn]
    ridge: float = 0.0
    lasso: float = 0.0
