"""A scorecard problem as the solver and the checker read it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.problem.budgets import Budgets
from gsc_cvx.problem.costs.box import Box
from gsc_cvx.problem.losses import Loss
from gsc_cvx.problem.scorecard.bins import Bins, Categories, Intervals, least_favourable

CLAIMS_BEST = -2  # in place of a bin number; the best category has the weight 0

# From a column's cells and the users' budgets, the least and the greatest values within reach.
Reach: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]


class Direction(IntEnum):
    """The options of a monotone column: the sign of its steps."""

    FALLING = -1
    RISING = 1


@dataclass(frozen=True, eq=False)
class Column:
    """One column's cells and bins, and what users can do with it."""

    title: str
    cells: Any
    bins: Bins
    weights: slice  # its place among the card's weights
    directions: tuple[Direction, ...] = ()  # those allowed; none if it need not be monotone
    reach: Reach | None = None  # if users can change its numbers
    price: float = np.inf  # the budget with which a user can claim any category

    @property
    def steps(self) -> slice:
        """The place of its steps among the card's weights."""
        count = len(self.bins.edges) if isinstance(self.bins, Intervals) else 0
        return slice(self.weights.start, self.weights.start + count)

    @cached_property
    def score_matrix(self) -> Array:
        """A row for each bin, which times the column's weights is that bin's score."""
        units = np.eye(self.bins.weight_count)
        return np.reshape([self.bins.scores(unit) for unit in units], (-1, self.bins.count)).T

    @property
    def can_switch(self) -> bool:
        """Whether the category is self-declared."""
        return self.price < np.inf

    def bin_numbers(self, direction: int, wishes: Array, budgets: Array) -> Array:
        """Each user's bin after their best move, if the column's steps have this sign.

        A user who can claim the best category has the number `CLAIMS_BEST`.
        """
        if isinstance(self.bins, Categories):
            return np.where(budgets >= self.price, CLAIMS_BEST, self.bins.locate(self.cells))
        if self.reach is None:
            return self.bins.locate(self.cells)
        lowest, highest = self.reach(self.cells, budgets)
        return self.bins.locate(self.cells, np.where(wishes * direction > 0, highest, lowest))


@dataclass(frozen=True, eq=False)
class ScorecardForm:
    """Minimise λ‖w‖² + lasso·‖w‖₁ plus the mean loss of y times each user's best score."""

    columns: tuple[Column, ...]
    labels: Array  # y
    wishes: Array  # z
    budget: Array | Budgets
    box: Box
    scenarios: list[tuple[float, Array]]  # pairs of a share of the users and each row's budget
    row_weights: Array  # which sum to 1
    loss: Loss
    lam: float  # with the ridge
    lasso: float
    feature_names: tuple[str, ...]  # of the weights
    classes: tuple[Any, ...]
    is_hard = False

    @property
    def features(self) -> int:
        """The number of weights."""
        return self.columns[-1].weights.stop

    @cached_property
    def wanted(self) -> int:
        """−1 if that is the label that everyone wants, and otherwise +1."""
        return -1 if (self.wishes < 0).all() else 1

    def best_scores(self, coef: Array, intercept: float, budgets: Array) -> Array:
        """Each user's score after their best move, under a card that breaks no constraint."""
        totals = np.full(len(self.labels), intercept)
        for column in self.columns:
            direction = Direction.FALLING if coef[column.steps].sum() < 0 else Direction.RISING
            scores = column.bins.scores(coef[column.weights])
            # The bin numbers −2 and −1 pick the two scores at the end.
            scores = np.append(scores, [0.0, least_favourable(scores, self.wanted)])
            totals += scores[column.bin_numbers(direction, self.wishes, budgets)]
        return totals

    def mean_loss(self, coef: Array, intercept: float, row_weights: Array) -> float:
        """The loss of such a card, averaged over the budgets and over rows with these weights."""
        total = 0.0
        for share, budgets in self.scenarios:
            margins = self.labels * self.best_scores(coef, intercept, budgets)
            total += share * (row_weights @ self.loss.value(self.loss.level - margins))
        return float(total / row_weights.sum())

    def objective(self, coef: Array, intercept: float) -> float:
        """The objective of such a card."""
        penalty = self.lam * (coef @ coef) + self.lasso * np.abs(coef).sum()
        return float(penalty) + self.mean_loss(coef, intercept, self.row_weights)

    def violations(self, coef: Array) -> Iterator[str]:
        """The constraints that a card breaks, in words."""
        for column in self.columns:
            steps, allowed = coef[column.steps], column.directions
            if allowed and not any((direction * steps >= 0).all() for direction in allowed):
                shape = "monotone" if len(allowed) > 1 else allowed[0].name.lower()
                yield f"the score of the column {column.title} must be {shape}"
            if column.can_switch and (self.wanted * coef[column.weights]).max() != 0:
                yield f"the best category of the column {column.title} must have the weight 0"
