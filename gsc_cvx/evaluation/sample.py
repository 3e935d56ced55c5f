"""Labelled users in front of a classifier of any kind, and what becomes of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.rates import Outcomes, Rates, mean
from gsc_cvx.evaluation.thresholds import best_for_mixture, best_for_worst
from gsc_cvx.problem import Budgets
from gsc_cvx.problem.budgets import scenarios
from gsc_cvx.problem.labels import SIGNS, Classes
from gsc_cvx.problem.names import Names

_ROUNDING = 1e-12  # of a sum of the budgets' shares


@dataclass(frozen=True, eq=False)
class Users:
    """What is known of each user besides their features.

    Attributes:
        y: The true labels, as −1 and +1 for the model's low and high scores.
        z: The labels that the users want, in the same terms.
        weights: The rows' weights.
        classes: The caller's names for −1 and +1.
        positive: The one of −1 and +1 that counts as approval.
    """

    y: Array
    z: Array
    weights: Array
    classes: Classes = SIGNS
    positive: int = 1

    @property
    def approval(self) -> Any:
        """The caller's name for approval."""
        return self.classes[self.positive > 0]

    def take(self, rows: Array) -> "Users":
        """Some of them."""
        return Users(self.y[rows], self.z[rows], self.weights[rows], self.classes, self.positive)


def approval_sign(z: Array) -> int:
    """The label that counts as approval unless the caller names one: what everyone wants, or +1."""
    return 1 if np.ptp(z) else int(z[0])


class Moved(NamedTuple):
    """The moves that may happen. A user who moves differently under each budget has several.

    Attributes:
        rows: The user who makes each move.
        chance: The chance that they make it.
        cost: What it costs them.
        labels: The label that it gets them.
        scores: The score that it gets them.
        changers: For each column, the weight of the moves that change it.
        totals: For each column, the weighted sum of those changes.
        claims: For each column of categories that someone switches, the commonest new one.
    """

    rows: Array
    chance: Array
    cost: Array
    labels: Array
    scores: Array
    changers: Array
    totals: Array
    claims: dict[int, Any]


class Sample(ABC):
    """Users and a model. Under a mixture of budgets, every figure is an expectation.

    Attributes:
        users: Their labels, wishes and weights, which are also attributes of the sample.
        budget: Each user's budget, or `Budgets`.
        scores: The model's score for each row as it stands, less `cutoff`.
        labels: Its label for each row as it stands.
        names: The names of the columns, if they have any.
        cutoff: What has been subtracted from the model's own scores.
    """

    scores: Array
    labels: Array
    names: Names

    def __init__(self, users: Users, budget: Array | Budgets, cutoff: float) -> None:
        self.users, self.budget, self.cutoff = users, budget, cutoff
        self.y, self.z, self.weights = users.y, users.z, users.weights
        self.positive = users.positive

    @property
    def is_exact(self) -> bool:
        """Whether everyone's best move is known. If not, more users may get what they want."""
        return True

    @abstractmethod
    def at_cutoff(self, cutoff: float) -> "Sample":
        """The same users, when the model gives +1 to its own scores from `cutoff` up."""

    @abstractmethod
    def reach(self, budget: Array) -> Array:
        """The score that each user can get with this budget, moving towards what they want."""

    @property
    @abstractmethod
    def moved(self) -> Moved:
        """Who moves, and how."""

    @abstractmethod
    def burdens(self) -> Array | None:
        """The least budget that gets each deserving user approved, if it can be computed."""

    def labels_under(self, budgets: Sequence[Array]) -> Iterator[Array]:
        """The label that each user ends with, under each of some budgets in rising order."""
        return (np.where(self.reach(budget) >= 0, 1, -1) for budget in budgets)

    def reachable_scores(self) -> Iterator[tuple[float, Array]]:
        """For each of the budgets, its share of the users and their `reach`."""
        return ((share, self.reach(budget)) for share, budget in self.all_budgets())

    def all_budgets(self) -> list[tuple[float, Array]]:
        """Each budget that the users may have, after its share."""
        return scenarios(self.budget, self.y * self.z)

    @property
    def has_one_unknown_budget(self) -> bool:
        """Whether everyone has the same one of `all_budgets`, and the worst is what counts."""
        return isinstance(self.budget, Budgets) and self.budget.is_worst

    @cached_property
    def move_probability(self) -> Array:
        """The chance that each user moves."""
        return np.minimum(np.bincount(self.moved.rows, self.moved.chance, len(self.y)), 1.0)

    @cached_property
    def unmoved(self) -> Outcomes:
        """Everyone as they stand."""
        return Outcomes(np.arange(len(self.y)), self.scores, self.labels, self.y, self.weights)

    @cached_property
    def outcomes(self) -> Outcomes:
        """Everyone once they have responded: an entry for staying, and one for each move."""
        moved = self.moved
        rows = np.concatenate([self.unmoved.rows, moved.rows])
        chances = np.concatenate([1 - self.move_probability, moved.chance])
        scores = np.concatenate([self.scores, moved.scores])
        labels = np.concatenate([self.labels, moved.labels])
        entries = Outcomes(rows, scores, labels, self.y[rows], self.weights[rows] * chances)
        return entries.take(chances > _ROUNDING)

    def before(self) -> Rates:
        """The rates of the users as they stand."""
        return self.unmoved.rates(self.positive)

    def after(self) -> Rates:
        """Their rates once they have responded."""
        return self.outcomes.rates(self.positive)

    @property
    def errors(self) -> Array:
        """The chance that each user ends with the wrong label."""
        return self.chance_of(-self.y)

    def chance_of(self, labels: Array | int) -> Array:
        """The chance that each user ends with this label, or with their own of these."""
        moved, labels = self.moved, np.broadcast_to(labels, len(self.y))
        by_moving = moved.chance * (moved.labels == labels[moved.rows])
        by_staying = (1 - self.move_probability) * (self.labels == labels)
        return by_staying + np.bincount(moved.rows, by_moving, len(labels))

    def likelier_labels(self) -> Array:
        """The label that each user more likely ends with. An even chance goes to their wish."""
        return np.where(self.chance_of(self.z) >= 0.5 - _ROUNDING, self.z, -self.z)

    def accuracy(self) -> float:
        """The accuracy in `after`, without the work of ranking the users."""
        return mean(self.chance_of(self.y), self.weights)

    def approval_rate(self) -> float:
        """The approval rate in `after`, without the work of ranking the users."""
        return mean(self.chance_of(self.positive), self.weights)

    def best_cutoff(self, costs: Any = 1.0) -> float:
        """The cut-off at which responding users' errors cost least, given each one's cost."""
        choose = best_for_worst if self.has_one_unknown_budget else best_for_mixture
        return self.cutoff + choose(self.reachable_scores, self.y, self.weights * costs, 0.0)
