"""Users in front of a linear classifier."""

from typing import Any

import numpy as np

from gsc_cvx.problem import validation as check
from gsc_cvx.problem.cost import Geometry, NormCost, fit_cost
from gsc_cvx.problem.labels import as_signs, classes_for
from gsc_cvx.problem.model_readers import model_classes, model_inputs, read_model
from gsc_cvx.problem.names import Names, require_same_rows
from gsc_cvx.problem.validation import Array


class Scene:
    """The checked arguments that every response to a linear classifier takes."""

    def __init__(
        self,
        X: Any,
        model: Any,
        intercept: Any,
        budget: Any,
        cost: NormCost | Geometry | None,
        names: Names = None,
    ) -> None:
        require_same_rows(X=X, budget=budget)
        if not isinstance(cost, Geometry):  # a problem's X is what a pipeline's last step sees
            X, names = model_inputs(model, X)
        self.X, self.names, self.classes = check.as_matrix("X", X), names, model_classes(model)
        self.users, self.columns = self.X.shape
        coef, intercept = read_model(model, intercept, names)
        self.coef, self.intercept = check.as_model(
            coef, intercept, self.columns, has_intercept=True
        )
        self.budget = check.as_budgets(budget, self.users)
        self.geometry = cost if isinstance(cost, Geometry) else fit_cost(cost, self.columns, names)
        self.scores = self.X @ self.coef + self.intercept

    def signs(self, name: str, labels: Any) -> Array:
        """−1 and +1 for labels, whose two classes the scene then knows."""
        self.classes = classes_for(name, labels, self.classes)
        return as_signs(name, labels, self.users, self.classes)


def rounding_allowance(magnitudes: Array, columns: int) -> Array:
    """How far past a boundary a score must be aimed, given the sum of its terms' sizes.

    It covers the rounding of the score, of the move, and of the score of the moved point.
    """
    return 4 * (columns + 2) * np.finfo(float).eps * magnitudes
