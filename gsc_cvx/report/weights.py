"""A model in the user's own columns and units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gsc_cvx.driver.residues import NEGLIGIBLE, without_residues
from gsc_cvx.problem import MarginProblem, StackelbergProblem, geometry_of, standard_form
from gsc_cvx.problem.validation import Array, Matrix, dense
from gsc_cvx.report.context import Description


@dataclass(frozen=True)
class Weights:
    """The weights and the intercept, for the features as the user has them."""

    names: Sequence[str]
    coef: Array
    intercept: float
    movable: Array  # true or false for each feature
    standardised: Array | None  # the weight of one standard deviation, if the problem has that unit
    shown: Array  # `coef`, with 0 for what is only a solver's residue
    effects: Array  # of one standard deviation of each feature on the score, without residues

    @property
    def shown_intercept(self) -> float:
        """The intercept, or 0 if that is only a residue."""
        is_residue = abs(self.intercept) <= NEGLIGIBLE * np.abs(self.effects).max()
        return 0.0 if is_residue else self.intercept


def weights_of(
    problem: MarginProblem | StackelbergProblem,
    coef: Array,
    intercept: float,
    description: Description,
) -> Weights:
    """A model of the problem, as the user knows the features."""
    if isinstance(problem, MarginProblem):
        rounded = without_residues(standard_form(problem), coef, intercept)
    else:
        rounded = _without_regression_residues(problem, coef)
    return Weights(
        description.names,
        *description.own_model(coef, intercept),
        movable=np.isin(np.arange(len(coef)), geometry_of(problem).movable),
        standardised=rounded if description.is_standardised else None,
        shown=rounded / description.units + 0.0,
        effects=rounded * _deviations(problem.X),
    )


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
