"""Performative users, who want a higher score and pay the square of their move."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.costs import words
from gsc_cvx.problem.costs.base import Cost, FittedCost, Relaxation
from gsc_cvx.problem.costs.moves import Budgeted, LineMoves, Movers, Moves, Scored, label
from gsc_cvx.problem.costs.norm import NormCost
from gsc_cvx.problem.costs.words import Fact
from gsc_cvx.problem.names import Names, as_keys, snapshot
from gsc_cvx.problem.penalty import Penalty


class QuadraticCost(Cost):
    """Each user maximises z·score − ‖scale ∘ δ‖²/2ε, where ε is their `budget`.

    So everyone moves, by δ = εz·w/scale², whether or not that changes their label. These are the
    users of Perdomo, Zrnic, Mendler-Dünner and Hardt, *Performative Prediction* (ICML 2020).

    Args:
        scale: One positive number per column, or a mapping or Series by column, with 1 for those
            left out.
        immutable: The columns that nobody can change, by index or, for a data frame, by name.
    """

    scale: Any
    immutable: tuple[int | str, ...]

    def __init__(self, *, scale: Any = None, immutable: Iterable[int | str] = ()) -> None:
        self._set(scale=snapshot("scale", scale), immutable=as_keys(immutable))

    def __repr__(self) -> str:
        return f"QuadraticCost(scale={self.scale!r}, immutable={self.immutable!r})"

    def fit(self, columns: int, names: Names) -> "Quadratic":
        """Check the cost against a data set.

        Args:
            columns: How many columns the data has.
            names: Their names, or `None`.
        """
        norm = NormCost(scale=self.scale, immutable=self.immutable).fit(columns, names)
        return Quadratic(norm.movable, norm.immutable, norm.factor)


class Quadratic(FittedCost):
    """A `QuadraticCost` fitted to the columns of one data set. Its φ is t² = ‖w/scale‖²."""

    users_seek_label = False

    def phi(self, coef: Array) -> Array:
        return np.array([self.dual_norm(coef) ** 2])

    def phi_gradient(self, coef: Array, factors: Array) -> Array:
        return 2 * factors[0] * self.plain_movable(coef)

    def relaxation(self, v: Any, unit: float) -> Relaxation:
        import cvxpy as cp

        square = cp.Variable(name="t_squared", nonneg=True)
        reach = square / unit**2
        return Relaxation(reach, cp.hstack([reach]), square, [cp.sum_squares(v) <= square])

    def moves(self, scene: Scored, z: Any) -> Moves:
        return PerformativeMoves(scene, z)

    def largest_shift(self, shifts: Array) -> float:
        # A move has the length εt, and shifts the score by εt², which is about 1 at t = 1/√ε.
        return math.sqrt(super().largest_shift(shifts))

    def reach(self, coef: Array, budget: float) -> float:
        return budget * self.dual_norm(coef) ** 2

    def require_supports(self, penalty: Penalty | None) -> None:
        if penalty is None:
            raise InvalidInput(
                "a QuadraticCost needs a SoftMarginProblem: its users' moves grow with the "
                "weights, so a classifier has no margin that is free of their scale"
            )
        super().require_supports(penalty)

    def describe(self, names: Sequence[str], centre: Any = None, unit: Any = None) -> list[Fact]:
        cost = (
            f"a move's squared length over twice the budget, in {words.units_in_words(unit)}; "
            "everyone moves, for as long as the score gains more than that"
        )
        scales = words.scale_facts(names, self.movable, self.factor)
        return [("Cost", cost), *scales, *words.immutable_facts(names, self.immutable)]

    def statement(self) -> dict[str, Any]:
        return {"kind": "quadratic", "scale": self._column_scales(), "immutable": self.immutable}

    def at_rest(self) -> Cost:
        return NormCost(scale=self._column_scales(), immutable=self.immutable)

    def rescaled(self, centre: Array, unit: Array) -> Cost:
        return QuadraticCost(scale=self._column_scales(unit), immutable=self.immutable)


class PerformativeMoves(LineMoves):
    """Everyone moves along w/scale², as far as their budget ε says."""

    def __init__(self, scene: Scored, z: Any) -> None:
        cost, direction = scene.cost, np.zeros(scene.columns)
        direction[cost.movable] = cost.plain_movable(scene.coef) / cost.factor
        super().__init__(scene, z, direction, cost.dual_norm(scene.coef) ** 2)

    def moved(self, budget: Array) -> Array:
        return self.gains(budget) > 0

    def labels(self, budget: Array) -> Array:
        return label(self.scene.scores + self.z * self.gains(budget))

    def spending(self, rows: Array, budget: Array) -> Array:
        return budget * self.gain / 2  # ‖εv‖²/2ε

    def movers(self, budgets: Budgeted) -> Movers:
        parts = []
        for share, budget in budgets:
            rows = np.flatnonzero(self.moved(budget))
            chance, effort = np.full(len(rows), share), budget[rows]
            cost, labels = self.spending(rows, effort), self.labels(budget)[rows]
            parts.append((rows, chance, effort, cost, labels))
        return Movers(*map(np.concatenate, zip(*parts, strict=True)))

    def landing_scores(self, rows: Array, effort: Array) -> Array:
        return self.scene.scores[rows] + self.z[rows] * self.gains(effort)

    def points(self, moved: Array, budget: Array) -> Matrix:
        return self._shifted(self.z * moved * budget, self.direction)
