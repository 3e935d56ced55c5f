"""A model in the user's own columns and units."""

import numpy as np
import scipy.sparse as sp

from gsc_cvx.driver.residues import NEGLIGIBLE, without_residues
from gsc_cvx.problem import MarginProblem, StackelbergProblem, geometry_of, standard_form
from gsc_cvx.problem.validation import Array, Matrix, dense
from gsc_cvx.report.context import Description, StrategicProblem, fitted_cost


class Weights:
    """The weights and the intercept, for the features as the user has them.

    `shown` and `shown_intercept` have 0 for what is only a solver's residue.
    """

    def __init__(
        self, problem: StrategicProblem, coef: Array, intercept: float, description: Description
    ) -> None:
        if isinstance(problem, MarginProblem):
            rounded = without_residues(standard_form(problem), coef, intercept)
        else:
            rounded = _without_regression_residues(problem, coef)
        self.names = description.names
        self.coef, self.intercept = description.own_model(coef, intercept)
        self.movable = np.isin(np.arange(len(coef)), fitted_cost(problem).movable)
        # The weight of one standard deviation, if the problem has that unit.
        self.standardised = rounded if description.is_standardised else None
        self.effects = rounded * _deviations(problem.X)  # of one standard deviation on the score
        self.shown = rounded / description.units + 0.0
        is_residue = abs(self.intercept) <= NEGLIGIBLE * np.abs(self.effects).max()
        self.shown_intercept = 0.0 if is_residue else self.intercept


def _without_regression_residues(problem: StackelbergProblem, coef: Array) -> Array:
    """A weight acts on a prediction through its feature, and through α = ‖w‖²/γ."""
    geometry, sizes = geometry_of(problem), dense(abs(problem.X).max(axis=0)).ravel()
    matters = np.abs(coef) * sizes > NEGLIGIBLE * np.median(np.abs(problem.y - np.mean(problem.y)))
    plain = geometry.plain_coef(coef)[: len(geometry.movable)]
    matters[geometry.movable] |= np.abs(plain) > NEGLIGIBLE * geometry.dual_norm(coef)
    return np.where(matters, coef, 0.0)


def _deviations(X: Matrix) -> Array:
    if not sp.issparse(X):
        return X.std(axis=0)
    return np.sqrt(np.maximum(X.power(2).mean(axis=0) - X.mean(axis=0) ** 2, 0))
