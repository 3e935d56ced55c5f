"""A regression's error on providers whose price of moving may not be the one it was fitted for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput, names_flags
from gsc_cvx.models.readers import checked_model, linear_model, read_model, require_cost_in_units
from gsc_cvx.problem import Geometry, StackelbergProblem, fit_norm, geometry_of
from gsc_cvx.problem.display import html_table
from gsc_cvx.problem.names import Names
from gsc_cvx.problem.prices import Prices
from gsc_cvx.problem.rows import Rows

_FACTORS = 0.1, 1.0, 10.0, 100.0, math.inf  # of a problem's price
_FAR_ABOVE = 4.0  # times the constant's error


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionEvaluation:
    """Mean squared errors once providers have responded, for each price γ of moving.

    Attributes:
        gammas: The prices. At an infinite one, nobody moves.
        errors: The model's error at each.
        least_squares_errors: Those of ordinary least squares, to which providers respond too.
        constant_error: That of predicting the mean, which no provider can change.
        held_out: Whether those two were fitted to other rows. If not, they are flattered.
        rows: The number of rows.
        weighted: Whether their weights differ.
    """

    gammas: Array
    errors: Array
    least_squares_errors: Array
    constant_error: float
    held_out: bool
    rows: int
    weighted: bool

    @property
    def warnings(self) -> tuple[str, ...]:
        """Signs that the model is not safe to use."""
        worst = int(self.errors.argmax())
        if self.errors[worst] <= _FAR_ABOVE * self.constant_error:
            return ()
        gamma = self.gammas[worst]
        providers = "do not move" if gamma == math.inf else f"have γ = {gamma:g}"
        prices = ", ".join(f"{each:g}" for each in self.gammas)
        mixture = f"Prices([{prices.replace('inf', 'math.inf')}])"
        mixture = f"--gamma {prices.replace(' ', '')}" if names_flags.get() else f"gamma={mixture}"
        return (
            f"If providers {providers}, the mean squared error is {self.errors[worst]:.3g}, "
            f"against {self.constant_error:.3g} for a constant. To be safe, fit with {mixture}.",
        )

    def to_frame(self) -> Any:
        """A data frame with a row for each price."""
        import pandas as pd

        errors = {"model": self.errors, "least_squares": self.least_squares_errors}
        index = pd.Index(self.gammas, name="gamma")
        return pd.DataFrame(errors | {"constant": self.constant_error}, index)

    def __str__(self) -> str:
        return "\n".join([self.to_frame().to_string(float_format="{:.4g}".format), *self._notes()])

    def _repr_html_(self) -> str:
        header = "γ", "Model", "Least squares", "Constant"
        table = html_table(self.to_frame().itertuples(), header)
        return table + html_table([note] for note in self._notes())

    def _notes(self) -> list[str]:
        kind = "Weighted mean" if self.weighted else "Mean"
        note = f"{kind} squared errors on {self.rows:,} rows."
        if not self.held_out:
            note += " Least squares and the constant are fitted to these very rows."
        return [note, *(f"Warning: {each}" for each in self.warnings)]


class Providers(Rows):
    """The rows of a regression."""

    @classmethod
    def read(cls, X: Any, y: Any, z: Any, sample_weight: Any) -> "Providers":
        X = check.as_matrix("X", X)
        rows = X.shape[0]
        y, z = check.as_vector("y", y, rows), check.as_row_values("z", z, rows)
        return cls(X, y, z, check.as_weights(sample_weight, rows))

    def predictions(self, model: Any, geometry: Geometry, gammas: Array) -> Iterator[Array]:
        """For each price, the predictions of the pair (w, b) once providers have responded.

        A provider's move closes the share t²/(γ + t²) of the way from the prediction to z.
        """
        coef, intercept = model
        scores, square = self.X @ coef + intercept, geometry.dual_norm(coef) ** 2
        return (scores + share * (self.z - scores) for share in square / (gammas + square))

    def errors(self, model: Any, names: Names, geometry: Geometry, gammas: Array) -> Array:
        """The mean squared error of each of the `predictions`."""
        weights = check.as_model(*read_model(model, names=names), self.X.shape[1], True)
        return np.array([self.error(each) for each in self.predictions(weights, geometry, gammas)])

    def error(self, predictions: Any) -> float:
        return float(np.average((predictions - self.y) ** 2, weights=self.sample_weight))


def read_regression(model: Any, X: Any, gammas: Array, cost: Any) -> tuple[Any, Geometry]:
    """A regressor as the pair (w, b) on the columns of X, and the cost of moving those."""
    found = linear_model(model, X)
    if found.classes:
        raise InvalidInput(
            f"gamma is for regressions, but the model has the labels {found.classes}"
        )
    if np.isfinite(gammas).any():
        require_cost_in_units(model, X, cost)
    geometry = fit_norm(cost, len(found.coef), check.column_names(X))
    if geometry.p != 2:
        raise InvalidInput(f"cost must have p = 2 in a regression, not {geometry.p:g}")
    return (found.coef, found.intercept), geometry


def evaluate_regression(
    model: Any, X: Any, y: Any, z: Any, gamma: Any, cost: Any, sample_weight: Any, train: Any
) -> RegressionEvaluation:
    """`evaluate` for a regression."""
    gammas = as_gammas(gamma)
    weights, geometry = read_regression(model, X, gammas, cost)
    test = trained_on = Providers.read(X, y, z, sample_weight)
    if train is not None:
        if not isinstance(train, tuple | list) or len(train) not in (2, 3):
            raise InvalidInput("train must be (X, y) or (X, y, sample_weight)")
        require_same_rows(X=train[0], y=train[1])
        trained_on = Providers.read(train[0], train[1], 0.0, train[2] if len(train) > 2 else None)
        names, own_names = check.column_names(X), check.column_names(train[0])
        if trained_on.X.shape[1] != test.X.shape[1] or (names and own_names and own_names != names):
            raise InvalidInput("train must have the columns of X, in the same order")
    return _evaluation(weights, geometry, gammas, test, trained_on)


def evaluate_regression_in(
    problem: StackelbergProblem, model: Any, gamma: Any, rows: Any
) -> RegressionEvaluation:
    """`evaluate_in` for a regression. Least squares is fitted to the problem's own rows.

    Without `gamma`, the prices are powers of ten around the problem's own, and infinity.
    """
    require_same_rows(X=problem.X)
    own = Providers.read(problem.X, problem.y, problem.z, problem.sample_weight)
    test = own if rows is None else Providers.read(rows.X, rows.y, rows.z, rows.sample_weight)
    if gamma is None:
        around = np.outer(as_gammas(problem.gamma), _FACTORS)
        gamma = sorted({float(f"{each:.12g}") for each in around.flat})
    weights = checked_model(problem, model)
    return _evaluation(weights, geometry_of(problem), as_gammas(gamma), test, own)


def as_gammas(gamma: Any) -> Array:
    """The prices in one number, several, or `Prices`."""
    gammas = check.as_floats("gamma", gamma.values if isinstance(gamma, Prices) else gamma)
    gammas = np.array(gammas, ndmin=1)
    if gammas.ndim != 1 or not len(gammas) or not (gammas > 0).all():
        raise InvalidInput("gamma must be one or more positive numbers; inf is nobody moving")
    return gammas


def _evaluation(
    model: Any, geometry: Geometry, gammas: Array, test: Providers, train: Providers
) -> RegressionEvaluation:
    from sklearn.linear_model import LinearRegression

    fit = LinearRegression(tol=1e-12).fit(train.X, train.y, train.sample_weight)
    return RegressionEvaluation(
        gammas=gammas,
        errors=test.errors(model, None, geometry, gammas),
        least_squares_errors=test.errors((fit.coef_, fit.intercept_), None, geometry, gammas),
        constant_error=test.error(np.average(train.y, weights=train.sample_weight)),
        held_out=train is not test,
        rows=len(test.y),
        weighted=bool(np.ptp(test.sample_weight)),
    )
