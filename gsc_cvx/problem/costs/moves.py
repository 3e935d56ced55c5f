"""What users do about a linear classifier: the interface, and moves along one direction."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array

Budgeted: TypeAlias = Sequence[tuple[float, Array]]  # a probability, and each user's budget then
RESIDUE = 1e-7  # a weight this small beside the others is a solver's noise
BLOCK_ENTRIES = 2**15  # a block of this size stays in the processor's cache
_MOST_COLUMNS = 100


class Scored(Protocol):
    """Users, their cost, and the scores that a linear classifier gives them as they stand."""

    X: Matrix
    coef: Array
    intercept: float
    cost: Any

    @property
    def scores(self) -> Array: ...
    @property
    def users(self) -> int: ...
    @property
    def columns(self) -> int: ...


class Movers(NamedTuple):
    """An entry for each move that may happen. A user stays put with the chance that is left."""

    rows: Array  # whose move it is; a user whose move depends on the budget has several
    chance: Array
    effort: Array  # the budget that the move uses
    cost: Array  # what the user pays
    labels: Array  # the label that follows


class Moves(ABC):
    """The moves of users who want the signs z.

    Unless a subclass says otherwise, a user moves only to change their label, and spends no more
    than that takes.
    """

    def __init__(self, scene: Scored, z: Any) -> None:
        self.scene, self.z = scene, np.broadcast_to(z, scene.users)
        self.discontent, self._gaps = label(scene.scores) != z, np.abs(scene.scores)

    def __getstate__(self) -> dict[str, Any]:
        return {"scene": self.scene, "z": self.z}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, state["scene"], state["z"])

    @property
    @abstractmethod
    def columns(self) -> Array:
        """The columns that a move may change, the most changed first."""

    @abstractmethod
    def gains(self, budget: Array) -> Array:
        """How far each user can shift their score towards z."""

    @abstractmethod
    def moved(self, budget: Array) -> Array:
        """Whether each user moves."""

    @abstractmethod
    def least_budgets(self, rows: Array) -> Array:
        """The budget that gets these discontent users across; infinite where none does."""

    @abstractmethod
    def steps(self, rows: Array, effort: Array, columns: Array) -> Array:
        """The changes that these users make to some of `columns`, when they use so much budget."""

    @abstractmethod
    def summary(self, rows: Array, effort: Array, weights: Array) -> tuple[Array, Array, Array]:
        """These movers' new scores; and by column, who changes it and the sum of their changes.

        The last two are weighted.
        """

    @abstractmethod
    def points(self, moved: Array, budget: Array) -> Matrix:
        """Everyone's features once those marked in `moved` have moved."""

    def labels(self, budget: Array) -> Array:
        """Each user's label after responding."""
        return np.where(self.moved(budget), self.z, label(self.scene.scores)).astype(int)

    def spending(self, rows: Array, budget: Array) -> Array:
        """What these movers pay, given a budget for each of them."""
        return np.minimum(self.least_budgets(rows), budget)

    def movers(self, budgets: Budgeted) -> Movers:
        """The moves that may happen. A user's move is the same under each budget that allows it."""
        chance, most = np.zeros((2, self.scene.users))
        for share, budget in budgets:
            chance += share * self.moved(budget)
            np.maximum(most, budget, out=most)
        rows = np.flatnonzero(chance)
        spent = self.spending(rows, most[rows])
        return Movers(rows, chance[rows], spent, spent, self.z[rows])


class LineMoves(Moves):
    """Users who all move along one `direction`, of which one unit adds `gain` to the score."""

    def __init__(self, scene: Scored, z: Any, direction: Array, gain: float) -> None:
        super().__init__(scene, z)
        self.direction, self.gain = direction, gain

    @cached_property
    def columns(self) -> Array:
        """The columns that a move changes, the most changed first; of very many, only the first."""
        sizes, changed = np.abs(self.direction), np.flatnonzero(self.direction)
        if len(changed) > _MOST_COLUMNS:
            changed = np.argpartition(-sizes, _MOST_COLUMNS)[:_MOST_COLUMNS]
        return changed[np.argsort(-sizes[changed], kind="stable")]

    def gains(self, budget: Array) -> Array:
        return budget * self.gain

    def moved(self, budget: Array) -> Array:
        gains = self.gains(budget)
        return self.discontent & (self._gaps <= gains) & (gains > 0)

    def least_budgets(self, rows: Array) -> Array:
        return self._gaps[rows] / self.gain if self.gain else np.full(len(rows), np.inf)

    def steps(self, rows: Array, effort: Array, columns: Array) -> Array:
        return np.outer(self.z[rows] * effort, self.direction[columns])

    def landing_scores(self, rows: Array, effort: Array) -> Array:
        """These movers' new scores: they stop at the boundary."""
        return np.zeros(len(rows))

    def summary(self, rows: Array, effort: Array, weights: Array) -> tuple[Array, Array, Array]:
        changers = weights @ (effort > 0) * (self.direction != 0)
        totals = weights @ (self.z[rows] * effort) * self.direction
        return self.landing_scores(rows, effort), changers, totals

    def points(self, moved: Array, budget: Array) -> Matrix:
        scene, sizes = self.scene, np.abs(self.scene.coef)
        move = self.direction / (self.direction @ scene.coef or 1)  # adds 1 to the score
        magnitudes = abs(scene.intercept) + self.gains(budget) * (np.abs(move) @ sizes)
        for rows in self._row_blocks():
            magnitudes[rows] += abs(scene.X[rows]) @ sizes
        lengths = self._gaps + rounding_allowance(magnitudes, scene.columns)
        return self._shifted(self.z * moved * lengths, move)

    def _shifted(self, lengths: Array, move: Array) -> Matrix:
        """X, with each row moved by its length times `move`."""
        X = self.scene.X
        if sp.issparse(X):
            return X + sp.csr_array(lengths[:, None]) @ sp.csr_array(move[None])
        points = np.empty(X.shape)
        for rows in self._row_blocks():
            np.einsum("i,j->ij", lengths[rows], move, out=points[rows])
            points[rows] += X[rows]
        return points

    def _row_blocks(self) -> list[slice]:
        scene = self.scene
        if sp.issparse(scene.X):
            return [slice(None)]
        return list(row_slices(scene.users, max(1, BLOCK_ENTRIES // scene.columns)))


class NormMoves(LineMoves):
    """Under a norm, the direction is the move of cost 1 that raises the score most."""

    def __init__(self, scene: Scored, z: Any) -> None:
        cost = scene.cost
        plain, dual_norm = cost.plain_coef(scene.coef), cost.dual_norm(scene.coef)
        # Under p = ∞, a residue of a weight would have everyone move that feature in full.
        plain[np.abs(plain) <= RESIDUE * dual_norm] = 0
        super().__init__(scene, z, cost.best_moves(cost.user_coef(plain)[None])[0], dual_norm)


def label(scores: Array) -> Array:
    """The sign of each score, with +1 for zero."""
    return 2 * (scores >= 0) - 1


def rounding_allowance(magnitudes: Array, columns: int) -> Array:
    """How far past a boundary a score must be aimed, given the sum of its terms' sizes.

    It covers the rounding of the score, of the move, and of the score of the moved point.
    """
    return 4 * (columns + 2) * np.finfo(float).eps * magnitudes
