"""Users in front of a linear classifier."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import model_classes, model_inputs, read_model
from gsc_cvx.problem import MarginProblem, geometry_of
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.box_cost import Box, fit_any_cost
from gsc_cvx.problem.budgets import Budgets, as_budget, scenarios
from gsc_cvx.problem.cost import Geometry, NormCost
from gsc_cvx.problem.labels import Classes, as_signs, classes_for
from gsc_cvx.problem.margin import box_of
from gsc_cvx.problem.names import Names, require_same_rows
from gsc_cvx.problem.validation import Array, Matrix

RESIDUE = 1e-7  # a weight this small beside the others is a solver's noise


@dataclass(eq=False)
class Scene:
    """The checked arguments that every response to a linear classifier takes."""

    X: Matrix
    coef: Array
    intercept: float
    budget: Array | Budgets
    geometry: Geometry
    box: Box | None = None
    names: Names = None
    classes: Classes | None = None

    @classmethod
    def read(cls, X: Any, model: Any, intercept: Any, budget: Any, cost: Any) -> Self:
        """From a caller's arguments. A pipeline's earlier steps transform X."""
        require_same_rows(X=X, budget=budget)
        X, names = model_inputs(model, X)
        X = check.as_matrix("X", X)
        coef, intercept = check.as_model(*read_model(model, intercept, names), X.shape[1], True)
        geometry, box = fit_any_cost(NormCost() if cost is None else cost, X.shape[1], names)
        budget = as_budget(budget, X.shape[0])
        return cls(X, coef, intercept, budget, geometry, box, names, model_classes(model))

    @classmethod
    def of_problem(cls, problem: MarginProblem, model: Any, intercept: Any = 0.0) -> Self:
        """The users of a problem."""
        X, names, box = problem.X, problem.feature_names, box_of(problem)
        coef, intercept = check.as_model(*read_model(model, intercept, names), X.shape[1], True)
        budget, geometry = problem.budget, geometry_of(problem)
        return cls(X, coef, intercept, budget, geometry, box, names, problem.classes)

    @property
    def users(self) -> int:
        """The number of rows."""
        return int(self.X.shape[0])

    @property
    def columns(self) -> int:
        """The number of features."""
        return int(self.X.shape[1])

    @cached_property
    def scores(self) -> Array:
        """w·x + b, before anyone moves."""
        return self.X @ self.coef + self.intercept

    def budgets(self, agreement: Array | None) -> list[tuple[float, Array]]:
        """Each budget that the users may have, after its probability. `agreement` is y·z."""
        if agreement is None and isinstance(self.budget, Budgets) and self.budget.is_range:
            raise InvalidInput(
                "the worst budget in a range depends on each user's true label, which this call "
                "does not take; give it a budget, or use evaluate"
            )
        return scenarios(self.budget, np.ones(self.users) if agreement is None else agreement)

    def median_budget(self, agreement: Array | None) -> Array:
        """The most that at least half of the users have, which gives the likelier outcome."""
        falling = sorted(self.budgets(agreement), key=lambda each: -each[1][0])
        shares = np.cumsum([share for share, _ in falling])
        return falling[np.argmax(shares >= 0.5 - 1e-12)][1]

    def on_rows(self, rows: Array) -> Self:
        """Some of the users."""
        budget = self.budget if isinstance(self.budget, Budgets) else self.budget[rows]
        return replace(self, X=self.X[rows], budget=budget)

    def signs(self, name: str, labels: Any) -> Array:
        """−1 and +1 for labels, whose two classes the scene then knows."""
        self.classes = classes_for(name, labels, self.classes)
        return as_signs(name, labels, self.users, self.classes)


def rounding_allowance(magnitudes: Array, columns: int) -> Array:
    """How far past a boundary a score must be aimed, given the sum of its terms' sizes.

    It covers the rounding of the score, of the move, and of the score of the moved point.
    """
    return 4 * (columns + 2) * np.finfo(float).eps * magnitudes
