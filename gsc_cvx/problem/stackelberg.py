"""Least squares against data providers who move their features towards a prediction they want."""

import copy
from typing import Any

import numpy as np

from gsc_cvx.certificate.mixture.form import Mixture, reduce
from gsc_cvx.certificate.sphere.scls import Scls, error_columns
from gsc_cvx.certificate.sphere.statement import StackelbergStatement
from gsc_cvx.data import validation as check
from gsc_cvx.data.chunked_design import ChunkedDesign
from gsc_cvx.data.lineage import is_chunked
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.operator import is_operator
from gsc_cvx.data.partitions import computed
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem.costs.norm import Geometry, NormCost, fit_norm
from gsc_cvx.problem.prices import Prices, alphas, as_gamma, as_prices, expected_moves
from gsc_cvx.problem.regression_data import RegressionProblem, as_data


class StackelbergProblem(RegressionProblem):
    """Minimise the sum of squared errors of the predictions made after providers respond.

    Provider i reports the x′ that minimises (w·x′ + b − zᵢ)² + γ‖x′ − xᵢ‖², which makes the
    prediction (αzᵢ + w·xᵢ + b)/(1 + α), with α = ‖w‖²/γ.

    Args:
        X: The true features: an array, a data frame, a sparse matrix, a `LinearOperator`, or a
            Dask array or data frame. An array of doubles is not copied: each call reads it as it
            then stands.
        y: The true labels.
        z: The prediction that each provider wants, or one value for all.
        gamma: γ, the price of moving. The larger it is, the less providers move. If it is not
            known, give `Prices`: the objective is then the expected sum of squares.
        ridge: Adds ridge·‖w‖² to the objective, for all the weights as they are, but not b.
        cost: The norm of a move; Euclidean by default. It must have p = 2.
        fit_intercept: Whether b is free or zero. Providers cannot move it.
        sample_weight: Multiplies each row's squared error.
    """

    X: Any
    y: Array
    z: Array
    gamma: float | Prices
    ridge: float = 0.0
    cost: NormCost
    fit_intercept: bool
    sample_weight: Array
    _geometry: Geometry

    def __init__(
        self,
        X: Any,
        y: Any,
        z: Any,
        *,
        gamma: float | Prices = 0.1,
        ridge: float = 0.0,
        cost: NormCost | None = None,
        fit_intercept: bool = True,
        sample_weight: Any = None,
    ) -> None:
        self._set(gamma=as_gamma("gamma", gamma), ridge=check.as_nonnegative("ridge", ridge))
        self._set(fit_intercept=bool(fit_intercept))
        self._set(feature_names=check.column_names(X), cost=NormCost() if cost is None else cost)
        if not is_chunked(X):
            _, y, z, sample_weight = computed(X=X, y=y, z=z, sample_weight=sample_weight)
            require_same_rows(X=X, y=y, z=z, sample_weight=sample_weight)
            X = as_data("X", X)
            y = check.as_vector("y", y, X.shape[0])
            z = check.as_row_values("z", z, len(y))
            sample_weight = check.as_weights(sample_weight, len(y))
        self._set(X=X, y=y, z=z, sample_weight=sample_weight)
        self._derive()

    def _derive(self) -> None:
        self._set(_geometry=fit_norm(self.cost, self.X.shape[-1], self.feature_names))
        if (order := self._geometry.p) != 2:  # no other norm gives a response in closed form
            raise InvalidInput(f"cost must have p = 2 in Stackelberg regression, not {order:g}")
        super()._derive()

    def _data(self) -> tuple[str, Any, dict[str, Any], Any, bool]:
        return "X", self.X, {"z": self.z, "y": self.y}, self.sample_weight, self.fit_intercept

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """The weighted sum of squared errors once providers have responded, plus the ridge.

        Args:
            coef: The weights, one for each column of X.
            intercept: The intercept.
        """
        design, (coef, intercept) = self._design(), checked_model(self, coef, intercept)
        prices = as_prices(self.gamma)
        errors = [
            design.normal(error_columns(design, coef, alpha, intercept))[0]
            for alpha in alphas(prices.values, self._geometry.dual_norm(coef))
        ]
        return float(prices.shares @ errors + self.ridge * coef @ coef)

    def predict(self, coef: Any, intercept: Any = 0.0, *, gamma: Any = None) -> Array:
        """The model's prediction for each row, once its provider has responded; lazy for Dask.

        Args:
            coef: The weights, one for each column of X.
            intercept: The intercept.
            gamma: The price that providers pay, by default the problem's. For `Prices`, the
                prediction is the expectation.
        """
        coef, intercept = checked_model(self, coef, intercept)
        prices = as_prices(self.gamma if gamma is None else as_gamma("gamma", gamma))
        alpha = alphas(prices.values, self._geometry.dual_norm(coef))
        of_score, of_z = np.array([np.ones_like(alpha), alpha]) @ (prices.shares / (1 + alpha))

        def predictions(X: Matrix, z: Array, *_: Array) -> Array:
            return of_z * z + of_score * (X @ coef + intercept)

        if isinstance(design := self._design(), ChunkedDesign):
            return design.per_row(predictions)
        return design.map_rows(predictions)[0]

    def respond(self, coef: Any, intercept: Any = 0.0, *, gamma: Any = None) -> Array:
        """The features that providers report, as a dense array.

        Args:
            coef: The weights, one for each column of X.
            intercept: The intercept.
            gamma: The price that providers pay, as in `predict`.
        """
        if not has_matrix(self):
            raise InvalidInput("respond needs X as a matrix in memory; predict takes any X")
        coef, intercept = checked_model(self, coef, intercept)
        X = check.as_matrix("X", check.dense(self.X))
        gamma = self.gamma if gamma is None else as_gamma("gamma", gamma)
        _, rate = expected_moves(gamma, self._geometry.dual_norm(coef))
        distances = rate * (self.z - X @ coef - intercept)
        return X + np.outer(distances, self._geometry.best_moves(coef[None]))

    def _model(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        return check.as_model(coef, intercept, self.X.shape[1], self.fit_intercept)

    def _form(self) -> Scls | Mixture:
        prices, cost = as_prices(self.gamma), self._geometry.statement()
        statement = StackelbergStatement(
            X=self._design(with_norms=True),
            y=self.y,
            z=self.z,
            prices=prices.values,
            shares=prices.shares,
            ridge=self.ridge,
            scale=cost["scale"],
            metric=cost["metric"],
            immutable=cost["immutable"],
            fit_intercept=self.fit_intercept,
        )
        return reduce(statement)

    def __repr__(self) -> str:
        return "<StackelbergProblem: {} rows, {} features>".format(*self._shape)


def has_matrix(problem: StackelbergProblem) -> bool:
    """Whether X is in memory, so that its rows can be taken."""
    return not (is_operator(problem.X) or is_chunked(problem.X))


def is_mixture(problem: object) -> bool:
    """Whether this is a regression that a ridge, or several prices, keep from being one sphere."""
    if not isinstance(problem, StackelbergProblem):
        return False
    has_prices = len(as_prices(problem.gamma).values) > 1 and len(problem._geometry.movable) > 0
    return has_prices or problem.ridge > 0


def at_gamma(
    problem: StackelbergProblem, gamma: float | Prices, **changes: Any
) -> StackelbergProblem:
    """The same data at another price, and with any other settings changed."""
    other = copy.copy(problem)
    other._set(gamma=gamma, **changes)
    return other


def on_rows(problem: StackelbergProblem, rows: Array) -> StackelbergProblem:
    """The same settings on some rows of a matrix in memory."""
    X, y, z = problem.X[rows], problem.y[rows], problem.z[rows]
    weights = check.as_weights(problem.sample_weight[rows], len(y))
    return at_gamma(problem, problem.gamma, X=X, y=y, z=z, sample_weight=weights)
