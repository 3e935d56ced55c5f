"""Labelled users in front of a classifier, and what becomes of them."""

from functools import cached_property
from typing import Any

import numpy as np

from gsc_cvx.evaluation.rates import Rates, best_threshold, rates
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array
from gsc_cvx.responses.moves import moves_of
from gsc_cvx.responses.response import label
from gsc_cvx.responses.scene import Scene


class Sample:
    """A scene with true labels, wishes and weights. Under several budgets, all is expected."""

    def __init__(self, scene: Scene, y: Array, z: Array, sample_weight: Any) -> None:
        self.scene, self.y, self.z = scene, y, z
        self.weights = check.as_weights(sample_weight, scene.users)
        self.labels, self.moves = label(scene.scores), moves_of(scene, z)
        self._budgets = scene.budgets(y * z)

    @cached_property
    def move_probability(self) -> Array:
        """The chance that each user has a budget that is enough, and needs it."""
        return np.sum([share * self.moves.moved(each) for share, each in self._budgets], axis=0)

    @cached_property
    def movers(self) -> Array:
        """The rows of those who may move."""
        return np.flatnonzero(self.move_probability)

    @cached_property
    def mover_weights(self) -> Array:
        """The weight with which each of `movers` does move."""
        return (self.weights * self.move_probability)[self.movers]

    @cached_property
    def spent(self) -> Array:
        """What each of `movers` spends."""
        most = np.max([each[self.movers] for _, each in self._budgets], axis=0)
        return np.minimum(self.moves.least_budgets(self.movers), most)

    @cached_property
    def changes(self) -> tuple[Array, Array, Array]:
        """All users' scores if they move; and by column, who changes it and by how much in all."""
        moved, changers, totals = self.moves.summary(self.movers, self.spent, self.mover_weights)
        scores = self.scene.scores.copy()
        scores[self.movers] = moved
        return scores, changers, totals

    @property
    def errors(self) -> Array:
        """The chance that each user ends with the wrong label."""
        return np.abs((self.labels != self.y) - self.move_probability)

    def before(self, rows: Any = slice(None)) -> Rates:
        """The rates of these users as they stand."""
        return rates(self.scene.scores[rows], self.labels[rows], self.y[rows], self.weights[rows])

    def after(self, rows: Any = slice(None)) -> Rates:
        """Their rates once they have responded: each counts as one who stays and one who moves."""
        chance, weights = np.minimum(self.move_probability[rows], 1), self.weights[rows]
        outcomes = (
            np.r_[self.scene.scores[rows], self.changes[0][rows]],
            np.r_[self.labels[rows], self.z[rows]],
            np.tile(self.y[rows], 2),
            np.r_[weights * (1 - chance), weights * chance],
        )
        return rates(*(each[outcomes[-1] > 0] for each in outcomes))

    def best_intercept(self) -> float:
        """The intercept that is most accurate after users respond."""
        scene = self.scene
        products = scene.X @ scene.coef
        scores = [products + self.z * self.moves.gains(each) for _, each in self._budgets]
        weights = [share * self.weights for share, _ in self._budgets]
        y = np.tile(self.y, len(scores))
        return -best_threshold(np.concatenate(scores), y, np.concatenate(weights), -scene.intercept)
