"""The cheapest way for each user across a linear boundary, under each kind of cost."""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.problem.validation import Array, Matrix
from gsc_cvx.responses.box_moves import BoxMoves
from gsc_cvx.responses.response import label
from gsc_cvx.responses.scene import RESIDUE, Scene, rounding_allowance

_BLOCK_ENTRIES = 2**15


class NormMoves:
    """Under a norm, everyone who wants the signs z moves along one direction."""

    def __init__(self, scene: Scene, z: Any) -> None:
        self.scene, self.z = scene, np.broadcast_to(z, scene.users)
        self.discontent, self._gaps = label(scene.scores) != z, np.abs(scene.scores)
        self._dual_norm = scene.geometry.dual_norm(scene.coef)

    @cached_property
    def columns(self) -> Array:
        """Those that a move changes, the most changed first; of very many, the first hundred."""
        sizes, changed = np.abs(self._direction), np.flatnonzero(self._direction)
        if len(changed) > 100:
            changed = np.argpartition(-sizes, 100)[:100]
        return changed[np.argsort(-sizes[changed], kind="stable")]

    @cached_property
    def _direction(self) -> Array:
        geometry = self.scene.geometry
        plain = geometry.plain_coef(self.scene.coef)
        plain[np.abs(plain) <= RESIDUE * self._dual_norm] = 0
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

    def points(self, moved: Array, budget: Array) -> Matrix:
        """Everyone's features once `moved` have moved."""
        return moved_points(self.scene, self.z * moved, self._dual_norm, budget)


Moves: TypeAlias = NormMoves | BoxMoves


def moves_of(scene: Scene, z: Any) -> Moves:
    """The moves of users who want the signs z."""
    return BoxMoves(scene, scene.box, z) if scene.box else NormMoves(scene, z)


def moved_points(scene: Any, directions: Array, dual_norm: float, budget: Any = None) -> Matrix:
    """`directions` is z for those who move, and 0 for the rest."""
    gains = (scene.budget if budget is None else budget) * dual_norm
    move = scene.geometry.best_moves(scene.coef[None])[0] / (dual_norm or 1)  # adds 1 to the score
    fixed_terms = abs(scene.intercept) + gains * (np.abs(move) @ np.abs(scene.coef))

    def steps(rows: slice) -> Array:
        magnitudes = abs(scene.X[rows]) @ np.abs(scene.coef) + fixed_terms[rows]
        allowance = rounding_allowance(magnitudes, scene.columns)
        return directions[rows] * (np.abs(scene.scores[rows]) + allowance)

    if sp.issparse(scene.X):
        return scene.X + sp.csr_array(steps(slice(None))[:, None]) @ sp.csr_array(move[None])
    points = np.empty(scene.X.shape)
    height = max(1, _BLOCK_ENTRIES // scene.columns)  # a block stays in the processor's cache
    for rows in row_slices(scene.users, height):
        np.einsum("i,j->ij", steps(rows), move, out=points[rows])
        points[rows] += scene.X[rows]
    return points
