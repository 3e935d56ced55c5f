"""Users in front of a linear classifier."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import linear_model, model_for, require_cost_in_units
from gsc_cvx.models.table import Table
from gsc_cvx.problem import FittedCost, MarginProblem, cost_of, fit_cost
from gsc_cvx.problem.budgets import Budgets, as_budget, scenarios
from gsc_cvx.problem.costs.moves import Moves
from gsc_cvx.problem.labels import Classes, as_signs, classes_for
from gsc_cvx.problem.names import Names


@dataclass(eq=False)
class Scene:
    """The checked arguments that every response to a linear classifier takes."""

    X: Matrix
    coef: Array
    intercept: float
    budget: Array | Budgets
    cost: FittedCost
    names: Names = None
    classes: Classes | None = None

    @classmethod
    def read(cls, X: Any, model: Any, intercept: Any, budget: Any, cost: Any) -> Self:
        """From a caller's arguments. Users move in the columns of X, whatever the model does."""
        require_same_rows(X=X, budget=budget)
        table = Table.read(X)
        X = check.as_matrix("X", check.NamedMatrix(table.cells, table.names))
        linear, budget = linear_model(model, table, intercept), as_budget(budget, table.rows)
        if (budget.values if isinstance(budget, Budgets) else budget).any():
            require_cost_in_units(model, table, cost)
        cost = fit_cost(cost, table.columns, table.names)
        return cls(X, linear.coef, linear.intercept, budget, cost, table.names, linear.classes)

    @classmethod
    def of_problem(cls, problem: MarginProblem, model: Any, intercept: Any = 0.0) -> Self:
        """The users of a problem."""
        X, names = problem.X, problem.feature_names
        coef, intercept = check.as_model(*model_for(problem, model, intercept), X.shape[1], True)
        return cls(X, coef, intercept, problem.budget, cost_of(problem), names, problem.classes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A released `Response` has pickled a scene with its cost in two parts."""
        box, geometry = state.pop("box", None), state.pop("geometry", None)
        vars(self).update({"cost": box or geometry} | state)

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

    def moves(self, z: Any) -> Moves:
        """What these users do if they want the signs z."""
        return self.cost.moves(self, z)

    def budgets(
        self, z: Any, y: Array | None = None, weights: Array | None = None
    ) -> list[tuple[float, Array]]:
        """Each budget that users who want the signs z may have, after its probability.

        A worst case needs their true signs y. Of `Budgets.worst_of`, it is the value that leaves
        the most weight on users with a wrong label.
        """
        budget = self.budget
        if not (isinstance(budget, Budgets) and (budget.is_range or budget.is_worst)):
            return scenarios(budget, np.ones(self.users))
        if y is None:
            raise InvalidInput(
                "the worst budget depends on each user's true label, which this call does not "
                "take; give it a budget, or use evaluate"
            )
        possible = scenarios(budget, y * z)
        if budget.is_range:
            return possible
        moves = self.moves(z)
        errors = [np.average(moves.labels(each) != y, weights=weights) for _, each in possible]
        return [(1.0, possible[int(np.argmax(errors))][1])]

    def on_rows(self, rows: Array) -> Self:
        """Some of the users."""
        budget = self.budget.take(rows) if isinstance(self.budget, Budgets) else self.budget[rows]
        return replace(self, X=self.X[rows], budget=budget)

    def signs(self, name: str, labels: Any) -> Array:
        """−1 and +1 for labels, whose two classes the scene then knows."""
        self.classes = classes_for(name, labels, self.classes)
        return as_signs(name, labels, self.users, self.classes)
