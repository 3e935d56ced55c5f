"""Users in front of a linear classifier."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gsc_cvx.problem import MarginProblem, geometry_of
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.cost import fit_cost
from gsc_cvx.problem.labels import Classes, as_signs, classes_for
from gsc_cvx.problem.model_readers import model_classes, model_inputs, read_model
from gsc_cvx.problem.names import Names, require_same_rows
from gsc_cvx.problem.validation import Array, Matrix


@dataclass(eq=False)
class Scene:
    """The checked arguments that every response to a linear classifier takes."""

    X: Matrix
    coef: Array
    intercept: float
    budget: Any
    geometry: Any
    names: Names = None
    classes: Classes | None = None

    @classmethod
    def read(cls, X: Any, model: Any, intercept: Any, budget: Any, cost: Any) -> Self:
        """From a caller's arguments. A pipeline's earlier steps transform X."""
        require_same_rows(X=X, budget=budget)
        X, names = model_inputs(model, X)
        X = check.as_matrix("X", X)
        coef, intercept = check.as_model(*read_model(model, intercept, names), X.shape[1], True)
        budget, geometry = check.as_budgets(budget, X.shape[0]), fit_cost(cost, X.shape[1], names)
        return cls(X, coef, intercept, budget, geometry, names, model_classes(model))

    @classmethod
    def of_problem(cls, problem: MarginProblem, model: Any, intercept: Any = 0.0) -> Self:
        """The users of a problem."""
        X, names, geometry = problem.X, problem.feature_names, geometry_of(problem)
        coef, intercept = check.as_model(*read_model(model, intercept, names), X.shape[1], True)
        return cls(X, coef, intercept, problem.budget, geometry, names, problem.classes)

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

    def budgets(self, alignment: Array | None) -> list[tuple[float, Array]]:
        """Each budget that the users may have, after its probability. `alignment` is y·z."""
        return [(1.0, self.budget)]

    def on_rows(self, rows: Array) -> Self:
        """Some of the users."""
        return replace(self, X=self.X[rows], budget=self.budget[rows])

    def signs(self, name: str, labels: Any) -> Array:
        """−1 and +1 for labels, whose two classes the scene then knows."""
        self.classes = classes_for(name, labels, self.classes)
        return as_signs(name, labels, self.users, self.classes)


def rounding_allowance(magnitudes: Array, columns: int) -> Array:
    """How far past a boundary a score must be aimed, given the sum of its terms' sizes.

    It covers the rounding of the score, of the move, and of the score of the moved point.
    """
    return 4 * (columns + 2) * np.finfo(float).eps * magnitudes
