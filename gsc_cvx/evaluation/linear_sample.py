"""Users in front of a linear classifier, whose best moves have a closed form."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.evaluation.sample import Moved, Sample, Users
from gsc_cvx.problem.costs.moves import Movers, label
from gsc_cvx.responses.scene import Scene

_AT_BOUNDARY = 1e-9  # of the score that a user starts from


class LinearSample(Sample):
    """A `Sample` of the users in a scene.

    `is_known` is False for a model that was linear wherever it was tried, and may not be elsewhere.
    """

    def __init__(
        self, scene: Scene, users: Users, cutoff: float = 0.0, *, is_known: bool = True
    ) -> None:
        super().__init__(users, scene.budget, cutoff)
        self.scene, self.names, self._is_known = scene, scene.names, is_known
        self.scores, self.labels = scene.scores, label(scene.scores)
        self.moves = scene.moves(users.z)

    @property
    def is_exact(self) -> bool:
        return self._is_known or not any(budget.any() for _, budget in self.all_budgets())

    def at_cutoff(self, cutoff: float) -> "LinearSample":
        intercept = self.scene.intercept + self.cutoff - cutoff
        scene = replace(self.scene, intercept=intercept)
        return LinearSample(scene, self.users, cutoff, is_known=self._is_known)

    def reach(self, budget: Array) -> Array:
        return self.scores + self.z * self.moves.gains(budget)

    @cached_property
    def movers(self) -> Movers:
        """The moves as the cost describes them."""
        return self.moves.movers(self.scene.budgets(self.z, self.y, self.weights))

    @cached_property
    def moved(self) -> Moved:
        movers = self.movers
        weights = self.weights[movers.rows] * movers.chance
        scores, changers, totals = self.moves.summary(movers.rows, movers.effort, weights)
        # Those who stop at the boundary tie, whatever rounding makes of their scores.
        scores[np.abs(scores) <= _AT_BOUNDARY * np.abs(self.scores[movers.rows])] = 0
        return Moved(
            movers.rows, movers.chance, movers.cost, movers.labels, scores, changers, totals, {}
        )

    def burdens(self) -> Array:
        refused = np.flatnonzero((self.y == self.positive) & (self.labels != self.positive))
        burdens = np.zeros(len(self.y))
        burdens[refused] = self.scene.moves(float(self.positive)).least_budgets(refused)
        return burdens

    def best_intercept(self) -> float:
        """The intercept that is most accurate after users respond."""
        return self.scene.intercept + self.cutoff - self.best_cutoff()
