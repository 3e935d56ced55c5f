"""Least squares against data providers who move their features towards a prediction they want."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.cost import Geometry, NormCost, fit_cost
from gsc_cvx.problem.data.chunked import ChunkedDesign, as_array, is_chunked
from gsc_cvx.problem.data.design import Design
from gsc_cvx.problem.data.operator import is_operator
from gsc_cvx.problem.data.stored import as_data, stored_design
from gsc_cvx.problem.immutable import ImmutableProblem
from gsc_cvx.problem.reduction.curvature import Curvature
from gsc_cvx.problem.reduction.free import FreeColumns
from gsc_cvx.problem.reduction.scls import Scls
from gsc_cvx.problem.validation import Array, Matrix

_PATH_PRECISION = 1e-7


class StackelbergProblem(ImmutableProblem):
    """Minimise the sum of squared errors of the predictions made after providers respond.

    Provider i reports the x′ that minimises (w·x′ + b − zᵢ)² + γ‖x′ − xᵢ‖², which makes the
    prediction (αzᵢ + w·xᵢ + b)/(1 + α), with α = ‖w‖²/γ.

    Args:
        X: The true features: an array, a data frame, a sparse matrix, a `LinearOperator`, or a
            Dask array or data frame. An array of doubles is not copied, so do not change it
            afterwards.
        y: The true labels.
        z: The prediction that each provider wants, or one value for all.
        gamma: γ, the price of moving. The larger it is, the less providers move.
        cost: The norm of a move; Euclidean by default. It must have p = 2.
        fit_intercept: Whether b is free or zero. Providers cannot move it.
        sample_weight: Multiplies each row's squared error.
    """

    X: Matrix
    y: Array
    z: Array
    gamma: float
    cost: NormCost
    fit_intercept: bool
    sample_weight: Array
    feature_names: tuple[str, ...] | None
    _design: Design
    _geometry: Geometry

    def __init__(
        self,
        X: Any,
        y: Any,
        z: Any,
        *,
        gamma: float = 0.1,
        cost: NormCost | None = None,
        fit_intercept: bool = True,
        sample_weight: Any = None,
    ) -> None:
        self._set(gamma=check.as_positive("gamma", gamma), fit_intercept=bool(fit_intercept))
        self._set(feature_names=check.column_names(X), cost=NormCost() if cost is None else cost)
        if not is_chunked(X):
            X = as_data("X", X)
            y = check.as_vector("y", y, X.shape[0])
            z = check.as_row_values("z", z, len(y))
            sample_weight = check.as_weights(sample_weight, len(y))
        self._set(X=X, y=y, z=z, sample_weight=sample_weight)
        self._derive()

    def _derive(self) -> None:
        X, weights, intercept = self.X, self.sample_weight, self.fit_intercept
        self._set(_geometry=_fit_provider_cost(self.cost, X.shape[-1], self.feature_names))
        design: Design
        if is_chunked(X):
            design = ChunkedDesign("X", X, {"z": self.z, "y": self.y}, weights, intercept=intercept)
        else:
            design = stored_design("X", X, [self.z, self.y], weights, intercept=intercept)
        self._set(_design=design)

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """The weighted sum of squared errors, once providers have responded to this model."""
        v, _ = self._reduction.model_columns(*self._model(coef, intercept))
        return self._design.normal(v)[0]

    def predict(self, coef: Any, intercept: Any = 0.0) -> Array:
        """The model's prediction for each row, once its provider has responded; lazy for Dask."""
        coef, intercept = self._model(coef, intercept)
        alpha = self._geometry.dual_norm(coef) ** 2 / self.gamma
        scores = np.multiply(alpha, as_array(self.z)) + as_array(self.X) @ coef + intercept
        return scores / (1 + alpha)

    def respond(self, coef: Any, intercept: Any = 0.0) -> Array:
        """The features that providers report to this model, as a dense array."""
        if not self._has_matrix:
            raise InvalidInput("respond needs X as a matrix in memory; predict takes any X")
        coef, intercept = self._model(coef, intercept)
        X = self.X.toarray() if sp.issparse(self.X) else self.X
        shortfall = self.z - X @ coef - intercept
        reach = self._geometry.dual_norm(coef)
        distances = shortfall * reach / (self.gamma + reach**2)
        return X + np.outer(distances, self._geometry.best_moves(coef[None]))

    def _model(self, coef: Any, intercept: Any) -> tuple[Array, float]:
        return check.as_model(coef, intercept, self._design.features, self.fit_intercept)

    @property
    def _has_matrix(self) -> bool:
        """Whether X is in memory, so that its rows can be taken."""
        return not (is_operator(self.X) or is_chunked(self.X))

    @cached_property
    def _free(self) -> FreeColumns:
        return FreeColumns(self._design, self._geometry.immutable, self.fit_intercept)

    @cached_property
    def _reduction(self) -> Scls:
        return Scls(self._design, self._free, self._geometry, self.gamma, self._design.precision)

    @cached_property
    def _arrowhead(self) -> Curvature:
        form = self._with_gamma(1.0)._reduction
        return form.curvature().diagonalised(form.size - 1)

    def _with_gamma(self, gamma: float, *, on_path: bool = False) -> "StackelbergProblem":
        """The same data at another γ, sharing all that has been computed from the data alone."""
        precision, arrowhead = self._design.precision, None
        if on_path:
            precision, arrowhead = max(precision, _PATH_PRECISION), self._arrowhead
        other = copy.copy(self)
        form = Scls(self._design, self._free, self._geometry, gamma, precision, arrowhead)
        other._set(gamma=gamma, _reduction=form)
        return other

    def _on_rows(self, rows: Array) -> "StackelbergProblem":
        """The same settings on some rows of a matrix in memory."""
        X, y, z = self.X[rows], self.y[rows], self.z[rows]
        weights = check.as_weights(self.sample_weight[rows], len(y))
        other = copy.copy(self)
        for derived in ("_free", "_reduction", "_arrowhead"):
            other.__dict__.pop(derived, None)
        design = stored_design("X", X, [z, y], weights, intercept=self.fit_intercept)
        other._set(X=X, y=y, z=z, sample_weight=weights, _design=design)
        return other

    def __repr__(self) -> str:
        return f"<StackelbergProblem: {self._design.rows} rows, {self._design.features} features>"


def require_stackelberg(problem: object) -> None:
    """Refuse any other problem."""
    if not isinstance(problem, StackelbergProblem):
        raise InvalidInput(f"problem must be a StackelbergProblem, not {type(problem).__name__}")


def _fit_provider_cost(
    cost: NormCost | None, columns: int, names: tuple[str, ...] | None
) -> Geometry:
    """`fit_cost`, for the one kind of norm that gives providers a closed-form response."""
    geometry = fit_cost(cost, columns, names)
    if geometry.p != 2:
        raise InvalidInput(f"cost must have p = 2 in Stackelberg regression, not {geometry.p:g}")
    return geometry
