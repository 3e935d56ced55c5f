"""A model in the user's own columns and units."""

import numpy as np

from gsc_cvx.data.validation import Array, as_weights, dense
from gsc_cvx.driver.residues import NEGLIGIBLE, without_residues
from gsc_cvx.files.prepare.weighted import mean_and_deviation
from gsc_cvx.problem import MarginProblem, StackelbergProblem, geometry_of, standard_form
from gsc_cvx.report.context import Description, Table, fitted_cost


class Weights:
    """The weights and the intercept, for the features as the user has them.

    `shown` and `shown_intercept` have 0 for what is only a solver's residue.
    """

    def __init__(
        self,
        problem: MarginProblem | StackelbergProblem,
        coef: Array,
        intercept: float,
        description: Description,
    ) -> None:
        if isinstance(problem, MarginProblem):
            rounded = without_residues(standard_form(problem), coef, intercept)
        else:
            rounded = _without_regression_residues(problem, coef)
        self.names = description.names
        self.coef, self.intercept = description.own_model(coef, intercept)
        self.movable = np.isin(np.arange(len(coef)), fitted_cost(problem).movable)
        weights = as_weights(getattr(problem, "sample_weight", None), len(problem.y))
        deviations = (
            1.0 if description.is_standardised else mean_and_deviation(problem.X, weights)[1]
        )
        self.effects = rounded * deviations  # of one standard deviation on the score
        self.shown = rounded / description.units + 0.0
        is_residue = abs(self.intercept) <= NEGLIGIBLE * np.abs(self.effects).max()
        self.shown_intercept = 0.0 if is_residue else self.intercept

    @property
    def used(self) -> set[str]:
        """The features that have a weight."""
        return {self.names[index] for index in np.flatnonzero(self.shown).tolist()}

    def table(self, most: int, audited: "Weights | None" = None) -> Table:
        """The weights with the largest effects first, beside those of any audited model."""
        columns = {"Audited, per unit": (audited.shown, audited.shown_intercept)} if audited else {}
        columns["Best, per unit" if audited else "Per unit"] = self.shown, self.shown_intercept
        order = np.argsort(-np.abs(self.effects), kind="stable")
        rows = []
        for index in order[:most]:
            name = self.names[index] + ("" if self.movable[index] else " (immutable)")
            weights = (f"{values[index]:.6g}" for values, _ in columns.values())
            rows.append([name, *weights, f"{self.effects[index]:.4g}"])
        rows.append(["(intercept)", *(f"{value:.6g}" for _, value in columns.values()), ""])
        hidden = len(order) - most
        note = f"{hidden:,} weights with smaller effects are not listed." if hidden > 0 else ""
        return Table("weights", ["Feature", *columns, "Per std. dev."], rows, note)


def _without_regression_residues(problem: StackelbergProblem, coef: Array) -> Array:
    """A weight acts on a prediction through its feature, and through α = ‖w‖²/γ."""
    geometry, sizes = geometry_of(problem), dense(abs(problem.X).max(axis=0)).ravel()
    matters = np.abs(coef) * sizes > NEGLIGIBLE * np.median(np.abs(problem.y - np.mean(problem.y)))
    plain = geometry.plain_coef(coef)[: len(geometry.movable)]
    matters[geometry.movable] |= np.abs(plain) > NEGLIGIBLE * geometry.dual_norm(coef)
    return np.where(matters, coef, 0.0)
