"""The cheapest way for each user across a linear boundary, under each kind of cost."""

from functools import cached_property
from typing import Any

import numpy as np

from gsc_cvx.problem.validation import Array
from gsc_cvx.responses.response import label
from gsc_cvx.responses.scene import Scene

_RESIDUE = 1e-7  # a weight this small beside the others changes no feature worth naming


class NormMoves:
    """Under a norm, everyone who wants the signs z moves along one direction."""

    def __init__(self, scene: Scene, z: Any) -> None:
        self.scene, self.z = scene, np.broadcast_to(z, scene.users)
        self.discontent, self._gaps = label(scene.scores) != z, np.abs(scene.scores)
        self._dual_norm = scene.geometry.dual_norm(scene.coef)

    @cached_property
    def columns(self) -> Array:
        """Those that a move changes, the most changed first."""
        order = np.argsort(-np.abs(self._direction), kind="stable")
        return order[: np.count_nonzero(self._direction)]

    @cached_property
    def _direction(self) -> Array:
        geometry = self.scene.geometry
        plain = geometry.plain_coef(self.scene.coef)
        plain[np.abs(plain) <= _RESIDUE * self._dual_norm] = 0
        return geometry.best_moves(geometry.user_coef(plain)[None])[0]

    def gains(self, budget: Array) -> Array:
        """How far each user can shift their score towards z."""
        return budget * self._dual_norm

    def moved(self, budget: Array) -> Array:
        """Who needs to move, and can."""
        gains = self.gains(budget)
        return self.discontent & (self._gaps <= gains) & (gains > 0)

    def least_budgets(self, rows: Array) -> Array:
        """What these discontent users must spend; infinite where nothing is enough."""
        return self._gaps[rows] / self._dual_norm if self._dual_norm else np.full(len(rows), np.inf)

    def steps(self, rows: Array, spent: Array, columns: Array) -> Array:
        """The changes that these users make to some columns, when they spend so much."""
        return np.outer(self.z[rows] * spent, self._direction[columns])

    def summary(self, rows: Array, spent: Array, weights: Array) -> tuple[Array, Array, Array]:
        """Their new scores; and by column, the weight of those who change it, and the total."""
        changers = weights @ (spent > 0) * (self._direction != 0)
        return np.zeros(len(rows)), changers, weights @ (self.z[rows] * spent) * self._direction


def moves_of(scene: Scene, z: Any) -> NormMoves:
    """The moves of users who want the signs z."""
    return NormMoves(scene, z)
